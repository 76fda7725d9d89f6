"""mini-MIAS: 322 pictures, and a list of circles whose origin is the bottom-left corner."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mammolens.datasets.case import Case, Diagnosis, TrueMass
from mammolens.datasets.importers.files import PICTURES, by_stem, read_keywords
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import gravest, other_findings
from mammolens.datasets.importers.regions import Regions
from mammolens.errors import MammolensError
from mammolens.imaging.reading import read_size

_SIDE, _PIXEL_MM = 1024, 0.2
_MASSES = ("CIRC", "SPIC", "MISC")
_OTHERS = {"CALC": "calcification", "ARCH": "distortion", "ASYM": "asymmetry"}
_TISSUES = {"F": "fatty", "G": "fatty-glandular", "D": "dense-glandular"}
_SEVERITIES: dict[str, Diagnosis] = {"B": "benign", "M": "malignant"}
_LISTED = re.compile(r"MDB\d{3} [A-Z] ")
_MASS_IN_LINE = re.compile(rf"({'|'.join(_MASSES)}) [BM]\b")
_LINE = re.compile(
    r"MDB\d{3} (?P<tissue>[FGD]) (?:NORM|(?P<kind>CIRC|SPIC|MISC|CALC|ARCH|ASYM) (?P<severity>[BM])"
    r"(?: (?P<circle>\d{1,4} \d{1,4} \d{1,4})| ?\*?NOTE.*)?)",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Finding:
    """A line of Info.txt. `kind` is None for a normal image, and `circle` is x, y and radius."""

    tissue: str
    kind: str | None
    diagnosis: Diagnosis | None
    circle: tuple[int, ...]


def read(job: ImportJob) -> list[Case]:
    info = job.find("Info.txt")
    if not (images := parse_info(read_keywords(info))):
        raise MammolensError(f"{info}: no line reads like 'mdb001 G CIRC B 535 425 197'.")
    pictures = by_stem(job.files, PICTURES)
    for name in pictures.keys() - images.keys():
        if re.fullmatch(r"mdb\d{3}", name):
            job.log("failed", "Info.txt has no line for it", name)
    job.log("noted", "a box surrounds a generous circle: score detection, not outlines")
    job.log("noted", "the licence allows research use only")
    return job.each(images, partial(_case, job, pictures))


def parse_info(text: str) -> dict[str, list[Finding | None]]:
    """The lines of each image, with None for one that is damaged. Prose is passed over."""
    images: dict[str, list[Finding | None]] = {}
    for line in dict.fromkeys(" ".join(line.upper().split()) for line in text.splitlines()):
        listed = _LISTED.match(line)
        if len(_MASS_IN_LINE.findall(line)) > bool(listed):
            raise MammolensError(f"Info.txt: in {line[:60]!r}, a mass has no image. Correct it.")
        if listed:
            finding = None
            if match := _LINE.fullmatch(line):
                circle = tuple(map(int, (match["circle"] or "").split()))
                diagnosis = _SEVERITIES.get(match["severity"])
                finding = Finding(_TISSUES[match["tissue"]], match["kind"], diagnosis, circle)
            images.setdefault(line[:6].lower(), []).append(finding)
    return images


def _case(
    job: ImportJob, pictures: dict[str, Path], name: str, lines: list[Finding | None]
) -> Case | None:
    if name not in pictures:
        job.log("left out", ABSENT, name)
        return None
    findings = [finding for finding in lines if finding]
    if len(findings) < len(lines):
        raise MammolensError("one of its lines in Info.txt is damaged")
    abnormal = [finding for finding in findings if finding.kind]
    regions = Regions(job, name, read_size(pictures[name]))
    scale = regions.scale_from((_SIDE, _SIDE))
    unlocated = not all(finding.circle for finding in abnormal)
    masses = () if unlocated else [_mass(regions, f, scale) for f in abnormal if f.kind in _MASSES]
    if unlocated:
        job.log("noted", "its finding has no coordinates, so it is 'unannotated'", name)
    elif abnormal and not masses:
        job.log("left out", "abnormal but without a mass, so neither positive nor normal", name)
        return None
    number = int(name[3:])
    return Case(
        pictures[name],
        f"mias{(number + 1) // 2:03}",
        "mass" if masses else "unannotated" if unlocated else "none",
        tuple(masses),
        gravest(finding.diagnosis for finding in abnormal) if unlocated else None,
        side="R" if number % 2 else "L",
        view="MLO",
        pixel_mm=_PIXEL_MM / scale,
        columns={
            "diagnosis_source": "pathology" if abnormal else "",
            "tissue": findings[0].tissue,
            **other_findings(_OTHERS.get(finding.kind or "", "") for finding in abnormal),
        },
    )


def _mass(regions: Regions, finding: Finding, scale: float) -> TrueMass:
    x, from_bottom, radius = finding.circle
    y = _SIDE - 1 - from_bottom
    box = regions.box(*(scale * at for at in (x - radius, y - radius, x + radius, y + radius)))
    return TrueMass(None, box, finding.diagnosis, {"region": "circle", "class": finding.kind or ""})
