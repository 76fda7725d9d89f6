"""Synthetic DICOM files of 3328 x 4084 pixels, and the least that it takes to decode them."""

from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid

from mammolens.batch.machine import usable_cores
from mammolens.datasets.synthetic import draw_view, to_dicom

ROWS, COLUMNS = 4084, 3328


def write_syntaxes(folder: Path) -> dict[str, Path]:
    """One view with a detector's noise, stored in three ways."""
    view = draw_view(rows=ROWS)
    noise = np.random.default_rng(0).normal(0, 12, view.pixels.shape) * (view.pixels > 100)
    pixels = np.clip(view.pixels + noise, 0, 4095).astype(np.uint16)
    pixels = np.pad(pixels, ((0, 0), (0, COLUMNS - pixels.shape[1])), mode="edge")
    dataset, files = to_dicom(replace(view, pixels=pixels)), {"plain": folder / "plain.dcm"}
    dataset.save_as(files["plain"])
    lossless = imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=12)
    wavelets = imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", bitspersample=12)
    for name, syntax, frame in (
        ("lossless JPEG", uid.JPEGLosslessSV1, lossless),
        ("JPEG 2000", uid.JPEG2000Lossless, wavelets),
    ):
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encaps.encapsulate([bytes(frame)])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        files[name] = folder / f"{name}.dcm"
        dataset.save_as(files[name])
    return files


def bare_decode(path: Path) -> np.ndarray:
    """By the quickest decoders, on every core where they can use several."""
    dataset = pydicom.dcmread(path)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_compressed:
        return np.frombuffer(dataset.PixelData, np.uint16)
    frame = next(encaps.generate_frames(dataset.PixelData, number_of_frames=1))
    if syntax == uid.JPEG2000Lossless:
        return imagecodecs.jpeg2k_decode(frame, numthreads=usable_cores())
    return imagecodecs.jpeg8_decode(frame)
