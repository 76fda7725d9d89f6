import json

import highdicom
import nibabel
import nrrd
import numpy as np
import pytest
from downloads import SHAPE, Imported, block, boxes, save, tissue
from pydicom.sr.codedict import codes

from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.errors import MammolensError, UsageError

A, B = (10, 20, 30, 44), (40, 60, 70, 90)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "in"


@pytest.fixture
def imported(folder, tmp_path):
    def run(table=None, patient_pattern=r"(P\d+)", **options):
        table = table and save(tmp_path / "table.csv", table)
        options |= {"diagnoses": table, "patient_pattern": patient_pattern}
        return Imported("folder", folder, tmp_path / "out", **options)

    return run


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("P1_L.png", "P1_L_mask.png"),
        ("P1_L.png", "mask_P1_L.png"),
        ("P1_L.png", "P1_L_mask_2.png"),
        ("images/P1_L.tif", "masks/P1_L.png"),
        ("images/P1_L.png", "Ground Truth/p1_l_1.png"),
        ("train_images/P1.png", "train_masks/P1.png"),
        ("images/P1/LCC.png", "labels/P1/LCC.png"),
        ("images/2020/P1.png", "masks/P1.png"),
        ("P1/scan.png", "P1/mask.png"),
    ],
)
def test_mask_finds_its_image_and_no_other(folder, imported, image, mask):
    save(folder / image, tissue()), save(folder / image.replace("P1", "P2"), tissue())
    save(folder / mask, block(A, B, (2, 2, 3, 3), value=1))
    got = imported()
    assert [(case.patient, boxes(case)) for case in got.cases] == [("P1", [A, B])]
    assert "--unmarked-are-clear" in got.reasons("left out")[image.replace("P1", "P2")]
    assert "specks" in got.reasons("repaired")[image]


def test_line_round_a_mass_is_filled(folder, imported):
    save(folder / "P1.png", tissue())
    save(folder / "P1_roi.png", block(A) - block((11, 21, 29, 43)))
    assert np.array_equal(read_mask(imported().cases[0].masses[0].mask), block(A) > 0)


def test_mask_of_a_missing_image_is_not_given_to_a_namesake(folder, imported):
    save(folder / "P1/LCC.png", tissue()), save(folder / "P2/LCC_mask.png", block(A))
    with pytest.raises(MammolensError, match=r"P2/LCC_mask\.png fits no image"):
        imported(unmarked_are_clear=True)


def test_mask_of_an_unknown_format_does_not_leave_its_image_clear(folder, imported):
    save(folder / "P1.png", tissue()), save(folder / "masks/P1.png", block(A))
    save(folder / "P2.png", tissue()), save(folder / "masks/P2.mha", "ObjectType = Image")
    with pytest.raises(MammolensError, match=r"P2\.mha fits no image"):
        imported(unmarked_are_clear=True)


def test_masks_elsewhere_and_clear_images(folder, imported, tmp_path):
    for name in "P1", "P2", "P3":
        save(folder / f"{name}.png", tissue())
    with pytest.raises(MammolensError, match="no mask was found"):
        imported(unmarked_are_clear=True)
    save(tmp_path / "drawn/P1.png", block((5, 10, 15, 22), shape=(60, 40)))
    save(tmp_path / "drawn/P2.png", block())
    got = imported(masks=tmp_path / "drawn", unmarked_are_clear=True)
    assert [(c.finding, boxes(c)) for c in got.cases] == [("mass", [A]), ("none", []), ("none", [])]


def nifti(path, values, *diagonal):
    nibabel.save(nibabel.Nifti1Image(values, np.diag([*diagonal, 1.0, 1.0])), path)


