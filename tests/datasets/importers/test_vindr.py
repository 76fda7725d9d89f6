from downloads import Imported, boxes, save, save_table, tissue

HEADER = [
    "study_id",
    "series_id",
    "image_id",
    "laterality",
    "view_position",
    "height",
    "width",
    "breast_birads",
    "breast_density",
    "finding_categories",
    "finding_birads",
    "xmin",
    "ymin",
    "xmax",
    "ymax",
    "split",
]


def row(image, birads, categories, box=("",) * 4, split="training", height=120):
    facts = ["s" + image, "x", image, "L", "CC", height, 80, f"BI-RADS {birads}", "DENSITY C"]
    return [*facts, categories, f"BI-RADS {birads}" if box[0] else "", *box, split]


def test_findings_are_imported_with_their_traps(tmp_path):
    rows = [
        row("a", 4, "['Suspicious Calcification', 'Mass']", (-2.5, 10.25, 30, 130)),
        row("a", 4, "['Focal Asymmetry']", (1, 1, 9, 9)),
        row("b", 3, "['Mass']", (5, 6, 20, 30), "test"),
        row("c", 2, "['No Finding']"),
        row("d", 5, "['No Finding']"),
        row("e", 4, "['Mass']", (5, 6, 20, 30), height=3518),
        row("f", 4, "['Mass'"),
    ]
    save_table(tmp_path / "in/finding_annotations.csv", [HEADER, *rows])
    for image in "abcdef":
        save(tmp_path / f"in/images/s{image}/{image}.dicom", tissue())
    got = Imported("vindr", tmp_path / "in", tmp_path / "out")
    a, b, c, d = got.cases
    assert (a.patient, a.split, a.columns["density"]) == ("sa", "train", "C")
    assert (boxes(a), a.masses[0].diagnosis) == ([(0, 10.25, 30, 120)], "malignant")
    assert (b.split, b.masses[0].diagnosis) == ("test", "benign")
    assert (c.finding, d.finding, d.diagnosis) == ("none", "unannotated", "malignant")
    assert ([*got.reasons("repaired")], sorted(got.reasons("failed"))) == (["a"], ["e", "f"])


def test_view_with_another_finding_is_not_clear_beside_a_mass(tmp_path):
    rows = [row("a", 4, "['Mass']", (5, 6, 20, 30)), row("b", 4, "['Asymmetry']", (1, 1, 9, 9))]
    save_table(tmp_path / "in/finding_annotations.csv", [HEADER, *(["s", *r[1:]] for r in rows)])
    for image in "ab":
        save(tmp_path / f"in/images/s/{image}.dicom", tissue())
    _, view = Imported("vindr", tmp_path / "in", tmp_path / "out").cases
    assert (view.finding, view.diagnosis) == ("unannotated", "malignant")
    assert view.columns["diagnosis_source"] == "birads"
