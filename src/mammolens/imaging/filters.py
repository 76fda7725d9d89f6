"""Noise filters."""

import cv2
import numpy as np

from mammolens.mammogram import Pixels


def adaptive_median(pixels: Pixels, largest_window: int = 7) -> Pixels:
    """Remove impulses from a uint8 image and leave its detail. Edge pixels repeat outwards.

    Each pixel's window grows from 3 until its median is no extreme of it. The pixel then stays,
    unless it is an extreme itself. Where no window will do, it becomes the last one's median.
    """
    filtered = np.empty_like(pixels)
    undecided = np.full(pixels.shape, 255, np.uint8)
    for window in range(3, largest_window + 1, 2):
        square = np.ones((window, window), np.uint8)
        lowest, highest = cv2.erode(pixels, square), cv2.dilate(pixels, square)
        median = cv2.medianBlur(pixels, window)
        decided = undecided & _between(lowest, median, highest)
        cv2.copyTo(median, undecided, filtered)
        cv2.copyTo(pixels, decided & _between(lowest, pixels, highest), filtered)
        undecided ^= decided
    return filtered


def _between(low: Pixels, value: Pixels, high: Pixels) -> Pixels:
    """255 where the value lies strictly between the two."""
    return cv2.bitwise_and(
        cv2.compare(low, value, cv2.CMP_LT), cv2.compare(value, high, cv2.CMP_LT)
    )
