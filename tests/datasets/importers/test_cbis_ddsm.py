import csv
import shutil

import numpy as np
import pytest
from downloads import Imported, block, boxes, save, save_table, tissue

from mammolens.datasets.importers import cbis_ddsm
from mammolens.errors import MammolensError

HEADER = [
    "patient_id",
    "breast_density",
    "left or right breast",
    "image view",
    "abnormality id",
    "abnormality type",
    "mass shape",
    "mass margins",
    "assessment",
    "pathology",
    "subtlety",
    "image file path",
    "cropped image file path",
    "ROI mask file path",
]
A, B = (10, 20, 30, 44), (40, 60, 70, 90)
UID = "1.3.6.1.4.1.9590.100."
LAYOUTS = {
    "new": "manifest-1/CBIS-DDSM/{top}/10-04-2016-DDSM-09887/1.000000-images-{series}/1-{n}.dcm",
    "old": "DOI/{top}/" + UID + "9/" + UID + "{series}/00000{n}.dcm",
    "by series": UID + "{series}/1-{n}.dcm",
    "flat": "files/{series}{n}.dcm",
    "kaggle": "jpeg/" + UID + "{series}/{n}-123.jpg",
}


def download(folder, layout):
    rows = {"Training": [], "Test": []}

    def put(top, series, *pictures):
        for n, pixels in enumerate(pictures, 1):
            path = folder / layout.format(top=top, series=series, n=n)
            save(path, pixels, SeriesInstanceUID=f"{UID}{series}")
        return f"{top}/{UID}9/{UID}{series}/000000.dcm"

    def lesion(part, patient, number, pathology, mask, apart=False, present=True):
        top, series = f"Mass-{part}_P_0000{patient}_LEFT_CC", 100 * patient + 10 * number
        image = put(top, patient, *[tissue()] * present)
        crop, masks = tissue((70, 60)), [] if mask is None else [mask]
        cells = [put(f"{top}_{number}", series, crop, *([] if apart else masks))] * 2
        if apart:
            cells[0] = put(f"{top}_{number}", series + 1, *masks)
        facts = [
            f"P_0000{patient}",
            3,
            "LEFT",
            "CC",
            number,
            "mass",
            "OVAL",
            "N/A",
            4,
            pathology,
            2,
        ]
        rows[part].append([*facts, image, cells[0], cells[1] + "\n"])

    lesion("Training", 1, 1, "MALIGNANT", block(A))
    lesion("Training", 1, 2, "BENIGN_WITHOUT_CALLBACK", block(B), apart=True)
    lesion("Test", 2, 1, "BENIGN", block((6, 15, 24, 33), shape=(90, 60)))
    lesion("Test", 3, 1, "BENIGN", block(A, shape=(120, 70)))
    lesion("Test", 4, 1, "BENIGN", block(A))
    lesion("Test", 4, 2, "MALIGNANT", None)
    lesion("Test", 5, 1, "BENIGN", block(A), present=False)
    put("Calc-Test_P_00001_LEFT_CC", 6, tissue())
    for part, name in ("Training", "train"), ("Test", "test"):
        save_table(folder / f"csv/mass_case_description_{name}_set.csv", [HEADER, *rows[part]])
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_masses(tmp_path, layout):
    got = Imported("cbis-ddsm", download(tmp_path / "in", LAYOUTS[layout]), tmp_path / "out")
    two, resized = got.cases
    assert (two.patient, two.split, two.side, boxes(two)) == ("P_00001", "train", "L", [A, B])
    assert [(m.diagnosis, m.columns["diagnosis_source"]) for m in two.masses] == [
        ("malignant", "pathology"),
        ("benign", "no_callback"),
    ]
    assert two.columns["shape"] == "OVAL" and "margins" not in two.columns
    assert two.image.is_relative_to(tmp_path / "in")
    assert (resized.split, boxes(resized)) == ("test", [(8, 20, 32, 44)])
    assert [*got.reasons("repaired")] == ["Mass-Test_P_00002_LEFT_CC"]
    failed = got.reasons("failed")
    assert "other proportions" in failed["Mass-Test_P_00003_LEFT_CC"]
    assert "not in the download" in failed["Mass-Test_P_00004_LEFT_CC"]
    assert "Mass-Test_P_00005_LEFT_CC" in got.reasons("left out")
    assert len(list((tmp_path / "out/masks").iterdir())) == 3


def test_tables_may_lie_beside_the_download_and_are_asked_for_if_not(tmp_path):
    folder = download(tmp_path / "in", LAYOUTS["new"])
    with pytest.raises(MammolensError, match="separate download"):
        Imported("cbis-ddsm", folder / "manifest-1", tmp_path / "out")
    for table in (folder / "csv").iterdir():
        shutil.move(table, folder)
    got = Imported("cbis-ddsm", folder / "manifest-1", tmp_path / "out")
    assert "calcification" in got.reasons("left out")["Calc-Test_P_00001_LEFT_CC"]


def test_official_tables_give_the_published_counts(shared_data, tmp_path):
    image, mask = tmp_path / "image.jpg", tmp_path / "mask.jpg"
    save(image, tissue((8, 8))), save(mask, block((2, 2, 6, 6), shape=(8, 8)))
    for table in (shared_data / "samples/cbis-ddsm").glob("*.csv"):
        save(tmp_path / "in/csv" / table.name, table.read_bytes())
    for table in (tmp_path / "in/csv").glob("mass*"):
        for row in csv.DictReader(table.read_text().splitlines(keepends=True)):
            for column, file in ("image file path", image), ("ROI mask file path", mask):
                save(tmp_path / "in/jpeg" / row[column].split("/")[2] / "1.jpg", file.read_bytes())
    cases = Imported("cbis-ddsm", tmp_path / "in", tmp_path / "out").cases
    for split, counts in {"train": (1318, 1231, 691, 637), "test": (378, 361, 201, 147)}.items():
        own = [case for case in cases if case.split == split]
        diagnoses = np.array([mass.diagnosis for case in own for mass in case.masses])
        patients = {case.patient for case in own}
        assert (len(diagnoses), len(own), len(patients), sum(diagnoses == "malignant")) == counts


def test_real_cut_out_is_found_by_folder_and_by_header(shared_data, tmp_path):
    (file,) = (shared_data / "samples/cbis-ddsm").rglob("*.dcm")
    assert cbis_ddsm._index([file]) == {"Mass-Training_P_00694_RIGHT_MLO_1": [file]}
    (series,) = cbis_ddsm._index([save(tmp_path / "x.dcm", file.read_bytes())])
    table = shared_data / "samples/cbis-ddsm/mass_case_description_train_set.csv"
    assert f"/{series}/" in table.read_text()
