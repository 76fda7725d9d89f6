"""The view and its modifiers, by their codes in SNOMED CT and in the older schemes."""

from pydicom import Dataset

from mammolens.imaging.dicom.elements import item, term, values

SPECIMEN = "SPECIMEN"

_VIEWS = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "XCCL": ("399192008", "R-1024A", "Y-X1770"),
    "XCCM": ("399101009", "R-1024B", "Y-X1771"),
    "FB": ("399196006", "R-10244"),
    "SIO": ("399188001", "R-102D0"),
    "ISO": ("441555000", "R-40AAA"),
    SPECIMEN: ("127457009", "G-8310"),
}
_MODIFIERS = {
    "magnification": ("399163009", "R-102D6"),
    "spot compression": ("399055006", "R-102D7"),
    "implant displaced": ("399209000", "R-102D5"),
    "cleavage": ("399161006", "R-102D2"),
    "axillary tail": ("399011000", "R-102D1"),
    "tangential": ("399110001", "R-102C2"),
    "rolled": ("399197002", "R-102D3", "399226006", "R-102D4"),
}


def read_view(dataset: Dataset) -> str | None:
    code = term(item(dataset, "ViewCodeSequence"), "CodeValue")
    coded = [name for name, codes in _VIEWS.items() if code in codes]
    position = term(dataset, "ViewPosition")
    without_side = position[1:].strip() if position.startswith(("L", "R")) else ""
    # CBIS-DDSM writes the view in place of the orientation.
    names = *coded, position, without_side, term(dataset, "PatientOrientation")
    return next((name for name in names if name in _VIEWS), None)


def read_modifiers(dataset: Dataset) -> list[str]:
    items = values(item(dataset, "ViewCodeSequence"), "ViewModifierCodeSequence")
    present = {term(modifier, "CodeValue") for modifier in items}
    return [name for name, codes in _MODIFIERS.items() if present.intersection(codes)]
