import pytest

from mammolens.batch.inputs import list_sources, read_list
from mammolens.batch.layout import Layout
from mammolens.errors import InputError, UsageError
from mammolens.imaging.reading import read_mammogram


def test_list_as_windows_saves_it():
    content = '\ufeffin/a.dcm\r\n\r\n"in/b c.dcm"\r\n  in/é.dcm \r\n'.encode()
    assert read_list(content, "list.txt") == ["in/a.dcm", "in/b c.dcm", "in/é.dcm"]


def test_list_in_utf16_is_refused():
    with pytest.raises(UsageError, match=r"list\.txt.*UTF-8"):
        read_list("in/a.dcm".encode("utf-16"), "list.txt")


def test_output_of_a_run_is_no_input(tmp_path):
    out, own = Layout(tmp_path / "out"), tmp_path / "masks" / "a.png"
    journal = out.folder / "run.sqlite-journal"
    for path in (out.ledger, journal, out.mask("a"), out.previews / "a.preview", own):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert list_sources(tmp_path) == [str(own)]


def test_empty_folder_is_wrong_usage(tmp_path):
    with pytest.raises(UsageError, match="no images"):
        list_sources([tmp_path])


def test_named_folder_without_images_gets_an_error_among_other_inputs(tmp_path):
    full, empty, out = (tmp_path / name for name in ("full", "empty", "out"))
    for folder in (full / "nothing", empty / "deeper", out):
        folder.mkdir(parents=True)
    for path in (full / "a.dcm", empty / "notes.txt", Layout(out).ledger):
        path.touch()
    assert list_sources([empty, full, full, out]) == [str(full / "a.dcm"), str(empty)]
    with pytest.raises(InputError, match="holds no images"):
        read_mammogram(empty)
