import cv2
import numpy as np
import pytest

from mammolens.batch.layout import Layout
from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError
from mammolens.evaluation.selection import select
from mammolens.evaluation.stored_masks import stored_masks


def test_masks_are_scored_pixel_for_pixel(run, manifest, values, tmp_path):
    tested = select(manifest, "test").cases
    sick, (marked, forgotten) = [c for c in tested if c.masses], [c for c in tested if not c.masses]
    (tmp_path / "masks").mkdir()
    files = [
        tmp_path / f"masks/{sick[0].image.stem}.png",
        tmp_path / f"masks/{sick[1].image.stem}_mask.tif",
        tmp_path / f"masks/{sick[2].image.name}.png",
        Layout(tmp_path).mask(str(sick[3].image)),
    ]
    dice = []
    for case, file, level in zip(sick, files, (1, 255, 1, 255), strict=True):
        true = read_mask(case.masses[0].mask)
        hollow = true & ~cv2.erode(true.view(np.uint8), np.ones((9, 9))).view(bool)
        cv2.imwrite(file, hollow * np.uint8(level))
        dice.append(2 * hollow.sum() / (hollow.sum() + true.sum()))
    spots = np.zeros_like(cv2.imread(marked.image, 0))
    spots[5:15, 5:15] = spots[50:60, 50:60] = 255
    cv2.imwrite(tmp_path / f"masks/{marked.image.name}", spots)
    done = run("evaluate", manifest, "--masks", tmp_path / "masks", "-o", tmp_path / "out")
    ours = values(tmp_path / "out")
    assert ours["dice"] == pytest.approx(np.mean(dice), abs=1e-4)
    assert (ours["sensitivity"], ours["marks_per_clear_image"], ours["not_analysed"]) == (1, 2, 1)
    assert done.exit_code == 1
    assert "Masks carry no scores" in done.output
    assert forgotten.image.name in (tmp_path / "out/report.html").read_text()


def test_probability_maps_strangers_and_doubles_are_refused(manifest, tmp_path):
    selection = select(manifest, "test")
    case, ramp = selection.cases[0], np.arange(256, dtype=np.uint8).reshape(16, 16)
    cv2.imwrite(tmp_path / "stranger.png", ramp)
    with pytest.raises(MammolensError, match="no picture in it is named after"):
        stored_masks(tmp_path, selection)
    cv2.imwrite(tmp_path / case.image.name, ramp)
    with pytest.raises(MammolensError, match="map of probabilities"):
        stored_masks(tmp_path, selection).find(case)
    cv2.imwrite(tmp_path / f"{case.image.stem}_pred.png", ramp)
    with pytest.raises(MammolensError, match="a mask of the same image"):
        stored_masks(tmp_path, selection)


def test_a_damaged_mask_is_a_failure_and_no_clear_image(manifest, tmp_path):
    selection = select(manifest, "test")
    (tmp_path / selection.cases[0].image.name).write_bytes(b"")
    assert stored_masks(tmp_path, selection).find(selection.cases[0]).result.status == "error"