def test_volumes_are_turned_to_rows_and_columns(folder, imported):
    mask = block(A, value=1) + block(B, value=2)
    for number in range(1, 7):
        save(folder / f"P{number}.png", tissue((120, 120) if number == 5 else SHAPE))
    nifti(folder / "P1.nii.gz", mask.T[..., None], -0.1, -0.1)
    nifti(folder / "P2.nii", mask[::-1].T, -0.1, 0.1)
    nifti(folder / "P3_seg.nii.gz", mask.astype(np.float32), 1, 1)
    nrrd.write(str(folder / "P4.seg.nrrd"), mask.T[..., None])
    nrrd.write(str(folder / "P5.nrrd"), block(A, B, shape=(120, 120)).T)
    nrrd.write(str(folder / "P6.nrrd"), np.dstack([mask.T] * 3))
    got = imported()
    assert [boxes(case) for case in got.cases] == [[A, B]] * 5
    assert "one slice" in got.reasons("failed")["P6.png"]


def test_coco_polygons_runs_and_boxes(folder, imported):
    for number in 1, 2:
        save(folder / f"images/P{number}.png", tissue())
    square = [10.5, 20.5, 29.5, 20.5, 29.5, 43.5, 10.5, 43.5]
    runs = [125, 10, 110, 10, 110, 10, 9225]
    marks = [
        {"category_id": 1, "segmentation": [square], "bbox": [0, 0, 1, 1]},
        {"category_id": 2, "segmentation": {"size": SHAPE, "counts": runs}},
        # The same runs: 125 = "m3", 10 = ":", 110 = "^3", three differences of 0, and 9115.
        {"category_id": 2, "segmentation": {"size": SHAPE, "counts": "m3:^3000kl8"}},
        {"category_id": 3, "bbox": [1, 1, 5, 5]},
        {"category_id": 2, "segmentation": [], "bbox": [20, 30, 15, 15], "image_id": 2},
    ]
    coco = {
        "images": [
            {"id": 1, "file_name": "C:\\export\\images\\P1.png"},
            {"id": 2, "file_name": "P2.png", "width": 40, "height": 60},
        ],
        "annotations": [{"image_id": 1, **mark} for mark in marks],
        "categories": [
            {"id": id, "name": name}
            for id, name in enumerate(("Malignant mass", "mass", "benign calcification"), 1)
        ],
    }
    save(folder / "instances.json", json.dumps(coco)), save(folder / "other.json", "[]")
    one, two = imported().cases
    assert (boxes(one), boxes(two)) == ([A, (1, 5, 4, 15), (1, 5, 4, 15)], [B])
    assert [mass.diagnosis for mass in one.masses] == ["malignant", None, None]


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_seg_is_joined_by_uid_and_the_patient_comes_from_the_header(folder, imported, kind):
    folder.mkdir()
    images = [to_dicom(draw_view(7, side=side, view="CC", rows=320)) for side in "LR"]
    for number, image in enumerate(images):
        image.save_as(folder / f"IM{number}")
    shape = images[0].Rows, images[0].Columns
    planes = [block(box, shape=shape, value=1) for box in (A, B, (100, 100, 150, 150))]
    for maker in "an editor", "mammolens":
        highdicom.seg.Segmentation(
            [images[1]],
            np.stack(planes, axis=-1)[None],
            kind,
            [
                highdicom.seg.SegmentDescription(
                    n, name, codes.SCT.Tissue, codes.SCT.Mass, "MANUAL"
                )
                for n, name in enumerate(("Segment_1", "benign mass", "Pectoral muscle"), 1)
            ],
            *(highdicom.UID(), 1, highdicom.UID(), 1, maker, maker, "1", "1"),
        ).save_as(folder / f"{maker}.dcm")
    got = imported("PatientID,side,diagnosis\nSynthetic-7,left,normal", patient_pattern=None)
    left, right = got.cases
    assert (left.finding, right.side, right.view, boxes(right)) == ("none", "R", "CC", [A, B])
    assert [mass.diagnosis for mass in right.masses] == [None, "benign"]
    assert left.patient == right.patient and left.study == right.study
    assert "synthetic" not in (got.job.manifest.read_text() + str(got.log)).lower()


