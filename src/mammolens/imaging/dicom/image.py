"""One DICOM image, read no further than the question needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from pydicom import Dataset, uid

from mammolens.errors import InputError, UsageError
from mammolens.header import Header
from mammolens.imaging.damage import CUT_SHORT, damage_as
from mammolens.imaging.dicom.decoding import decode, stored_size
from mammolens.imaging.dicom.elements import term
from mammolens.imaging.dicom.facts import read_facts
from mammolens.imaging.dicom.greys import apply_greys
from mammolens.imaging.dicom.kinds import refuse_other_kinds
from mammolens.imaging.dicom.parsing import parse
from mammolens.imaging.images import Image
from mammolens.imaging.limits import MOST_BYTES, check_bytes
from mammolens.mammogram import Mammogram, Pixels

# A secondary capture may be anything, a scanned form included, whatever its modality.
_ACQUIRED = (
    uid.DigitalMammographyXRayImageStorageForPresentation,
    uid.BreastTomosynthesisImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.ComputedRadiographyImageStorage,
)
_BROKEN = "the DICOM header ends early or is damaged. Copy or export the file again."


@dataclass(frozen=True, eq=False)
class DicomImage(Image):
    """Where there is a `file`, `dataset` is only its header."""

    dataset: Dataset
    file: BinaryIO | None = None
    file_bytes: int = 0

    @staticmethod
    def of_dataset(dataset: object) -> DicomImage:
        if not isinstance(dataset, Dataset):
            raise UsageError(
                f"a {type(dataset).__name__} cannot be read. "
                "Give a path, bytes, a NumPy array or a pydicom Dataset."
            )
        return DicomImage(dataset)

    @staticmethod
    def of_file(file: BinaryIO, size: int) -> DicomImage:
        file.seek(0)
        # A file past the limit is most often tomosynthesis, and its start is enough to say so.
        start = BytesIO(file.read(2**19)) if size > MOST_BYTES else file
        try:
            with damage_as(_BROKEN):
                return DicomImage(parse(start, with_pixels=False), file, size)
        except InputError:
            check_bytes(size)
            raise

    def size(self) -> tuple[int, int]:
        check_bytes(self.file_bytes)
        with damage_as(_BROKEN):
            return stored_size(self.dataset)

    def stored(self) -> Pixels:
        self.size()
        with damage_as(CUT_SHORT):
            return decode(parse(self.file, with_pixels=True) if self.file else self.dataset)

    def header(self, keep_tags: Iterable[str]) -> Header:
        with damage_as(_BROKEN):
            return read_facts(self.dataset, keep_tags)

    def check(self) -> None:
        with damage_as(_BROKEN):
            refuse_other_kinds(self.dataset)
        self.size()

    def states_mammogram(self) -> bool:
        return term(self.dataset, "SOPClassUID") in _ACQUIRED

    def shown(self, header: Header) -> Mammogram:
        stored = self.stored()
        with damage_as(_BROKEN):
            return apply_greys(self.dataset, stored, header)
