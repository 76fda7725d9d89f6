import csv

import numpy as np
from downloads import Imported, boxes, save, tissue
from PIL import Image

IMAGES = "patient_id,study_id,series,image_filename,image_type_name,image_type_id,age,density\n"
OUTLINES = """patient_id,study_id,lesion_id,image_view,image_filename,lw_x_points,lw_y_points,\
mammography_nodule,mammography_calcification,density,classification
3,4,7,2, p3/img_3_LCC.tif, 10 30 30 10, 20 20 40 40,1,1,NaN, Malign
3,4,8,3, p3/img_3_RO.tif, 10 30 30, 20 20 40,0,1,NaN, Benign
"""


def test_sets_are_imported_with_their_traps(tmp_path):
    views = enumerate(("RCC", "LCC", "RO", "LO"))
    table = IMAGES + "".join(f"3,4,1, p3/img_3_{v}.tif, {v},{n},74, NaN\n" for n, v in views)
    for folder, name in ("BCDR-D01_dataset", "d01"), ("BCDR-DN01", "dn01"):
        save(tmp_path / "in" / folder / f"bcdr_{name}_img.csv", table)
        for view in "RCC", "LCC", "RO", "LO":
            save(tmp_path / "in" / folder / f"p3/img_3_{view}.tif", tissue())
    save(tmp_path / "in/BCDR-D01_dataset/bcdr_d01_outlines.csv", OUTLINES)
    got = Imported("bcdr", tmp_path / "in", tmp_path / "out")
    assert [(c.side, c.view, c.finding, c.diagnosis) for c in got.cases[:3]] == [
        ("L", "CC", "mass", None),
        ("R", "MLO", "none", None),
        ("L", "MLO", "unannotated", "malignant"),
    ]
    assert boxes(got.cases[0]) == [(10, 20, 31, 41)] and "density" not in got.cases[0].columns
    assert [case.finding for case in got.cases[3:]] == ["none"] * 4
    assert {case.patient for case in got.cases} == {"bcdr-3"}
    assert [*got.reasons("left out")] == ["d01_img_3_RCC"]


def test_real_tables_give_a_mask_for_each_nodule(shared_data, tmp_path):
    Image.new("1", (3328, 4084)).save(tmp_path / "blank.png")
    rows = {}
    for table in (shared_data / "samples/bcdr").iterdir():
        save(tmp_path / "in" / table.name, table.read_bytes())
        rows[table.stem] = list(csv.DictReader(table.read_text().splitlines()))
        for row in rows[table.stem]:
            save(
                tmp_path / "in" / row["image_filename"].strip(),
                (tmp_path / "blank.png").read_bytes(),
            )
    got = Imported("bcdr", tmp_path / "in", tmp_path / "out")
    nodules = [row for row in rows["bcdr_d01_outlines"] if row["mammography_nodule"] == "1"]
    assert sum(len(case.masses) for case in got.cases) == len(nodules) > 0
    x, y = (np.array(nodules[0][f"lw_{axis}_points"].split(), int) for axis in "xy")
    case = got[nodules[0]["image_filename"].strip()]
    assert boxes(case) == [(x.min(), y.min(), x.max() + 1, y.max() + 1)]
    assert (case.side, case.view, case.masses[0].diagnosis) == ("L", "CC", "malignant")
