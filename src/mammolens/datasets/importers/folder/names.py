"""How masks are named after their images."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_MASK = r"(masks?|seg|segmentations?|labels?|rois?|gt|ground[ _-]?truths?|annotations?)"
_MASK_FOLDER = re.compile(rf"(.*[ _-])?{_MASK}(tr|ts|[ _-].*)?")
_KIND = re.compile(rf"(^|[ _-])({_MASK}|images?|imgs?|dicoms?|mammograms?)(tr|ts)?($|[ _-])")
_MASK_TAIL = re.compile(rf"(^|[ _.-]){_MASK}([ _.-]?\d+)?$")
_MASK_HEAD = re.compile(rf"^{_MASK}[ _-]")
_NUMBER_TAIL = re.compile(r"[ _-]\d{1,2}$")
_VOLUME = re.compile(r"(\.seg)?\.(nii|nii\.gz|nrrd)$")
_SUFFIX = re.compile(r"\.(png|tiff?|pgm|bmp|jpe?g|dcm|dicom)$")


def is_volume(path: Path) -> bool:
    return bool(_VOLUME.search(path.name.lower()))


def is_mask_name(name: Path) -> bool:
    """Whether a path, taken from the data set's folder, is that of a mask."""
    in_folder = any(_MASK_FOLDER.fullmatch(part.lower()) for part in name.parent.parts)
    own = stem(name.name)
    return in_folder or is_volume(name) or bool(_MASK_TAIL.search(own) or _MASK_HEAD.match(own))


def stem(name: str) -> str:
    """In lower case and without a known suffix. The dots of a UID stay."""
    return _SUFFIX.sub("", _VOLUME.sub("", name.lower()))


def endings(name: str) -> list[str]:
    """The ways in which a table may name the file a/b.png: "a/b" and "b"."""
    parts = PurePosixPath(stem(name.replace("\\", "/"))).parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


class ImageNames:
    """Finds the one image that a name stands for, and never one in another patient's folder."""

    def __init__(self, folder: Path, images: Iterable[Path]) -> None:
        self._endings: dict[str, list[Path]] = {}
        self._places: dict[tuple[tuple[str, ...], str], list[Path]] = {}
        for image in images:
            name = image.relative_to(folder)
            for ending in endings(name.as_posix()):
                self._endings.setdefault(ending, []).append(image)
            for own in (stem(name.name), ""):
                self._places.setdefault((_place(name), own), []).append(image)

    def named(self, name: str) -> Path | None:
        found = next(filter(None, map(self._endings.get, endings(name))), [])
        return found[0] if len(found) == 1 else None

    def of_mask(self, name: Path) -> Path | None:
        """The image of a.png, a_mask.png, mask_a.png or a_2.png; or the only one by mask.png."""
        whole = stem(name.name)
        bare = stem(_MASK_HEAD.sub("", _MASK_TAIL.sub("", whole)))
        for own in (whole, bare, _NUMBER_TAIL.sub("", bare)):
            found = self._places.get((_place(name), own))
            if not found and own:
                elsewhere = self._endings.get(own, [])
                flat = len(elsewhere) == 1 and ((), own) in self._places
                found = elsewhere if flat or not _place(name) else []
            if found:
                return found[0] if len(found) == 1 else None
        return None


def _place(name: Path) -> tuple[str, ...]:
    """The folders that tell files apart, without those that only say what kind they are."""
    return tuple(filter(None, (_KIND.sub("", part.lower()) for part in name.parent.parts)))
