"""A plain install: the wheel holds the model and the pages, and needs none of the extras."""

import json
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.build import build_wheel

PLAIN = """
import sys
sys.path.insert(0, sys.argv.pop(1))
extras = "torch timm onnx onnxruntime scipy sklearn matplotlib highdicom pynetdicom fastapi ray"
sys.modules.update(dict.fromkeys(extras.split()))
import mammolens.cli
assert mammolens.__file__.startswith(sys.path[0])
mammolens.cli.main()
"""


def test_wheel_alone_runs_the_demo_and_names_missing_extras(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(tmp_path / "site")
    metadata = next((tmp_path / "site").glob("*.dist-info/METADATA")).read_text().splitlines()
    assert all("extra ==" in line for line in metadata if line.startswith("Requires-Dist: torch"))

    def run(*arguments):
        command = [sys.executable, "-c", PLAIN, tmp_path / "site", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    demo = run("demo")
    assert demo.returncode == 0, demo.stderr
    lines = next(tmp_path.glob("mammolens-demo*/**/results.jsonl")).read_text().splitlines()
    assert [bool(json.loads(line)["masses"]) for line in lines] == [True] * 4
    train = run("train", "mammolens", "--data", __file__, "-o", "run")
    assert train.returncode == 2
    assert 'pip install ".[train]"' in train.stderr
    packages = shlex.split(train.stderr.rpartition("pip install")[2])
    assert {"scipy", "timm", "torch"} <= {package.partition(">")[0] for package in packages}
    assert not any("mammolens" in package for package in packages)
