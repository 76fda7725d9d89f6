"""What a worker process does with one received image."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom.filereader import read_file_meta_info

from mammolens.analysis.analyser import Analyser
from mammolens.analysis.prediction import failure, judge
from mammolens.errors import InputError
from mammolens.imaging.dicom.facts import study_digest
from mammolens.imaging.reading import read_header, read_mammogram
from mammolens.mammogram import Mammogram
from mammolens.outputs.dicom import write_dicom_results
from mammolens.result import Result
from mammolens.service.node.folder import OBJECTS
from mammolens.service.node.ledger import Image, ResultObject

Outcome = tuple[Result, Sequence[ResultObject]]


@dataclass(frozen=True, slots=True)
class Job:
    """An OSError from here means that the disk failed, and not the image: it is tried again."""

    folder: Path
    image: Image
    keep_tags: tuple[str, ...]

    def analyse(self, analyser: Analyser) -> Outcome:
        try:
            mammogram = read_mammogram(self.folder / self.image.file, keep_tags=self.keep_tags)
            result = judge(analyser, mammogram, self.image.file)
        except InputError as error:
            return self._finish(analyser, failure(self.image.file, error), None)
        except Exception as error:
            return self.report_failure(analyser, _unexpected("analysing it", error))
        return self._finish(analyser, result, mammogram)

    def report_failure(self, analyser: Analyser, message: str) -> Outcome:
        header = None
        with suppress(Exception):
            header = read_header(self.folder / self.image.file, keep_tags=self.keep_tags)
        return self._finish(analyser, failure(self.image.file, InputError(message, header)), None)

    def bare_failure(self, message: str) -> Outcome:
        """The outcome for a file that is not safe to open at all."""
        return self._placed(failure(self.image.file, InputError(message))), ()

    def _placed(self, result: Result) -> Result:
        """However broken the file, it counts in the study that it came with."""
        return replace(result, study=study_digest(self.image.study))

    def _finish(self, analyser: Analyser, result: Result, mammogram: Mammogram | None) -> Outcome:
        if not self.image.kinds:
            return self._placed(result), ()
        source, kinds = self.folder / self.image.file, self.image.kinds.split(",")
        # Each attempt has names of its own, so none can overwrite an object that is recorded.
        stem = self.folder / OBJECTS / f"{source.stem}-{uuid.uuid4().hex[:8]}"
        try:
            paths = write_dicom_results(source, result, mammogram, kinds, stem, analyser.version)
        except Exception as error:
            for path in stem.parent.glob(f"{stem.name}.*"):
                path.unlink()
            if isinstance(error, OSError):
                raise
            if mammogram is None:
                # Too broken for an object to refer to. Its result says why.
                return self._placed(result), ()
            return self.report_failure(analyser, _unexpected("writing its DICOM results", error))
        return self._placed(result), [_described(path) for path in paths]


def _described(path: Path) -> ResultObject:
    meta = read_file_meta_info(path)
    uid, sop_class = str(meta.MediaStorageSOPInstanceUID), str(meta.MediaStorageSOPClassUID)
    return ResultObject(uid, path.suffixes[0][1:], sop_class, f"{OBJECTS}/{path.name}")


def _unexpected(step: str, error: Exception) -> str:
    """The error's own text may quote the header."""
    return f"{step} failed unexpectedly ({type(error).__name__}). Please report this as a bug."
