import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mammolens.batch.layout import Layout
from mammolens.batch.ledger import open_ledger
from mammolens.errors import UsageError
from mammolens.outputs.jsonl import read_results, to_line
from mammolens.result import Result

OUT = Layout(Path("out"))
STORED = Path(__file__).parent.parent / "stored" / "predict-run-1"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abcd":
        Path(name).write_text(name)


def run(sources, failing=(), stop_after=None, model="m"):
    """Record a result for each file that is still to do, and return those files."""
    with open_ledger(OUT) as ledger:
        pending = ledger.plan({"model": model}, sources)
        for source in pending[:stop_after]:
            result = Result(source, "ok", verdict="no mass", masses=())
            result = Result(source, "error", "cut off") if source in failing else result
            ledger.append(result, to_line(result))
        assert ledger.counts.total() == len(recorded())
    return pending


def recorded():
    return sorted((result.source, result.status) for result in read_results(OUT.results))


def test_interrupted_run_goes_on_and_tries_failures_again():
    run("abcd", failing="a", stop_after=2)
    assert run("abcd") == ["a", "c", "d"]
    assert recorded() == [(name, "ok") for name in "abcd"]
    assert run("abcd") == []


@pytest.mark.parametrize("cut", [1, 30])
def test_torn_last_line_is_done_again(cut):
    run("ab")
    OUT.results.write_bytes(OUT.results.read_bytes()[:-cut])
    assert run("ab") == ["b"]
    assert recorded() == [("a", "ok"), ("b", "ok")]


def test_changed_file_loses_its_result_and_its_mask():
    run("ab")
    OUT.mask("a").parent.mkdir()
    for name in "ab":
        OUT.mask(name).touch()
    os.utime("a", (1, 1))
    assert run("ab", stop_after=0) == ["a"]
    assert recorded() == [("b", "ok")]
    assert [OUT.mask(name).exists() for name in "ab"] == [False, True]
    assert run("ab") == ["a"]
    assert run("ab") == []


def test_a_path_spelt_another_way_is_the_same_input(tmp_path):
    run("ab", failing="b")
    assert run([str(tmp_path / "a"), "./b", "b"]) == ["./b"]
    assert recorded() == [("./b", "ok"), ("a", "ok")]


def test_another_file_of_the_same_relative_path_replaces_no_result(tmp_path, monkeypatch):
    run("a")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path("out").symlink_to(tmp_path / "out")
    Path("a").write_text("another patient")
    with pytest.raises(UsageError, match="another file that was also called a"):
        run("a")
    assert run([str(Path("a").absolute())]) == [str(Path("a").absolute())]
    assert len(recorded()) == 2


def test_run_goes_on_after_its_files_were_moved(monkeypatch):
    run("ab", stop_after=1)
    Path("moved").mkdir()
    for name in ("a", "b", "out"):
        Path(name).rename(Path("moved", name))
    monkeypatch.chdir("moved")
    assert run("ab") == ["b"]
    os.utime("a", (1, 1))
    assert run("ab") == ["a"]


def test_error_of_an_empty_folder_stays_until_its_files_come():
    Path("late").mkdir()
    run(["a", "late"], failing=["late"])
    run("ab")
    assert ("late", "error") in recorded()
    assert run(["a", "late/c"]) == ["late/c"]
    assert recorded() == [("a", "ok"), ("b", "ok"), ("late/c", "ok")]


def test_links_to_one_file_are_inputs_of_their_own():
    Path("link").symlink_to("a")
    assert run(["a", "link"]) == ["a", "link"]


def test_earlier_results_stay_when_files_are_added_or_go():
    run("ab", failing="b")
    Path("a").unlink()
    assert run("ac") == ["c"]
    assert recorded() == [("a", "ok"), ("b", "error"), ("c", "ok")]


def test_unfinished_run_is_not_abandoned():
    run("abc", stop_after=1)
    with pytest.raises(UsageError, match="unfinished run over other files, such as b"):
        run("d")
    Path("b").unlink()
    assert run("acd", failing="b") == ["b", "c", "d"]


def test_another_model_is_refused_once_there_is_a_result():
    run("a", model="mistyped", stop_after=0)
    run("a", failing="a")
    before = OUT.results.read_bytes()
    with pytest.raises(UsageError, match=r"another model \(m, not other\)"):
        run("a", model="other")
    assert OUT.results.read_bytes() == before


def test_folder_with_other_files_is_left_alone():
    OUT.folder.mkdir()
    OUT.results.write_text("mine")
    with pytest.raises(UsageError, match="other files"):
        run("a")
    assert list(OUT.folder.iterdir()) == [OUT.results]
    assert OUT.results.read_text() == "mine"


def test_second_run_at_once_is_refused():
    with open_ledger(OUT) as first:
        first.plan({}, "a")
        with pytest.raises(UsageError, match="another run is writing"):
            run("a")


def test_names_that_are_not_utf8_resume():
    name = os.fsdecode(b"caf\xe9\n.dcm")
    assert run([name]) == [name]
    assert run([name]) == []
    assert recorded() == [(name, "ok")]


def test_stored_run_goes_on():
    """It analysed "one", failed on "two" and did not reach "three"."""
    shutil.copytree(STORED, OUT.folder)
    assert run(["one", "two", "three"], model="stored") == ["two", "three"]
    assert next(read_results(OUT.results)).masses[0].long_axis_mm == 2.5


def test_run_of_a_newer_format_is_refused():
    run("a")
    with closing(sqlite3.connect(OUT.ledger)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="newer mammolens"):
        run("a")
