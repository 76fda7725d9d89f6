"""The original DDSM: a folder for each case, with an .ics file, four films and their overlays."""

from functools import partial
from pathlib import Path

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.importers.breasts import each_view
from mammolens.datasets.importers.ddsm.films import film_picture
from mammolens.datasets.importers.ddsm.ics import Film, parse_ics
from mammolens.datasets.importers.ddsm.overlay import Abnormality, parse_overlay
from mammolens.datasets.importers.files import PICTURES, by_stem, read_keywords
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import ddsm_diagnosis, other_findings
from mammolens.datasets.importers.regions import Regions
from mammolens.errors import MammolensError
from mammolens.imaging.reading import read_size


def read(job: ImportJob) -> list[Case]:
    folders: dict[Path, list[Path]] = {}
    for file in job.files:
        folders.setdefault(file.parent, []).append(file)
    if not (descriptions := by_stem(job.files, (".ics",))):
        raise MammolensError(f"{job.source}: it holds no .ics file. Give the folders of the cases.")
    films = {}
    for _, ics in sorted(descriptions.items()):
        try:
            for film in parse_ics(ics.stem, read_keywords(ics)):
                films[film.name] = film, folders[ics.parent]
        except MammolensError as error:
            job.log("failed", str(error), ics.name)
    for file in job.files:
        if file.suffix.upper() == ".OVERLAY":
            own = films.get(file.stem.upper())
            if own is None or file not in own[1]:
                job.log("left out", "an overlay of no film in its folder's .ics file", file.name)
    job.log("noted", "the outlines are loose regions, and poor truth for Dice")
    job.log("noted", "CBIS-DDSM is part of this set: never train on one and test on the other")
    return each_view(job, films, partial(_case, job), lambda item: (item[0].case, item[0].side))


def _case(job: ImportJob, name: str, item: tuple[Film, list[Path]]) -> Case | None:
    film, files = item
    pictures = by_stem(files, (".ljpeg", *PICTURES))
    # Converters often keep the old suffix in the name.
    if not (scan := pictures.get(name.lower()) or pictures.get(f"{name.lower()}.ljpeg")):
        job.log("left out", ABSENT, name)
        return None
    overlay = by_stem(files, (".overlay",)).get(name.lower())
    if film.marked and not overlay:
        raise MammolensError("the .ics file says that it has an overlay, which is missing")
    if overlay and not film.marked:
        job.log("repaired", "its overlay was used, though the .ics file denies it one", name)
    found = parse_overlay(read_keywords(overlay)) if overlay else []
    image = film_picture(job, film, scan)
    regions = Regions(job, name, read_size(image))
    scale = regions.scale_from(film.shape)
    if regions.shape != film.shape and found:
        job.log("repaired", "the outlines were scaled to this resized picture", name)
    masses = tuple(_mass(regions, each, scale) for each in found if "MASS" in each.kinds)
    others = other_findings(kind for each in found for kind in each.kinds if kind != "MASS")
    return Case(
        image,
        film.case,
        "mass" if masses else "none",
        masses,
        study=film.case,
        side=film.side,
        view=film.view,
        pixel_mm=round(film.pixel_mm / scale, 5),
        columns={"density": film.density, "scanner": film.scanner, **others},
    )


def _mass(regions: Regions, abnormality: Abnormality, scale: float) -> TrueMass:
    if not abnormality.boundaries:
        raise MammolensError("a mass in its overlay has no boundary")
    facts = abnormality.facts
    diagnosis, columns = ddsm_diagnosis(facts.get("PATHOLOGY", ""))
    columns |= {"region": "outline", "birads": facts.get("ASSESSMENT", "")}
    columns |= {key.lower(): facts.get(key, "") for key in ("SHAPE", "MARGINS", "SUBTLETY")}
    mask = regions.outline(*((points + 0.5) * scale for points in abnormality.boundaries))
    return TrueMass(mask, None, diagnosis, columns)
