"""A hospital's own set: images, with mask files, DICOM SEG or COCO, and a table of diagnoses."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.importers.folder.diagnoses import Diagnoses
from mammolens.datasets.importers.folder.inventory import Inventory, take_inventory
from mammolens.datasets.importers.folder.marks import refuse_doubles
from mammolens.datasets.importers.job import ImportJob
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.manifest import SIDES
from mammolens.datasets.pseudonyms import names_someone, pseudonym
from mammolens.errors import MammolensError, UsageError
from mammolens.header import Header
from mammolens.imaging.reading import read_header, read_size

_EXAMPLE = r"--patient-pattern '(P\d+)_' for P017_L_CC.png, or '^([^/]+)/' for a folder each"


@dataclass(frozen=True, slots=True)
class FolderOptions:
    """`masks` is a folder or a COCO file outside the images' folder.

    `patient_pattern` is searched for in each image's path below the folder. The patient is its
    group "patient", or else its first group, or else all of it. Groups "side", "view" and "study"
    fill those columns.
    """

    masks: Path | None = None
    diagnoses: Path | None = None
    patient_pattern: str | None = None
    unmarked_are_clear: bool = False


def read_folder(job: ImportJob, options: FolderOptions) -> list[Case]:
    try:
        pattern = re.compile(options.patient_pattern) if options.patient_pattern else None
    except re.error as error:
        raise UsageError(f"--patient-pattern is no regular expression: {error}.") from None
    found = take_inventory(job, options.masks)
    if not found.images:
        raise MammolensError(f"{job.source}: it holds no image. Give the folder of the mammograms.")
    names = {image.relative_to(job.source).as_posix(): image for image in found.images}
    table = Diagnoses(options.diagnoses, names)
    if not (pattern or table.names_patients or any(map(partial(_stated_id, found), found.images))):
        raise UsageError(
            f"{job.source}: no header says whose images these are, and a split by image would "
            f"leak. Say where the patient is in their paths: {_EXAMPLE}."
        )
    if options.unmarked_are_clear and (found.strays or not found.annotations):
        stray = f"{found.strays[0]} fits no image" if found.strays else "no mask was found"
        raise MammolensError(
            f"{stray}, so an image without a mask may still have a mass. Name each mask like its "
            "image, and give its folder with --masks."
        )
    cases = job.each(names, partial(_case, job, options, pattern, table, found))
    table.report(job)
    return table.without_unplaced_cancers(job, cases)


def _case(
    job: ImportJob,
    options: FolderOptions,
    pattern: re.Pattern[str] | None,
    table: Diagnoses,
    found: Inventory,
    name: str,
    image: Path,
) -> Case | None:
    header = read_header(image) if found.images[image].instance else Header()
    groups = _groups(pattern, name) if pattern else {}
    stated = "" if groups else _stated_id(found, image)
    if not (patient := stated or groups.get("patient") or table.patient_of(name)):
        raise MammolensError(f"nothing says whose image it is. Give a pattern: {_EXAMPLE}")
    case = Case(
        image,
        patient,
        "mass",
        study=f"{patient}-{groups['study']}" if "study" in groups else header.study,
        side=SIDES.get(groups.get("side", "").lower(), header.side),
        view=groups.get("view", "").upper() or header.view,
    )
    regions = Regions(job, name, read_size(image))
    marks = [
        (source, mass)
        for source, masses in found.annotations.get(image, ())
        for mass in masses(regions)
    ]
    refuse_doubles(marks)
    joined = table.join(job, name, case, [(source.name, mass) for source, mass in marks])
    if joined.finding == "mass" and not joined.masses:
        if not options.unmarked_are_clear:
            reason = "no mass is marked on it. If it is free of masses, add --unmarked-are-clear"
            job.log("left out", reason, name)
            return None
        joined = replace(joined, finding="none")
    if joined.finding == "unannotated":
        job.log("noted", "it has a diagnosis but no mask, so it is 'unannotated'", name)
    if not stated:
        return joined
    job.log("noted", "patient is a pseudonym of the header's PatientID, which is not copied")
    return replace(joined, patient=pseudonym(patient))


def _stated_id(found: Inventory, image: Path) -> str:
    patient = found.images[image].patient
    return patient if names_someone(patient) else ""


def _groups(pattern: re.Pattern[str], name: str) -> dict[str, str]:
    if match := pattern.search(name):
        groups = {key: text for key, text in match.groupdict().items() if text}
        named = set(pattern.groupindex.values())
        first = next((n for n in range(1, pattern.groups + 1) if n not in named), 0)
        if patient := match["patient" if "patient" in pattern.groupindex else first]:
            return {**groups, "patient": patient}
    raise MammolensError("--patient-pattern finds no patient in its path")
