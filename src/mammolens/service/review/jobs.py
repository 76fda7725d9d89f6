"""What the server asks of its workers. No image file is decoded in the server's own process."""

from dataclasses import replace
from pathlib import Path

import cv2

from mammolens.analysis.analyser import Analyser
from mammolens.imaging.display import display
from mammolens.imaging.reading import read_header
from mammolens.mass import Box, Mass
from mammolens.outputs.previews import make_preview, read_again
from mammolens.result import Result


def preview(_: Analyser, path: Path, result: Result) -> bytes:
    return make_preview(read_again(path, result))


def full_picture(_: Analyser, path: Path, result: Result) -> bytes:
    return cv2.imencode(".png", display(read_again(path, result)))[1].tobytes()


def examine(analyser: Analyser, path: Path, result: Result, box: Box) -> Mass | None:
    """The mass in the box, or None from a model that cannot be pointed at one."""
    if analyser.examiner is None:
        return None
    mammogram = read_again(path, result)
    header = replace(mammogram.header, spacing=result.spacing)
    return analyser.examine(replace(mammogram, header=header), box)


def patient_id(_: Analyser, path: Path) -> str:
    return read_header(path, keep_tags=("PatientID",)).tags.get("PatientID", "")
