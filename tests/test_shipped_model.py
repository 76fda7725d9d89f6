"""The shipped weights and the code round them, by the reference scorer on real images."""

import json
import subprocess
import sys

from mammolens.datasets.manifest import read_manifest


def test_validation_figures_hold(cli, shared_data, tmp_path):
    manifest = shared_data / "cbis-ddsm" / "manifest.csv"
    images = [case.image for case in read_manifest(manifest) if case.split == "val"]
    done = cli("predict", *images, "-o", tmp_path, "--min-score", 0.01, "--write", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    scorer = [sys.executable, shared_data.parent / "tools" / "score.py", manifest, "val"]
    figures = json.loads(subprocess.check_output([*scorer, tmp_path / "results.jsonl"]))
    assert figures["dice"] >= 0.6
    assert figures["sens@0.5"] >= 0.8
    assert figures["mass_auc"] >= 0.85
