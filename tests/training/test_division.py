import pytest

from mammolens.datasets.synthetic import draw_view
from mammolens.errors import MammolensError
from mammolens.imaging.fingerprint import fingerprint
from mammolens.training.division import divide


def manifest_of(folder, rows):
    lines = ["image,patient,split,x0,y0,x1,y1"]
    for number, (patient, split) in enumerate(rows):
        (folder / f"{number}.png").touch()
        lines.append(f"{number}.png,{patient},{split},1,1,9,9")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def patients(division, split):
    return {case.patient for _, case in division.used_for(split)}


@pytest.mark.parametrize(("count", "held"), [(2, 1), (5, 1), (40, 6)])
def test_whole_patients_are_held_out_where_no_row_says_val(tmp_path, count, held):
    rows = [(f"p{number % count}", "") for number in range(2 * count)] + [("kept apart", "test")]
    division = divide([manifest_of(tmp_path, rows)], 0.15)
    train, val = patients(division, "train"), patients(division, "val")
    assert (len(train), len(val)) == (count - held, held)
    assert "kept apart" not in train | val


def test_given_validation_rows_are_the_only_ones(tmp_path):
    rows = [(f"p{number}", "train") for number in range(20)] + [("v", "val")]
    assert patients(divide([manifest_of(tmp_path, rows)], 0.5), "val") == {"v"}


def test_drawn_patient_trains_if_a_copy_of_her_picture_does(tmp_path):
    rows = [(f"p{number % 20}", "") for number in range(40)]
    drawn = divide([manifest_of(tmp_path, rows)], 0.15)
    twin, learnt = (drawn.used_for(split)[0][1] for split in ("val", "train"))
    codes = dict.fromkeys((twin.image, learnt.image), fingerprint(draw_view(0, rows=320).mammogram))
    assert patients(drawn.with_copies_together(codes), "val") == patients(drawn, "val") - {
        twin.patient
    }
    marked = [(name, "val" if name in patients(drawn, "val") else "train") for name, _ in rows]
    given = divide([manifest_of(tmp_path, marked)], 0.15)
    assert given.with_copies_together(codes) == given


def test_a_test_set_is_never_trained_on(tmp_path):
    with pytest.raises(MammolensError, match="no 'train' or 'val' rows"):
        divide([manifest_of(tmp_path, [("a", "test"), ("b", "test")])], 0.15)


def test_missing_image_is_named(tmp_path):
    manifest = manifest_of(tmp_path, [("a", "train"), ("b", "val")])
    (tmp_path / "1.png").unlink()
    with pytest.raises(MammolensError, match=r"1\.png is missing"):
        divide([manifest], 0.15)
