import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from downloads import block, save, tissue
from typer.testing import CliRunner

from mammolens.cli.data import command
from mammolens.datasets.case import TrueMass
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.synthetic import write_data_set
from mammolens.errors import UsageError


def run(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("drawn"), patients=6, rows=320).parent


@pytest.fixture
def manifest(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "set") / "manifest.csv"


def with_copy(case, patient, split):
    mirrored = cv2.resize(cv2.imread(str(case.image), 0)[:, ::-1], None, fx=1.5, fy=1.5)
    image = save(case.image.with_name("copy.jpg"), mirrored)
    return replace(case, image=image, patient=patient, split=split, finding="none", masses=())


def test_clean_set_passes_and_its_masses_are_on_the_sheet(manifest):
    result = run("check", manifest)
    assert (result.exit_code, "No problem" in result.stdout) == (0, True)
    sheet = cv2.imread(str(manifest.with_name("contact-sheet.png")))[30:]
    for blue_green_red in (0, 150, 255), (255, 190, 70):
        assert (sheet == blue_green_red).all(axis=2).sum() > 100


def test_check_names_every_fault_and_keeps_an_earlier_sheet(manifest):
    cases = read_manifest(manifest)
    shape = cv2.imread(str(cases[0].image), 0).shape
    cases[1] = replace(cases[1], split="test")
    save(cases[0].masses[0].mask, block(shape=shape))
    save(cases[2].masses[0].mask, block((5, 5, 20, 20)))
    cases[3].masses[0].mask.unlink()
    cases[4].image.unlink()
    save(cases[6].masses[0].mask, ~block((5, 5, 20, 20), shape=shape))
    cases[7] = replace(cases[7], masses=(TrueMass(box=(900, 900, 950, 950)),))
    write_manifest(manifest, [*cases, with_copy(cases[5], "other", "train")])
    earlier = save(manifest.with_name("contact-sheet.png"), "earlier")
    result = run("check", manifest)
    assert (result.exit_code, earlier.read_text()) == (1, "earlier")
    assert "8 problems" in result.stdout and "contact-sheet-2.png" in result.stdout
    for name, fault in [
        (cases[0].patient, "is in train"),
        (cases[0].image.name, "is empty"),
        (cases[2].image.name, "wrong size"),
        (cases[3].image.name, "mask is missing"),
        (cases[4].image.name, "image is missing"),
        (cases[6].image.name, "background must be 0"),
        (cases[7].image.name, "lies outside"),
        (cases[5].image.name, "copy.jpg"),
    ]:
        assert any(name in line and fault in line for line in result.stdout.splitlines()), fault


def test_split_keeps_test_rows_and_takes_their_copies_along(manifest):
    cases = read_manifest(manifest)
    tested = [case for case in cases if case.split == "test"]
    write_manifest(manifest, [*cases, with_copy(tested[0], "other", "train")])
    before = manifest.read_bytes()
    result = run("split", manifest, "--folds", 2)
    after = read_manifest(manifest.with_name("manifest-split.csv"))
    assert manifest.read_bytes() == before
    assert [case for case in after if case.split == "test"] == [*tested, after[-1]]
    assert after[-1].patient == "other" and "Moved to test" in result.stdout
    assert {case.columns["fold"] for case in after if case.split != "test"} == {"1", "2"}
    with pytest.raises(UsageError, match="exists already"):
        run("split", manifest)


def test_a_new_test_split_is_drawn_only_on_request(manifest):
    with pytest.raises(UsageError, match="--redraw-test"):
        run("split", manifest, "--test", 0.5)
    run("split", manifest, "--test", 0.5, "--redraw-test", "-o", manifest.with_name("new.csv"))
    assert [case.split for case in read_manifest(manifest.with_name("new.csv"))].count("test") == 6


def test_import_says_what_it_did_and_exits_1_on_a_fault(cli, tmp_path):
    save(tmp_path / "in/Info.txt", "mdb001 G CIRC B 535 425 9\nmdb002 G NORM\nmdb003 D NORM\n")
    save(tmp_path / "in/mdb001.pgm", np.zeros((64, 64), np.uint8))
    save(tmp_path / "in/mdb002.pgm", "")
    result = cli("data", "import", "mias", tmp_path / "in", "-o", tmp_path / "out")
    assert result.returncode == 1
    for words in "1 mass (1 benign)", "mdb002: this file is empty", "mdb003: the annotations name":
        assert words in result.stdout


def test_import_overwrites_nothing(tmp_path):
    save(tmp_path / "in/p1.png", tissue())
    save(tmp_path / "in/masks/p1.png", block((5, 5, 20, 20)))
    with pytest.raises(UsageError, match="masks: it exists already"):
        run("import", "folder", tmp_path / "in", "-o", tmp_path / "in", "--patient-pattern", "p.")
    assert (tmp_path / "in/masks/p1.png").exists()
    with pytest.raises(UsageError, match="cbis-ddsm, inbreast"):
        run("import", "cbis", tmp_path / "in", "-o", tmp_path / "out")


def test_nothing_is_written_to_a_read_only_folder(manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(manifest.parent.iterdir())
    manifest.parent.chmod(0o555)
    codes = [run(name, manifest).exit_code for name in ("check", "split")]
    manifest.parent.chmod(0o755)
    assert (codes, set(manifest.parent.iterdir())) == ([0, 0], before)
    assert (tmp_path / "contact-sheet.png").exists()
    assert all(case.image.exists() for case in read_manifest(tmp_path / "manifest-split.csv"))
