"""A short code by which a picture is known again after resizing, mirroring or recompression.

It is 256 signs of the cosine transform of the tissue's texture, from which no picture can be
drawn. Model folders store these codes, so a change here needs a new model format.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mammolens.mammogram import Mammogram

_SIDE = 128
_FREQUENCIES = np.arange(20, 68, 3)
# Among 2,400 real mammograms, altered copies differ in up to 53 bits and other pictures in over 80.
_SAME_WITHIN_BITS = 60
_PAIRS_AT_ONCE = 1 << 18


def fingerprint(mammogram: Mammogram) -> str:
    """64 hexadecimal digits. Compare them with `matches`, never with ==."""
    pixels = mammogram.pixels
    if min(pixels.shape) > 4 * _SIDE:
        pixels = cv2.resize(pixels, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_AREA)
    small = cv2.resize(pixels.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 1.6)
    # Evening out the contrast undoes any window, and keeps the skin line, which a woman's two
    # breasts share, from outweighing the tissue. The floor keeps the noise of air faint.
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2))
    floor = 0.5 * np.median(contrast[small >= 0.999 * small.mean()]) + 1e-4 * small.max() + 1e-6
    spectrum = cv2.dct(detail / (contrast + np.float32(floor)))
    signs = spectrum[np.ix_(_FREQUENCIES, _FREQUENCIES)] > 0
    # Mirroring negates the odd frequencies, so each of the four parities gets its own word.
    words = [signs[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    return np.packbits(words).tobytes().hex()


def matches(these: Sequence[str], those: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each pair of an index in `these` and one in `those` that stand for the same picture."""
    ours, theirs = _words(these), _words(those)
    step = max(1, _PAIRS_AT_ONCE // max(1, len(those)))
    for start in range(0, len(these), step):
        block = ours[:, start : start + step, None] ^ theirs[:, None]
        even, across, down, both = np.bitwise_count(block).astype(np.int16) - 32
        # The best of four: as it is, mirrored, upside down, and both.
        best = np.minimum(both - np.abs(across + down), -both - np.abs(across - down))
        for this, that in np.argwhere(128 + even + best <= _SAME_WITHIN_BITS).tolist():
            yield start + this, that


def _words(codes: Sequence[str]) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex("".join(codes)), np.uint64).reshape(-1, 4).T.copy()
