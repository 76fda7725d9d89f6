import json
import shutil

import pytest

from mammolens.analysis.model_folder import SHIPPED, load_model, model_version
from mammolens.errors import UsageError


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "model")


def rewrite(folder, **changes):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | changes))


def test_shipped_model_is_under_30_megabytes():
    assert 1e6 < sum(file.stat().st_size for file in SHIPPED.iterdir()) < 30e6


def test_version_follows_the_settings(copy):
    assert model_version(copy) == model_version(SHIPPED)
    rewrite(copy, threshold=0.123)
    assert model_version(copy) != model_version(SHIPPED)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"format": 2}, "Upgrade"), ({"threshold": 7}, "threshold")]
)
def test_faulty_card_names_the_cause(copy, changes, cause):
    rewrite(copy, **changes)
    with pytest.raises(UsageError, match=cause):
        load_model(copy)


def test_cut_off_network_is_refused(copy):
    network = copy / "detector.onnx"
    network.write_bytes(network.read_bytes()[:100_000])
    with pytest.raises(UsageError, match="damaged"):
        load_model(copy)


def test_other_folder_is_no_model(tmp_path):
    with pytest.raises(UsageError, match="no model folder"):
        load_model(tmp_path)
