"""The words of data sets, as a manifest's cells."""

from collections.abc import Iterable

from mammolens.datasets.case import Diagnosis

BIRADS_IS_A_PROXY = "diagnosis is BI-RADS 4 to 6 against 1 to 3: an opinion, not pathology"


def birads_diagnosis(birads: str) -> Diagnosis | None:
    """Category 0 means that the assessment is incomplete."""
    if birads[:1] in ("4", "5", "6"):
        return "malignant"
    return "benign" if birads[:1] in ("1", "2", "3") else None


def ddsm_diagnosis(pathology: str) -> tuple[Diagnosis | None, dict[str, str]]:
    """The diagnosis and its columns. A mass without a callback was never worked up."""
    known: dict[str, tuple[Diagnosis, str]] = {
        "MALIGNANT": ("malignant", "pathology"),
        "BENIGN": ("benign", "pathology"),
        "BENIGN_WITHOUT_CALLBACK": ("benign", "no_callback"),
    }
    diagnosis, source = known.get(pathology.upper(), (None, ""))
    return diagnosis, {"diagnosis_source": source, "pathology": pathology.upper()}


def gravest(diagnoses: Iterable[Diagnosis | None]) -> Diagnosis | None:
    """The diagnosis of an image or a breast, from those of its findings."""
    found = set(diagnoses)
    if "malignant" in found:
        return "malignant"
    return "benign" if found == {"benign"} else None


def other_findings(names: Iterable[str]) -> dict[str, str]:
    """The column that says what else an image shows, so that "none" is not taken for healthy."""
    return {"other_findings": " + ".join(sorted({name.lower() for name in names if name}))}
