"""The user's table of diagnoses, joined to images by mask, image, breast or patient."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mammolens.datasets.case import Case, Diagnosis, TrueMass
from mammolens.datasets.importers.folder.names import endings, stem
from mammolens.datasets.importers.job import ImportJob
from mammolens.datasets.importers.labels import gravest
from mammolens.datasets.manifest import COLUMNS, DIAGNOSES, SIDES, SPLITS, common_columns
from mammolens.datasets.splits import patient_key
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError

_ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "image_id", "image_name"), "image"),
    **dict.fromkeys(("patient_id", "patientid"), "patient"),
    "laterality": "side",
}
_WORDS: dict[str, str | None] = {
    "benign": "benign",
    "b": "benign",
    "malignant": "malignant",
    "m": "malignant",
    "normal": "normal",
    "none": "normal",
    "unknown": None,
}


class Diagnoses:
    """Rows that name an image go before those that name only a patient, or her side."""

    def __init__(self, path: Path | None, images: Iterable[str]) -> None:
        self._namesakes = Counter(ending for name in images for ending in endings(name))
        self._by_image: dict[str, list[Row]] = {}
        self._by_patient: dict[str, list[Row]] = {}
        self._rows: list[Row] = []
        self._used: set[int] = set()
        self._may_hide_cancer: dict[Path, str] = {}
        for row in read_table(path, ("diagnosis",)) if path else ():
            row = replace(row, cells={_ALIASES.get(k, k): cell for k, cell in row.cells.items()})
            # A misspelt word stops the import now, and not image by image.
            for column, words in (("diagnosis", _WORDS), ("side", SIDES), ("split", SPLITS)):
                row.choice(column, words)
            if names := endings(row["image"]):
                self._by_image.setdefault(names[0], []).append(row)
            elif row["patient"]:
                self._by_patient.setdefault(_plain_id(row["patient"]), []).append(row)
            else:
                raise row.fault("it names no image and no patient. Add one of these columns.")
            self._rows.append(row)

    @property
    def names_patients(self) -> bool:
        return any(row["image"] and row["patient"] for row in self._rows)

    def patient_of(self, name: str) -> str:
        """The patient that the image's rows name, if they agree on one."""
        patients = {row["patient"] for row in self._of_image(name, None) if row["patient"]}
        return patients.pop() if len(patients) == 1 else ""

    def join(
        self, job: ImportJob, name: str, case: Case, marks: Sequence[tuple[str, TrueMass]]
    ) -> Case:
        """The case with its masses, each given with its file's name, and all that the table adds.

        It stays a "mass" without masses where the table says nothing of the image or its breast.
        """
        rows = self._of_image(name, _plain_id(case.patient)) or self._of_patient(case)
        self._used.update(row.line for row in rows)
        if rows:
            shared = replace(rows[0], cells=common_columns([row.cells for row in rows]))
            case = replace(
                case,
                study=case.study or shared["study"] or None,
                split=shared.choice("split", SPLITS),
                side=case.side or shared.choice("side", SIDES),
                view=case.view or shared["view"].upper() or None,
                pixel_mm=shared.number("pixel_mm"),
                columns=_further(shared),
            )
        if marks:
            if self._rows and not rows:
                job.log("noted", "the table has no row for it", name)
            return replace(case, masses=tuple(_diagnosed(*mark, rows) for mark in marks))
        # A patient's cancer says nothing about her other breast, but "normal" holds for both.
        own = {_word(row) for row in rows if row["image"] or row["side"] or _word(row) == "normal"}
        if own == {"normal"} and all(_word(row) == "normal" for row in rows):
            return replace(case, finding="none")
        if diagnosis := gravest(DIAGNOSES[word] for word in own if word in DIAGNOSES):
            return replace(case, finding="unannotated", diagnosis=diagnosis)
        if any(_word(row) == "malignant" for row in rows):
            self._may_hide_cancer[case.image] = name
        return case

    def without_unplaced_cancers(self, job: ImportJob, cases: Sequence[Case]) -> list[Case]:
        """No unmarked image of a patient is clear while her cancer is on none of the others."""
        placed = {patient_key(case) for case in cases if case.finding != "none"}
        kept = []
        for case in cases:
            if (name := self._may_hide_cancer.get(case.image)) and patient_key(case) not in placed:
                reason = "the table says that its patient has a cancer, but no mask says where"
                job.log("left out", reason, name)
            else:
                kept.append(case)
        return kept

    def report(self, job: ImportJob) -> None:
        for row in self._rows:
            if row.line not in self._used:
                job.log(
                    "left out", f"a row of {row.path.name} that fits no image", f"line {row.line}"
                )
        if copied := dict.fromkeys(column for row in self._rows for column in _further(row)):
            job.log("noted", f"these columns of the table were copied: {', '.join(copied)}")

    def _of_image(self, name: str, patient: str | None) -> list[Row]:
        """Where each patient's folder has an LCC.png, a row for one must name the patient too."""
        for ending in endings(name):
            rows = self._by_image.get(ending, [])
            if self._namesakes[ending] > 1:
                rows = [row for row in rows if _plain_id(row["patient"]) == patient]
            if rows:
                return rows
        return []

    def _of_patient(self, case: Case) -> list[Row]:
        rows = self._by_patient.get(_plain_id(case.patient), [])
        if case.side is None and any(row["side"] for row in rows):
            raise MammolensError(
                "the table goes by side, and its side is unknown. Add (?P<side>[LR]) to the pattern"
            )
        return [
            row
            for row in rows
            if row.choice("side", SIDES) in (None, case.side)
            and row["view"].upper() in ("", case.view)
        ]


def _diagnosed(file_name: str, mass: TrueMass, rows: list[Row]) -> TrueMass:
    named = [row for row in rows if endings(row["mask"])[-1:] == [stem(file_name)]]
    rows = named or [row for row in rows if not row["mask"]]
    words = {_word(row) for row in rows} - {None}
    if "normal" in words and len(words) == 1:
        raise MammolensError("it has a mask, but the table calls it normal")
    stated: set[Diagnosis | None] = {DIAGNOSES[word] for word in words if word in DIAGNOSES}
    # A label on the mass itself says more than a row for the whole image or patient.
    if mass.diagnosis and mass.diagnosis not in stated and stated and (named or "benign" in stated):
        raise MammolensError("the table's diagnosis contradicts the label of its mass")
    if not mass.diagnosis and len(stated) > 1:
        raise MammolensError(
            "the table calls it both benign and malignant. Add a column side, image or mask"
        )
    columns = common_columns([_further(row) for row in rows]) if rows else {}
    diagnosis = mass.diagnosis or next(iter(stated), None)
    return replace(mass, diagnosis=diagnosis, columns={**mass.columns, **columns})


def _word(row: Row) -> str | None:
    return row.choice("diagnosis", _WORDS)


def _further(row: Row) -> dict[str, str]:
    return {name: cell for name, cell in row.cells.items() if name not in COLUMNS}


def _plain_id(patient: str) -> str:
    """A spreadsheet drops the zeros in front of a number."""
    return (patient.lstrip("0") or "0") if patient.isdigit() else patient.casefold()
