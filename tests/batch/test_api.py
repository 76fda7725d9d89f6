import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import mammolens
from mammolens.batch import api
from mammolens.datasets.synthetic import draw_view, to_dicom, write_study
from mammolens.header import Window
from mammolens.mass import box_iou


@pytest.fixture(scope="module")
def view():
    return draw_view()


def test_path_bytes_dataset_and_array_find_the_drawn_mass(view, tmp_path, monkeypatch):
    dataset, path = to_dicom(view), tmp_path / "scan.dcm"
    dataset.save_as(path)
    result = mammolens.predict(path)
    assert result.source == str(path)
    assert result.window == Window("LINEAR", dataset.WindowCenter, dataset.WindowWidth)
    assert max(box_iou(mass.box, view.masses[0].box) for mass in result.masses) > 0.4
    monkeypatch.setattr(api, "load_model", lambda *_: pytest.fail("the model was loaded again"))
    for image in (str(path), path.read_bytes(), dataset):
        assert mammolens.predict(image).masses == result.masses
    bare = mammolens.predict(view.pixels).masses[0]
    assert box_iou(bare.box, result.masses[0].box) > 0.8
    assert bare.long_axis_mm is None
    assert mammolens.predict(view.pixels, pixel_mm=0.1).masses[0].long_axis_mm > 0


def test_what_cannot_be_analysed_raises(analyser):
    with pytest.raises(mammolens.InputError, match=r"^missing\.dcm: "):
        mammolens.predict("missing.dcm", model=analyser)
    with pytest.raises(mammolens.UnsupportedError):
        mammolens.predict(np.zeros((800, 600), np.uint8), model=analyser)


def test_examining_a_region_outlines_its_mass(view):
    mass = mammolens.examine(view.pixels, view.masses[0].box)
    assert box_iou(mass.box, view.masses[0].box) > 0.4


def test_importing_the_package_loads_nothing_heavy():
    code = "import mammolens.cli, sys; print(*{'numpy', 'pydantic', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
    assert all(getattr(mammolens, name) for name in mammolens.__all__)
    assert mammolens.__version__ == version("mammolens")


def test_the_guide_runs(view, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    to_dicom(view).save_as("scan.dcm")
    write_study(Path("scans"), rows=400)
    Path("scans/broken.dcm").touch()
    names = {}
    for example in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(example, names)
    assert names["failed"] == ["scans/broken.dcm"]
    assert (names["tally"].tried, names["tally"].failed) == (5, 1)
