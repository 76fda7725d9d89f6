"""From stored values to what a viewer shows. All steps are worked out on one lookup table."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from mammolens.header import Header, Window
from mammolens.imaging.arrays import sample
from mammolens.imaging.dicom.elements import functional_group, item, number, numbers, term, values
from mammolens.mammogram import Mammogram, Pixels

Levels = NDArray[np.float64]
"""One value for each bit pattern that a pixel can hold."""


def apply_greys(dataset: Dataset, stored: Pixels, header: Header) -> Mammogram:
    """Padding, modality LUT, the first VOI LUT or window, and one inversion."""
    photometric = term(dataset, "PhotometricInterpretation")
    if photometric and not photometric.startswith("MONOCHROME"):
        return Mammogram(stored, header)
    levels = _stored_values(dataset, 8 * stored.itemsize)
    padding = _padding(dataset, levels)
    counts = np.bincount(sample(stored, 512).ravel(), minlength=levels.size) * ~padding
    levels = _modality(dataset, levels)
    # MONOCHROME1 and PresentationLUTShape INVERSE state the same fact: invert once.
    inverse = photometric == "MONOCHROME1"
    shown, window = _voi(dataset, levels)
    if window and _hides_picture(1 - shown if inverse else shown, counts):
        header, window = replace(header, flags=(*header.flags, "window ignored")), None
    if window is None:
        # Nothing is clipped here: framing and display scale by percentiles inside the breast.
        present = levels[counts > 0] if counts.any() else levels
        shown = np.clip((levels - present.min()) / (np.ptp(present) or 1), 0, 1)
    table = np.rint((1 - shown if inverse else shown) * ~padding * 0xFFFF).astype(np.uint16)
    return Mammogram(cv2.LUT(stored, table), replace(header, window=window))


def _stored_values(dataset: Dataset, allocated: int) -> Levels:
    bits = min(int(number(dataset, "BitsStored")) or allocated, allocated)
    unused_below = max(0, min(int(number(dataset, "HighBit")) + 1, allocated) - bits)
    stored = (np.arange(1 << allocated) >> unused_below) & ((1 << bits) - 1)
    if _is_signed(dataset):
        stored -= (stored >> (bits - 1)) << bits
    return stored.astype(np.float64)


def _padding(dataset: Dataset, stored: Levels) -> NDArray[np.bool_]:
    first = numbers(dataset, "PixelPaddingValue")
    if not first:
        return np.zeros(stored.size, bool)
    ends = [_as_stored(dataset, end) for end in first + numbers(dataset, "PixelPaddingRangeLimit")]
    return (stored >= min(ends)) & (stored <= max(ends))


def _modality(dataset: Dataset, stored: Levels) -> Levels:
    if table := _table(dataset, item(dataset, "ModalityLUTSequence"), stored):
        return table[0]
    rescale = functional_group(dataset, "PixelValueTransformationSequence") or dataset
    return stored * (number(rescale, "RescaleSlope") or 1) + number(rescale, "RescaleIntercept")


def _voi(dataset: Dataset, levels: Levels) -> tuple[Levels, Window | None]:
    """Levels from 0 to 1, and what made them. Without a usable table or window they stay."""
    voi = functional_group(dataset, "FrameVOILUTSequence") or dataset
    if table := _table(dataset, item(voi, "VOILUTSequence"), levels):
        return table[0] / table[1], Window("TABLE")
    centres, width = numbers(voi, "WindowCenter"), number(voi, "WindowWidth")
    if not centres or width <= 0:
        return levels, None
    function, offset = term(voi, "VOILUTFunction"), levels - centres[0]
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * offset / width), Window("SIGMOID", centres[0], width)
    if function == "LINEAR_EXACT":
        return np.clip(offset / width + 0.5, 0, 1), Window("LINEAR_EXACT", centres[0], width)
    shown = np.clip((offset + 0.5) / max(width - 1, 1e-9) + 0.5, 0, 1)
    return shown, Window("LINEAR", centres[0], width)


def _table(dataset: Dataset, lut: Dataset, levels: Levels) -> tuple[Levels, int] | None:
    """`levels` through a LUT item, and the top of its output range."""
    descriptor, content = numbers(lut, "LUTDescriptor"), values(lut, "LUTData")
    if len(descriptor) != 3 or not content:
        return None
    entries, bits = int(descriptor[0]) % 0x10000 or 0x10000, min(int(descriptor[2]), 16)
    if not isinstance(content[0], bytes):
        table = np.array(content) % 0x10000
    elif bits <= 8 and len(content[0]) < 2 * entries:
        table = np.frombuffer(content[0], np.uint8)
    else:
        order = ">" if dataset.original_encoding[1] is False else "<"
        table = np.frombuffer(content[0], f"{order}u2", len(content[0]) // 2)
    if table.size < entries:
        return None
    index = np.clip(np.rint(levels - _as_stored(dataset, descriptor[1])), 0, entries - 1)
    # Some tables hold more bits than they declare.
    top = (1 << max(bits, int(table.max()).bit_length(), 1)) - 1
    return table[index.astype(np.intp)].astype(np.float64), top


def _hides_picture(shown: Levels, counts: Pixels) -> bool:
    """Whether a window leaves next to nothing but black and white, as a stale one does."""
    varied = counts * (counts < counts.max())
    grey, white = varied[(shown > 0.02) & (shown < 0.98)].sum(), varied[shown >= 0.98].sum()
    return bool(grey < max(white, 0.05 * varied.sum()))


def _as_stored(dataset: Dataset, value: float) -> float:
    """Elements that may be US or SS are often written as the wrong one."""
    return value - 0x10000 if _is_signed(dataset) and value >= 0x8000 else value


def _is_signed(dataset: Dataset) -> bool:
    return number(dataset, "PixelRepresentation") == 1
