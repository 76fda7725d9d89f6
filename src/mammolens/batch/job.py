"""All that a worker does with one file: read it, analyse it, write what belongs to it alone."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mammolens.analysis.analyser import Analyser
from mammolens.analysis.prediction import failure, judge
from mammolens.batch.layout import Layout
from mammolens.batch.options import Options
from mammolens.errors import InputError, UsageError
from mammolens.header import Header
from mammolens.imaging.reading import read_header, read_mammogram
from mammolens.mammogram import Mammogram
from mammolens.outputs import dicom
from mammolens.outputs.masks import write_mask
from mammolens.outputs.previews import make_preview
from mammolens.result import Result


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    preview: bytes | None = None


@dataclass(frozen=True, slots=True)
class Job:
    """Writes the `kinds` of output into `layout`, if given. Sources are relative to `base`."""

    options: Options
    layout: Layout | None = None
    kinds: frozenset[str] = frozenset()
    base: Path = field(default_factory=Path.cwd)

    def run(self, analyser: Analyser, source: str) -> Outcome:
        """A fault of this file is a result. Wrong usage, or a disk that is full, is raised."""
        o, mammogram = self.options, None
        try:
            with _blaming_the_file("analysed", UsageError):
                mammogram = read_mammogram(
                    self.base / source,
                    pixel_mm=o.pixel_mm,
                    side=o.side,
                    view=o.view,
                    keep_tags=o.keep_tags,
                )
                # DICOM objects show every mark, even where the user lists fewer.
                lowest = None if o.min_score is None else min(o.min_score, analyser.card.threshold)
                result = judge(analyser, mammogram, source, lowest)
            with _blaming_the_file("written out", UsageError, OSError):
                return self._written(analyser, result, mammogram)
        except InputError as error:
            error.header = mammogram.header if mammogram else error.header
            return self._failed(analyser, source, error, mammogram)

    def lost(self, analyser: Analyser, source: str, message: str) -> Outcome:
        """For a file that took its worker down: the header alone places it in its study."""
        try:
            header: Header | None = self.header(analyser, source)
        except InputError as error:
            header = error.header
        return self._failed(analyser, source, InputError(message, header), None)

    def unplaced(self, source: str, message: str) -> Outcome:
        """For a file whose very header takes a worker down."""
        return Outcome(failure(source, InputError(message)))

    def header(self, _: Analyser, source: str) -> Header:
        o = self.options
        with _blaming_the_file("read", UsageError):
            return read_header(
                self.base / source,
                pixel_mm=o.pixel_mm,
                side=o.side,
                view=o.view,
                keep_tags=o.keep_tags,
            )

    def _written(self, analyser: Analyser, result: Result, mammogram: Mammogram) -> Outcome:
        self._write_dicom(analyser, result, mammogram)
        masses, lowest = result.masses or (), self.options.min_score
        if lowest is not None:
            masses = tuple(mass for mass in masses if mass.score >= lowest)
            result = replace(result, masses=masses, min_score=lowest)
        if self.layout and "masks" in self.kinds:
            write_mask(self.layout.mask(result.source), masses, (mammogram.height, mammogram.width))
        return Outcome(result, make_preview(mammogram) if "report" in self.kinds else None)

    def _failed(
        self, analyser: Analyser, source: str, error: InputError, mammogram: Mammogram | None
    ) -> Outcome:
        result = failure(source, error)
        if self.layout:
            self.layout.discard(source)
        # A file may be too broken for a DICOM object to refer to. Its result says why.
        with suppress(InputError), _blaming_the_file("written out", UsageError, OSError):
            self._write_dicom(analyser, result, mammogram)
        return Outcome(result)

    def _write_dicom(self, analyser: Analyser, result: Result, mammogram: Mammogram | None) -> None:
        if self.layout and self.kinds.intersection(dicom.KINDS):
            path, stem = self.base / result.source, self.layout.dicom_stem(result.source)
            dicom.write_dicom_results(path, result, mammogram, self.kinds, stem, analyser.version)


@contextmanager
def _blaming_the_file(work: str, *apart_from: type[Exception]) -> Iterator[None]:
    """Turn an unforeseen error into an InputError, without its text, which may quote a header."""
    try:
        yield
    except InputError:
        raise
    except apart_from:
        raise
    except MemoryError:
        raise InputError("memory ran out on this file. Use fewer workers.") from None
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"this file could not be {work} ({type(error).__name__} in "
            f"{Path(place.filename).name}, line {place.lineno}). "
            "If other programs open it, please report this as a fault of mammolens."
        ) from None
