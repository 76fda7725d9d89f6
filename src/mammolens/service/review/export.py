"""A reader's finished images as a manifest with masks."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.manifest import write_manifest
from mammolens.datasets.masks import write_mask
from mammolens.datasets.pseudonyms import names_someone, pseudonym
from mammolens.errors import UsageError
from mammolens.imaging.geometry import draw_outline
from mammolens.outputs.worklist import Refusal
from mammolens.service.review import jobs
from mammolens.service.review.catalogue import Entry
from mammolens.service.review.desk import Desk
from mammolens.service.review.marks import Mark
from mammolens.service.review.store import Saved


@dataclass(frozen=True, slots=True)
class Export:
    """`left_out` are reviewed images that cannot be exported, each with the cause."""

    manifest: str
    images: int
    masses: int
    left_out: list[Refusal]


@dataclass(frozen=True, slots=True)
class _Finished:
    case: str
    image: str
    entry: Entry
    saved: Saved


def export(desk: Desk, case_is_patient: bool) -> Export:
    """Write a new folder, exports/review-1 and so on, which appears whole or not at all."""
    left_out: list[Refusal] = []
    finished = list(_finished(desk, left_out))
    if not finished:
        causes = "".join(f" {image.source}: {image.message}" for image in left_out[:3])
        raise UsageError(f"there is no reviewed image to export.{causes}")
    patients = _patients(desk, finished, case_is_patient)
    exports = desk.folder.resolve() / "exports"
    exports.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=exports) as scratch:
        partial = Path(scratch, "export")
        cases = [_case(item, patients[item.case], desk.reader.name, partial) for item in finished]
        write_manifest(partial / "manifest.csv", cases)
        folder = next(path for n in count(1) if not (path := exports / f"review-{n}").exists())
        os.replace(partial, folder)
    masses = sum(len(case.masses) for case in cases)
    return Export(str(folder / "manifest.csv"), len(cases), masses, left_out)


def _finished(desk: Desk, left_out: list[Refusal]) -> Iterator[_Finished]:
    for case_id in desk.store.finished(desk.reader):
        saved, case = desk.store.load(desk.reader, case_id), desk.catalogue.cases.get(case_id)
        if saved is None:
            continue
        for image in (key for key, review in saved.review.images.items() if review.reviewed):
            if case is None or image not in case.analysed:
                left_out.append(Refusal(f"image {image}", "it is no longer in the work list."))
                continue
            entry = desk.catalogue.entry(image)
            if not entry.digest:
                left_out.append(Refusal(entry.brief.source, "the file cannot be read any more."))
            elif entry.digest != saved.digests[image]:
                left_out.append(Refusal(entry.brief.source, "the file changed after its review."))
            else:
                yield _Finished(case_id, image, entry, saved)


def _patients(desk: Desk, finished: list[_Finished], case_is_patient: bool) -> dict[str, str]:
    """Each case's patient: as the reader typed it, or else a pseudonym of the header's id."""
    patients, unknown = {}, []
    for case, item in {item.case: item for item in finished}.items():
        if typed := item.saved.review.patient:
            patients[case] = typed
        elif names_someone(
            stated := desk.workers.submit(jobs.patient_id, item.entry.path).result()
        ):
            patients[case] = pseudonym(stated)
        elif case_is_patient:
            patients[case] = f"case-{case}"
        else:
            unknown.append(item.entry.brief.source)
    if unknown:
        more = f" and {len(unknown) - 5} more" if len(unknown) > 5 else ""
        raise UsageError(
            f"no header names the patient of {', '.join(unknown[:5])}{more}. Type each one's "
            "patient into its case, or declare that such cases are all of different patients."
        )
    return patients


def _case(item: _Finished, patient: str, reader: str, folder: Path) -> Case:
    image = item.entry.brief
    marks = [m for m in item.saved.review.images[item.image].marks if m.decision == "accepted"]
    shape = image.height or 0, image.width or 0
    # Two marks on one spot are one mass.
    masses = [
        _mass(mark, folder / "masks" / f"{item.image}_{number}.png", shape)
        for number, mark in enumerate({(m.box, m.outline): m for m in marks}.values(), 1)
    ]
    spacing = image.spacing
    return Case(
        image=item.entry.path,
        patient=patient,
        finding="mass" if masses else "none",
        masses=tuple(masses),
        study=image.study,
        side=image.side,
        view=image.view,
        pixel_mm=spacing.row_mm if spacing and spacing.row_mm == spacing.column_mm else None,
        columns={"reader": reader, "assisted": "yes" if item.saved.assisted else "no"},
    )


def _mass(mark: Mark, mask: Path, shape: tuple[int, int]) -> TrueMass:
    columns: dict[str, str] = {"found_by": mark.found_by, "outlined_by": mark.outlined_by}
    if mark.diagnosis:
        columns["diagnosis_source"] = "reader"
    if mark.outline is None:
        return TrueMass(None, mark.box, mark.diagnosis, columns)
    write_mask(mask, draw_outline(mark.outline, shape))
    return TrueMass(mask, None, mark.diagnosis, columns)
