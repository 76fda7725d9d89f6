from pathlib import Path

import pytest
from dicom_files import as_file, dicom

from mammolens.imaging.discovery import find_inputs


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, content=b"x"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def test_files_come_once_in_order_and_spelt_as_given():
    make("in/b/IM1", "in/a.dcm", "in/c.zip", "in/.hidden.png", "z.png")
    found = find_inputs(["z.png", "./in", "in/a.dcm", Path("in/b")])
    assert list(found) == ["z.png", "./in/.hidden.png", "./in/a.dcm", "./in/b/IM1", "./in/c.zip"]


def test_documents_are_passed_over_unless_named_or_really_images():
    make("in/notes.TXT", "in/LICENSE", "in/.DS_Store", "in/._a.dcm", "in/.git/HEAD")
    make("in/misnamed.txt", "in/DICOMDIR", content=as_file(dicom()))
    assert list(find_inputs(["in", "in/notes.TXT"])) == ["in/misnamed.txt", "in/notes.TXT"]


def test_links_are_followed_but_not_in_circles():
    make("in/a.dcm", "elsewhere/b.dcm")
    Path("in/loop").symlink_to(".")
    Path("in/more").symlink_to("../elsewhere")
    Path("in/broken.dcm").symlink_to("gone")
    assert list(find_inputs(["in"])) == ["in/a.dcm", "in/broken.dcm", "in/more/b.dcm"]


def test_missing_path_and_unlistable_folder_are_yielded(monkeypatch):
    def refuse(_folder):
        raise PermissionError

    make("locked/a.dcm")
    monkeypatch.setattr(Path, "iterdir", refuse)
    assert list(find_inputs(["missing", "locked"])) == ["missing", "locked"]
