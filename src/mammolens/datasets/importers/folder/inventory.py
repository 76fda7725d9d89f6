"""Which files of a folder are images, and which annotate them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mammolens.datasets.case import TrueMass
from mammolens.datasets.importers.files import PICTURES, list_files
from mammolens.datasets.importers.folder.coco import coco_masses, read_coco
from mammolens.datasets.importers.folder.mask_files import mask_file_masses
from mammolens.datasets.importers.folder.names import ImageNames, is_mask_name
from mammolens.datasets.importers.folder.segmentations import seg_masses, seg_sources
from mammolens.datasets.importers.headers import Identifiers, identifiers
from mammolens.datasets.importers.job import ImportJob
from mammolens.datasets.importers.regions import Regions
from mammolens.errors import MammolensError

Annotation = tuple[Path, Callable[[Regions], list[TrueMass]]]
"""A file, and the function that reads an image's masses from it."""

_NOT_IMAGES = ("SR", "PR", "KO", "DOC")
_DOCUMENTS = (".csv", ".xlsx", ".txt", ".md", ".pdf", ".db", ".ini")


@dataclass
class Inventory:
    """`strays` are the annotations for which no image was found."""

    images: dict[Path, Identifiers] = field(default_factory=dict)
    annotations: dict[Path, list[Annotation]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)


def take_inventory(job: ImportJob, masks: Path | None) -> Inventory:
    found = Inventory()
    mask_files, segs, cocos = [], [], []
    for file, name, is_mask in _files(job, masks):
        header, suffix = identifiers(file), file.suffix.lower()
        if header.modality == "SEG":
            segs.append(file)
        elif suffix == ".json":
            cocos.append(file)
        elif header.modality in _NOT_IMAGES:
            job.log("left out", "a DICOM object that is neither an image nor a SEG", str(name))
        elif suffix in _DOCUMENTS:
            continue
        elif is_mask or is_mask_name(name):
            mask_files.append((file, name))
        elif header.instance or suffix in (".dcm", ".dicom", *PICTURES):
            found.images[file] = header
        else:
            job.log("left out", "neither an image nor an annotation of a known kind", str(name))

    def attach(image: Path | None, annotation: Annotation, label: str) -> None:
        if image is None:
            found.strays.append(label)
            job.log("failed", "an annotation that fits no image, or more than one", label)
        else:
            found.annotations.setdefault(image, []).append(annotation)

    names = ImageNames(job.source, found.images)
    for file, name in mask_files:
        attach(names.of_mask(name), (file, partial(mask_file_masses, file)), name.as_posix())
    instances = {header.instance: image for image, header in found.images.items()}
    for file in segs:
        if not (sources := seg_sources(file)):
            job.log("left out", "a result that mammolens wrote, which is no truth", file.name)
        for instance in sources:
            attach(instances.get(instance), (file, partial(seg_masses, file, instance)), file.name)
    for file in cocos:
        if (coco := read_coco(file)) is None and file == masks:
            raise MammolensError(f"{file}: it has no 'images' and 'annotations'. Give COCO JSON.")
        for picture, marks in coco or ():
            annotation = file, partial(coco_masses, picture, marks)
            attach(names.named(picture.file_name), annotation, picture.file_name)
    return found


def _files(job: ImportJob, masks: Path | None) -> list[tuple[Path, Path, bool]]:
    """Each file with its path below its folder, and whether the user says that it is a mask."""
    if masks is None:
        given = {}
    elif masks.is_file():
        given = {masks: Path(masks.name)}
    else:
        given = {file: file.relative_to(masks) for file in list_files(masks)}
    if masks and masks.resolve() == job.source.resolve():
        given = {}
    resolved = {file.resolve() for file in given}
    own = [file for file in job.files if not resolved or file.resolve() not in resolved]
    files = [(file, file.relative_to(job.source), False) for file in own]
    return files + [(file, name, True) for file, name in given.items()]