def test_patient_never_comes_silently_from_a_file_name(folder, imported, tmp_path):
    save(folder / "P1.png", tissue()), save(folder / "P1_mask.png", block(A))
    save(folder / "P2.dcm", tissue(), PatientID="Anonymous")
    with pytest.raises(UsageError, match="--patient-pattern"):
        imported(patient_pattern=None)
    with pytest.raises(UsageError, match="no regular expression"):
        imported(patient_pattern="(")
    with pytest.raises(MammolensError, match="finds no patient"):
        imported(patient_pattern="Q")
    assert not (tmp_path / "out").exists()
    assert imported("file,patient,diagnosis\nP1,Z9,", patient_pattern=None).cases[0].patient == "Z9"


def test_table_is_joined_by_patient_side_image_and_mask(folder, imported):
    for name in "001_L", "001_R", "002_L", "002_R", "003_L", "004_L", "005_L":
        save(folder / f"{name}.png", tissue())
    for name, box in {"001_L": A, "003_L_1": A, "003_L_2": B, "004_L": A, "005_L": A}.items():
        save(folder / f"masks/{name}.png", block(box))
    table = """Patient ID;Side;Image;Mask;Diagnosis;Density
        1;;;;Malignant;C
        2;left;;;benign;
        2;R;;;normal;
        ;;003_L.png;003_L_1.png;B;
        ;;003_L.png;masks\\003_L_2.png;M;
        4;;;;normal;
        5;;;;benign;
        5;;;;malignant;
        6;;;;benign;"""
    got = imported(table, r"(\d+)_(?P<side>[LR])")
    assert [
        (c.image.stem, c.finding, c.diagnosis, [m.diagnosis for m in c.masses]) for c in got.cases
    ] == [
        ("001_L", "mass", None, ["malignant"]),
        ("002_L", "unannotated", "benign", []),
        ("002_R", "none", None, []),
        ("003_L", "mass", None, ["benign", "malignant"]),
    ]
    assert got["001_L"].columns["density"] == "C"
    assert [*got.reasons("failed")] == ["004_L.png", "005_L.png"]
    assert {*got.reasons("left out")} == {"001_R.png", "line 10"}


def test_row_for_a_common_file_name_holds_only_for_its_patient(folder, imported):
    save(folder / "P1/LCC.png", tissue()), save(folder / "P2/LCC.png", tissue())
    got = imported("image,patient,diagnosis\nLCC.png,P1,normal")
    assert [case.patient for case in got.cases] == ["P1"]


def test_a_cancer_without_any_mask_leaves_no_image_of_its_patient_clear(folder, imported):
    for name in "P1_L", "P1_R", "P2_L", "P2_R", "P3_L":
        save(folder / f"{name}.png", tissue())
    save(folder / "P1_L_mask.png", block(A))
    got = imported("patient,diagnosis\nP1,malignant\nP2,malignant", unmarked_are_clear=True)
    findings = {case.image.stem: case.finding for case in got.cases}
    assert findings == {"P1_L": "mass", "P1_R": "none", "P3_L": "none"}
    assert {*got.reasons("left out")} == {"P2_L.png", "P2_R.png"}


def test_one_mass_in_two_files_does_not_become_two(folder, imported):
    for name, second in ("P1", B), ("P2", (11, 21, 31, 44)):
        save(folder / f"{name}.png", tissue())
        save(folder / f"{name}_mask_1.png", block(A))
        save(folder / f"{name}_mask_2.png", block(second))
    got = imported()
    assert [boxes(case) for case in got.cases] == [[A, B]]
    assert "P2_mask_2.png mark the same mass" in got.reasons("failed")["P2.png"]


def test_a_study_from_the_table_does_not_carry_the_headers_patient_id(folder, imported):
    save(folder / "a.dcm", tissue((320, 256)), PatientID="Secret77", StudyInstanceUID="")
    got = imported("image,study,diagnosis\na.dcm,first,normal", patient_pattern=None)
    assert got.cases[0].study == "first"
