"""The reduced pictures that the viewer shows first."""

import heapq
import json
from dataclasses import dataclass
from pathlib import Path

import cv2

from mammolens.atomic import write_whole
from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.breast import find_breast
from mammolens.imaging.display import display
from mammolens.imaging.reading import read_mammogram
from mammolens.mammogram import Mammogram
from mammolens.mass import Box
from mammolens.outputs.worklist import short_id, urgency
from mammolens.result import Result

_LONGEST_SIDE = 1600
_JPEG_QUALITY = 82


@dataclass(frozen=True, slots=True)
class Placement:
    """Where the breast lies, in shares of the picture's width and height, and how it faces."""

    breast: Box = (0, 0, 1, 1)
    faces_right: bool | None = None


def make_preview(mammogram: Mammogram) -> bytes:
    """A line that places the breast, then a JPEG. `open_preview` takes them apart."""
    picture, placement = display(mammogram, _LONGEST_SIDE), _place(mammogram)
    _, jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
    return json.dumps([placement.breast, placement.faces_right]).encode() + b"\n" + jpeg.tobytes()


def open_preview(preview: bytes) -> tuple[Placement, bytes]:
    line, _, jpeg = preview.partition(b"\n")
    breast, faces_right = json.loads(line)
    return Placement(tuple(breast), faces_right), jpeg


def read_again(path: Path, result: Result) -> Mammogram:
    """The image that a result is about. Marks must not be laid over another one."""
    mammogram = read_mammogram(path)
    if (mammogram.width, mammogram.height) != (result.width, result.height):
        raise InputError("this file has changed since it was analysed. Analyse it again.")
    return mammogram


def _place(mammogram: Mammogram) -> Placement:
    try:
        breast = find_breast(mammogram)
    except UnsupportedError:
        return Placement()
    (x0, y0, x1, y1), width, height = breast.box, mammogram.width, mammogram.height
    return Placement((x0 / width, y0 / height, x1 / width, y1 / height), breast.faces_right)


class PreviewStore:
    """A folder with the previews of the most urgent images so far. It may be deleted at will."""

    def __init__(self, folder: Path, capacity: int = 1000) -> None:
        self._folder, self._capacity = folder, capacity
        self._names = sorted(path.name for path in folder.glob("*.preview") if path.name[0] != ".")

    def add(self, result: Result, preview: bytes) -> None:
        name = _name(result)
        if len(self._names) >= self._capacity and name < self._names[0]:
            return
        write_whole(self._folder / name, preview)
        heapq.heappush(self._names, name)
        if len(self._names) > self._capacity:
            (self._folder / heapq.heappop(self._names)).unlink(missing_ok=True)

    def get(self, result: Result) -> bytes:
        """The kept preview, or a new one from the source. Raises InputError with neither."""
        try:
            return (self._folder / _name(result)).read_bytes()
        except FileNotFoundError:
            return make_preview(read_again(Path(result.source), result))


def _name(result: Result) -> str:
    """Names sort as their images' urgency does."""
    return f"{urgency(result):.5f}-{short_id(result.source)}.preview"
