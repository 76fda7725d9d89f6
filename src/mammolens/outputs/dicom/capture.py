"""Secondary captures, which every viewer shows: the image with its marks drawn in."""

import textwrap

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from mammolens.imaging.dicom.kinds import MAKER
from mammolens.imaging.display import display
from mammolens.mammogram import Mammogram, Pixels
from mammolens.outputs.dicom.instance import new_instance
from mammolens.outputs.dicom.source import derived_uid, orientation, reference
from mammolens.outputs.dicom.subject import RESEARCH_ONLY, Finding, Subject, plain

_MARK, _FAINT, _WHITE = (255, 200, 0), (90, 190, 255), (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LINE_LETTERS = 44


def marked_capture(subject: Subject, mammogram: Mammogram | None) -> Dataset:
    """On the source's grid. An image that failed gets a blank card, lest it pass for clear."""
    if mammogram is None or subject.failed:
        picture = np.zeros((400, 640, 3), np.uint8)
        _write_legend(picture, subject, letter=13, right=False)
    else:
        picture = _draw(subject, display(mammogram))
    capture = _capture(subject, picture, "marks", 9004)
    capture.SeriesInstanceUID = derived_uid("marks", capture.StudyInstanceUID, subject.model)
    capture.SeriesDescription = f"{MAKER} marks (research only)"
    capture.ImageComments = f"{subject.conclusion()} {RESEARCH_ONLY}"
    capture.SourceImageSequence = [reference(subject.source)]
    return capture


def plain_capture(subject: Subject, mammogram: Mammogram) -> Dataset:
    """A copy of a source that is no DICOM instance, for the other objects to refer to."""
    capture = _capture(subject, mammogram.pixels, "copy of the image", 9000)
    capture.SOPInstanceUID = subject.source.SOPInstanceUID
    capture.SeriesInstanceUID = subject.source.SeriesInstanceUID
    return capture


def _capture(subject: Subject, pixels: Pixels, title: str, series: int) -> Dataset:
    capture = new_instance(subject, SecondaryCaptureImageStorage, "OT", title, series)
    capture.ImageType = ["DERIVED", "SECONDARY"]
    capture.ConversionType = "WSD"
    capture.BodyPartExamined = "BREAST"
    capture.ImageLaterality = subject.result.side
    capture.PatientOrientation = orientation(subject.source)
    if subject.source.get("BurnedInAnnotation") in ("YES", "NO"):
        capture.BurnedInAnnotation = subject.source.BurnedInAnnotation
    photometric = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    capture.set_pixel_data(pixels, photometric, 8 * pixels.itemsize, generate_instance_uid=False)
    return capture


def _draw(subject: Subject, grey: Pixels) -> Pixels:
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    rows, columns = grey.shape
    letter = columns / 2 / _LINE_LETTERS
    # The legend goes over the air, on the darker side of the top.
    top = grey[: rows // 4 + 1 : 8]
    right = bool(top[:, columns // 2 :].mean() < top[:, : columns // 2 + 1].mean())
    _write_legend(picture, subject, letter, right)
    for number, finding in enumerate(subject.findings(), 1):
        points = np.floor(finding.polygon).astype(np.int32)
        cv2.polylines(picture, [points], True, _colour(finding), max(1, round(columns / 700)))
        x0, y0, _, y1 = finding.mass.box
        above = y0 - letter > 3 * letter
        corner = min(x0, columns - 4 * letter), y0 - letter if above else y1 + 3 * letter
        _write(picture, str(number), corner, 1.5 * letter, _colour(finding))
    return picture


def _write_legend(picture: Pixels, subject: Subject, letter: float, right: bool) -> None:
    view = plain(f"{subject.result.side or ''} {subject.result.view or ''}")
    notes = f"{view}  {subject.conclusion()}".strip(), RESEARCH_ONLY, f"Model: {subject.model}"
    lines = [(line, _WHITE) for note in notes for line in textwrap.wrap(note, _LINE_LETTERS)]
    lines += [(_describe(finding), _colour(finding)) for finding in subject.findings()]
    width = (
        max(cv2.getTextSize(line, _FONT, letter / 18, 1)[0][0] for line, _ in lines) + 3 * letter
    )
    left = max(0, round(picture.shape[1] - width)) if right else 0
    # A film's label often lies in the same corner.
    picture[: round(2.2 * letter * (len(lines) + 0.5)), left : left + round(width)] //= 4
    for row, (line, colour) in enumerate(lines, 1):
        _write(picture, line, (left + letter, 2.2 * letter * row), letter, colour)


def _describe(finding: Finding) -> str:
    mass = finding.mass
    size = "" if mass.long_axis_mm is None else f", {mass.long_axis_mm:.0f} mm"
    rating = "" if mass.malignancy is None else f", malignancy {mass.malignancy:.2f}"
    return f"{finding.label}: score {mass.score:.2f}{rating}{size}"


def _colour(finding: Finding) -> tuple[int, int, int]:
    return _MARK if finding.is_mark else _FAINT


def _write(
    picture: Pixels, line: str, corner: tuple[float, float], letter: float, colour: tuple[int, ...]
) -> None:
    """`letter` is the width of a letter in pixels."""
    origin, weight = (round(corner[0]), round(corner[1])), max(1, round(letter / 12))
    cv2.putText(picture, line, origin, _FONT, letter / 18, colour, weight, cv2.LINE_AA)
