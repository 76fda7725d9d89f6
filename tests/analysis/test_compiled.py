import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from mammolens.analysis import compiled
from mammolens.analysis.runtime import Runtime, _openvino

STORED = Path(__file__).parents[1] / "stored" / "model-1"
IMAGES = np.random.default_rng(0).random((3, 1, 128, 128), np.float32)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "mammolens" / "compiled"


def maps(stage="detector", **runtime):
    return Runtime(**runtime).load((STORED / f"{stage}.onnx").read_bytes())(IMAGES)[0]


def test_second_load_compiles_nothing_and_gives_the_same(folder, monkeypatch):
    expected = maps(threads=1)
    assert not folder.exists()
    maps(threads=2, cached=True)
    monkeypatch.setattr(_openvino().Core, "compile_model", lambda *_: pytest.fail("it compiled"))
    assert np.array_equal(maps(threads=1, cached=True), expected)


@pytest.mark.parametrize("damage", ["cut", "a bit", "another network's", "no network"])
def test_damaged_entry_is_made_anew(folder, damage):
    expected = maps(cached=True)
    (entry,) = folder.iterdir()
    maps("examiner", cached=True)
    (other,) = set(folder.iterdir()) - {entry}
    whole = entry.read_bytes()
    if damage == "cut":
        entry.write_bytes(whole[:-10])
    elif damage == "a bit":
        entry.write_bytes(whole[:200] + bytes([whole[200] ^ 64]) + whole[201:])
    elif damage == "another network's":
        shutil.copy(other, entry)
    else:
        compiled.keep(entry.name, b"what OpenVINO cannot import" * 20)
    assert np.array_equal(maps(cached=True), expected)
    assert len(compiled.recall(entry.name)) > len(whole) / 2


def test_another_openvino_has_entries_of_its_own(folder, monkeypatch):
    maps(cached=True)
    monkeypatch.setattr(_openvino(), "__version__", "2099.1")
    maps(cached=True)
    assert len(list(folder.iterdir())) == 2


def test_cache_that_cannot_be_written_is_done_without(folder):
    folder.parent.write_text("a file in the folder's place")
    assert np.array_equal(maps(cached=True), maps())


def test_entries_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(compiled, "MOST_BYTES", 2500)
    for age, name in enumerate(("used", "idle"), 1):
        compiled.keep(name, bytes(1000))
        os.utime(folder / name, (age, age))
    assert compiled.recall("used") == bytes(1000)
    compiled.keep("new", bytes(1000))
    compiled.keep("too large", bytes(2000))
    assert sorted(path.name for path in folder.iterdir()) == ["new", "used"]
