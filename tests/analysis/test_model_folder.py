import json
import os
import shutil
from pathlib import Path

import onnx
import pytest

from mammolens.analysis.model_folder import SHIPPED, load_model, model_version
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.errors import UsageError
from mammolens.imaging.fingerprint import fingerprint, matches
from mammolens.mass import box_iou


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


def test_network_that_names_another_file_as_weights_is_refused(copy, monkeypatch):
    path = copy / "detector.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.bin")
    monkeypatch.chdir(copy)
    with pytest.raises(UsageError, match="refers to other files"):
        load_model(copy)


def test_other_folder_is_no_model(tmp_path):
    with pytest.raises(UsageError, match="no model folder"):
        load_model(tmp_path)


def test_model_folder_of_format_1_opens():
    """Its networks take what is bright for a mass, and give the logits 2 and 1 as ratings."""
    analyser, drawn = load_model(Path(__file__).parents[1] / "stored" / "model-1"), draw_view(1)
    masses = analyser.analyse(drawn.mammogram)
    assert max(box_iou(mass.box, drawn.masses[0].box) for mass in masses) > 0.3
    assert (masses[0].score, masses[0].malignancy) == pytest.approx((0.5, 0.881), abs=0.01)
    assert list(matches([fingerprint(drawn.mammogram)], analyser.card.data[0].fingerprints))


def test_model_runs_on_a_processor_without_bfloat16(cli, tmp_path):
    to_dicom(draw_view(1)).save_as(tmp_path / "scan.dcm")
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    done = cli("predict", tmp_path / "scan.dcm", "-o", tmp_path / "out", env=capped)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "out" / "results.jsonl").read_text())["masses"]
