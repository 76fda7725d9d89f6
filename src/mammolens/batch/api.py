"""The Python interface, as the `mammolens` package offers it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from mammolens.analysis.analyser import Analyser
from mammolens.analysis.model_folder import CARD, load_model
from mammolens.analysis.prediction import judge
from mammolens.batch.inputs import Paths, list_sources
from mammolens.batch.machine import usable_cores
from mammolens.batch.options import Options
from mammolens.batch.pipeline import analyse_files
from mammolens.errors import InputError
from mammolens.header import Side
from mammolens.imaging.reading import Source, read_mammogram
from mammolens.mass import Box, Mass
from mammolens.result import Result

Model = str | Path | Analyser | None


def predict(
    image: Source,
    *,
    model: Model = None,
    min_score: float | None = None,
    pixel_mm: float | None = None,
    side: Side | None = None,
    view: str | None = None,
    keep_tags: Sequence[str] = (),
    device: str = "cpu",
) -> Result:
    """Find the masses in one mammogram: a path, a file's bytes, an array or a pydicom Dataset.

    Raises InputError, or its subclass UnsupportedError, for what cannot be analysed. The model is
    loaded once and kept.
    """
    analyser = _analyser(model, device)
    with _naming(image) as source:
        mammogram = read_mammogram(
            image, pixel_mm=pixel_mm, side=side, view=view, keep_tags=tuple(keep_tags)
        )
        return judge(analyser, mammogram, source, min_score)


def examine(
    image: Source,
    box: Box,
    *,
    model: Model = None,
    pixel_mm: float | None = None,
    device: str = "cpu",
) -> Mass:
    """Outline and rate what lies in a box (x0, y0, x1, y1), whether or not `predict` marks it."""
    analyser = _analyser(model, device)
    with _naming(image):
        return analyser.examine(read_mammogram(image, pixel_mm=pixel_mm), box)


def predict_many(inputs: Paths, options: Options | None = None) -> Iterator[Result]:
    """The results of files and folders, in order, from every core. Nothing is written.

    A file that cannot be analysed raises nothing: its result has a `status` and a `message`.
    """
    return analyse_files(list_sources(inputs), options)


@contextmanager
def _naming(image: Source) -> Iterator[str]:
    is_path = isinstance(image, str | os.PathLike)
    source = str(image) if is_path else f"<{type(image).__name__}>"
    try:
        yield source
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise


def _analyser(model: Model, device: str) -> Analyser:
    if isinstance(model, Analyser):
        return model
    # A folder that has been trained or calibrated since is another model.
    cards = (Path(model, CARD), Path(model, "model", CARD)) if model else ()
    state = tuple((card.resolve(), card.stat().st_mtime_ns) for card in cards if card.exists())
    return _loaded(model, device, state)


@lru_cache(maxsize=2)
def _loaded(model: str | Path | None, device: str, _state: object) -> Analyser:
    return load_model(model, device, usable_cores())
