"""Mask pictures."""

from pathlib import Path

import cv2

from mammolens.mammogram import Pixels


def read_mask(path: Path) -> Pixels:
    """A boolean mask, from a picture of 0/1 or 0/255."""
    mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return mask > mask.max() / 2
