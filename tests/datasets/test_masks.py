import numpy as np
import pytest
from downloads import block, save
from PIL import EpsImagePlugin, Image

from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError

A, B = (11, 20, 30, 45), (50, 60, 70, 90)
TRUTH = block(A, B) > 0
NOTHING = block()


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("ones.png", block(A, B, value=1)),
        ("white.png", block(A, B)),
        ("deep.png", block(A, B).astype(np.uint16) * 257),
        ("numbered.png", block(A, value=1) + block(B, value=2)),
        ("greys.png", block(A, value=85) + block(B)),
        ("lossy.jpg", block(A, B)),
        ("colours.png", np.dstack([block(A), NOTHING, block(B)])),
        ("black on clear.png", np.dstack([NOTHING] * 3 + [block(A, B)])),
        ("float.tif", TRUTH.astype(np.float32)),
    ],
)
def test_each_way_of_saving_gives_the_same_mask(tmp_path, name, pixels):
    assert np.array_equal(read_mask(save(tmp_path / name, pixels)), TRUTH)


def test_one_bit_and_palette_pictures(tmp_path):
    Image.fromarray(TRUTH).save(tmp_path / "bit.png")
    palette = Image.fromarray(block(A, B, value=1))
    palette.putpalette([68, 1, 84, 20, 0, 0])
    palette.save(tmp_path / "palette.png")
    assert np.array_equal(read_mask(tmp_path / "bit.png"), TRUTH)
    assert np.array_equal(read_mask(tmp_path / "palette.png"), TRUTH)


def test_missing_and_damaged_masks_are_named(tmp_path):
    with pytest.raises(MammolensError, match=r"gone\.png: this mask is missing"):
        read_mask(tmp_path / "gone.png")
    whole = save(tmp_path / "cut.png", block(A)).read_bytes()
    with pytest.raises(MammolensError, match=r"cut\.png: this mask cannot be read"):
        read_mask(save(tmp_path / "cut.png", whole[:90]))


def test_postscript_under_a_pictures_name_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_: pytest.fail("it was run"))
    Image.fromarray(block(A)).save(tmp_path / "mask.png", "EPS")
    with pytest.raises(MammolensError, match="cannot be read"):
        read_mask(tmp_path / "mask.png")
