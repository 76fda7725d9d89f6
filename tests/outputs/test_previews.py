import cv2
import numpy as np
import pytest
from browsing import analysed, square

from mammolens.datasets.synthetic import draw_view
from mammolens.errors import InputError
from mammolens.outputs.previews import PreviewStore, make_preview, open_preview


@pytest.mark.parametrize("side", ["L", "R"])
def test_preview_is_reduced_and_places_the_breast(side):
    placement, jpeg = open_preview(make_preview(draw_view(side=side, rows=2000).mammogram))
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0).shape == (1600, 1200)
    assert placement.faces_right == (side == "L")
    x0, _, x1, _ = placement.breast
    assert (x0 < 0.02, x1 > 0.98) == (side == "L", side == "R")


def test_store_keeps_the_most_suspicious_across_a_restart(tmp_path):
    scores = 0.7, 0.9, 0.6, 0.8, 0.5
    results = [analysed(f"{score}.png", square(0, 0, score, 0.9)) for score in scores]
    for some in results[:3], results[3:]:
        store = PreviewStore(tmp_path, capacity=2)
        for result in some:
            store.add(result, result.source.encode())
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["0.8.png", "0.9.png"]
    assert store.get(results[1]) == b"0.9.png"


def test_missing_preview_is_made_again_unless_the_file_is_another(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), draw_view(rows=400).eight_bit)
    store = PreviewStore(tmp_path / "none")
    assert open_preview(store.get(analysed(tmp_path / "a.png")))[1].startswith(b"\xff\xd8")
    with pytest.raises(InputError, match="has changed"):
        store.get(analysed(tmp_path / "a.png", size=(600, 800)))
