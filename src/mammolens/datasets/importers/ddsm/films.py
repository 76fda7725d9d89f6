"""From a scanner's raw values to grey levels that mean the same on all four scanners."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mammolens.atomic import write_whole
from mammolens.datasets.importers.ddsm.ics import Film
from mammolens.datasets.importers.job import ImportJob
from mammolens.errors import MammolensError
from mammolens.imaging.reading import read_stored
from mammolens.mammogram import Pixels

_CLEAREST, _DARKEST = 0.05, 3.0
_OPTICAL_DENSITY: dict[str, Callable[[Pixels], Pixels]] = {
    "DBA A": lambda v: (4.80662 - np.log10(np.clip(v, 4, 64064))) / 1.07553,
    "HOWTEK A": lambda v: 3.789 - 0.00094568 * v,
    "LUMISYS B": lambda v: (4096.99 - v) / 1009.01,
    "LUMISYS C": lambda v: (4096.99 - v) / 1009.01,
    "HOWTEK D": lambda v: 3.96604095240593 - 0.00099055807612 * v,
}


def film_picture(job: ImportJob, film: Film, scan: Path) -> Path:
    """A calibrated 16-bit PNG in the output folder, or `scan` if its raw values are lost."""
    values = read_stored(scan)
    if scan.suffix.lower() == ".ljpeg":
        if values.size != film.shape[0] * film.shape[1]:
            raise MammolensError("its LJPEG file is not of the size that the .ics file states")
        if values.shape != film.shape:
            # The pixels are in the right order, so transposing would scramble them.
            values = values.reshape(film.shape)
            job.log("repaired", "the LJPEG header has width and height swapped", film.name)
    elif values.dtype != np.uint16 or film.bits > 12 or values.max() >= 1 << film.bits:
        reason = "a converted picture, used as it is: its values cannot be told to be raw"
        job.log("noted", reason, film.name)
        return scan
    if film.scanner not in _OPTICAL_DENSITY:
        raise MammolensError(f"no calibration is known for the scanner {film.scanner}")
    picture = job.out / "images" / f"{film.name}.png"
    write_whole(picture, cv2.imencode(".png", _greys(film.scanner)[values])[1].tobytes())
    job.log("noted", f"calibrated to optical density, and written to {picture.parent}", film.name)
    return picture


@cache
def _greys(scanner: str) -> Pixels:
    """The grey level of each raw value. Dense film is dark."""
    density = np.clip(_OPTICAL_DENSITY[scanner](np.arange(65536.0)), _CLEAREST, _DARKEST)
    greys: Pixels = np.rint(65535 * (_DARKEST - density) / (_DARKEST - _CLEAREST)).astype(np.uint16)
    return greys
