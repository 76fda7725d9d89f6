import plistlib
import shutil

import cv2
import numpy as np
import pytest
from downloads import Imported, boxes, dice, save, tissue

from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError
from mammolens.imaging.geometry import mask_box

SQUARE = (10, 20), (30, 20), (30, 40), (10, 40)


def xml(*rois):
    rois = [{"Name": name, "Point_px": [f"({x}, {y})" for x, y in points]} for name, points in rois]
    return plistlib.dumps({"Images": [{"ROIs": rois}]})


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "INbreast Release 1.0"
    table = "Patient ID;Patient age;Laterality;View;Acquisition date;File Name;ACR;Bi-Rads\r\n"
    for number, birads in enumerate(("4c", "2", "1", "5", "3", "1"), 101):
        date = 201001 + (number - 101) % 5
        table += f"removed;removed;L;MLO;{date};{number};   ;{birads}\r\n"
        save(folder / f"AllDICOMs/{number}_6c61_MG_L_ML_ANON.dcm", tissue())
    save(folder / "INbreast.csv", table)
    over_edge = (60, 5), (85, 10), (60, 15)
    save(folder / "AllXML/101.xml", xml(("Mass ", SQUARE), ("mass", over_edge), ("", [(1, 1)])))
    save(folder / "AllXML/102.xml", xml(("Espiculated Region", SQUARE), ("Cluster", [])))
    save(folder / "AllXML/105.xml", xml(("Mass", SQUARE))[:-40])
    save(folder / "PectoralMuscle/104.xml", xml(("Muscle", SQUARE)))
    return folder


def test_release_is_imported_with_its_traps(release, tmp_path):
    got = Imported("inbreast", release, tmp_path / "out")
    case = got["101_"]
    assert (case.patient, case.side, case.view, case.pixel_mm) == ("6c61", "L", "MLO", 0.07)
    assert boxes(case) == [(10, 20, 31, 41), (60, 5, 80, 16)]
    assert (case.masses[0].diagnosis, case.columns["diagnosis_source"]) == ("malignant", "birads")
    assert "clipped" in got.reasons("repaired")["101"]
    assert got["102_"].columns["other_findings"] == "calcification + spiculated region"
    assert [case.finding for case in got.cases[:4]] == ["mass", "none", "none", "unannotated"]
    assert (got["106_"].finding, got["106_"].diagnosis) == ("unannotated", "malignant")
    assert "105.xml" in got.reasons("failed")["105"]


def test_copy_without_outlines_is_refused(release, tmp_path):
    shutil.rmtree(release / "AllXML")
    with pytest.raises(MammolensError, match="no AllXML"):
        Imported("inbreast", release, tmp_path / "out")


def test_real_outlines_match_the_reduced_set(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "samples/inbreast", tmp_path / "in")
    folder.chmod(0o755)
    reduced = {c.image.stem: c for c in read_manifest(shared_data / "inbreast/manifest.csv")}
    for name in "20586908", "20586960", "20587054":
        case = reduced[name]
        shape = (4084, 3328) if case.pixel_mm > 0.17 else (3328, 2560)
        file = f"{name}_{case.patient}_MG_{case.side}_{case.view[:2]}_ANON.dcm"
        save(folder / "AllDICOMs" / file, np.zeros(shape, np.uint8))
    got = Imported("inbreast", folder, tmp_path / "out")
    assert (len(got.cases), len(got.reasons("left out"))) == (3, 407)
    for case in got.cases:
        known = reduced[case.image.name[:8]]
        assert (case.finding, case.view) == (known.finding, known.view)
        from_left = (
            sorted(c.masses, key=lambda m: mask_box(read_mask(m.mask))) for c in (case, known)
        )
        for ours, theirs in zip(*from_left, strict=True):
            truth = read_mask(theirs.mask)
            small = cv2.resize(cv2.imread(str(ours.mask), 0), truth.shape[::-1], interpolation=3)
            assert dice(small > 127, truth) > 0.98
            assert ours.diagnosis == theirs.diagnosis
