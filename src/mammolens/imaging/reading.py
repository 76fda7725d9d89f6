"""Any accepted input becomes a Mammogram here."""

from pathlib import Path

import cv2

from mammolens.errors import InputError
from mammolens.imaging.breast import is_negative
from mammolens.mammogram import Mammogram


def read_mammogram(source: Path) -> Mammogram:
    pixels = cv2.imread(str(source), cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise InputError("this file cannot be read as a picture.")
    return Mammogram(~pixels if is_negative(pixels) else pixels)
