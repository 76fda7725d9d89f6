import csv
import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from processes import count_lines, starting_with, wait_for
from typer.testing import CliRunner

from mammolens.batch.layout import Layout
from mammolens.batch.ledger import open_ledger
from mammolens.cli import app
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.errors import UsageError

# A worker dies as it first opens crash.dcm, and waits at held.dcm for as long as a file says so.
FAULTS = """
import os, sys, time

def hook(event, arguments):
    name = os.path.basename(str(arguments[0])) if event == "open" else ""
    if name == "crash.dcm" and not os.path.exists("crashed"):
        os.mkdir("crashed")
        os.kill(os.getpid(), 9)
    while name == "held.dcm" and os.path.exists("hold"):
        time.sleep(0.05)

sys.addaudithook(hook)
"""


@pytest.fixture(scope="module")
def scans():
    return {side: to_dicom(draw_view(side=side, rows=480)) for side in "LR"}


@pytest.fixture(autouse=True)
def inputs(scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    scans["L"].save_as("in/a.dcm")


def results():
    return [json.loads(line) for line in Path("out/results.jsonl").read_text().splitlines()]


def table(name):
    with Path(f"out/{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_mixed_folder_then_the_same_command_again(cli, scans, tmp_path):
    Path("in/more").mkdir()
    shutil.copy("in/a.dcm", "in/more/a.dcm")
    shutil.copy("in/a.dcm", "in/=<b>\x1b[2J.dcm")
    scans["R"].save_as("in/crash.dcm")
    command = "predict", "in", "-o", "out", "--keep-tags", "StudyDate", "--workers", "2"
    first = cli(*command, env=starting_with(FAULTS, tmp_path / "site"))
    assert first.returncode == 1
    assert "in/crash.dcm: the process that read this file crashed" in first.stderr
    assert "3 of 4 files analysed" in first.stdout
    odd, a, crash, namesake = results()
    assert [odd["source"], namesake["source"]] == ["in/=<b>\x1b[2J.dcm", "in/more/a.dcm"]
    assert (crash["status"], crash["masses"], crash["mask"]) == ("error", None, None)
    assert a["masses"] == namesake["masses"] != []
    assert len(list(Path("out/masks").iterdir())) == 3
    mask = cv2.imread(f"out/{a['mask']}", cv2.IMREAD_UNCHANGED)
    x0, y0, x1, y1 = map(int, a["masses"][0]["box"])
    assert mask.shape == (a["height"], a["width"])
    assert mask[y0:y1, x0:x1].mean() > 100
    assert [(row["complete"], row["StudyDate"]) for row in table("studies")] == [("no", "20000101")]
    assert table("breasts")[1]["verdict"] == "incomplete"
    for path in Path("out").glob("*.*"):
        for private in (b"PHANTOM", b"SYNTHETIC-0", scans["L"].StudyInstanceUID.encode()):
            assert path.is_dir() or private not in path.read_bytes()

    second = cli(*command[:-1], "1")
    assert second.returncode == 0
    assert "4 of 4 files analysed (3 done earlier)" in second.stdout
    assert results()[:3] == [odd, a, namesake]
    assert [row["complete"] for row in table("studies")] == ["yes"]

    other = cli(*command[:-1], "1", "--min-score", "0")
    assert other.returncode == 2
    assert "another --min-score" in other.stderr


def test_interrupt_and_kill_lose_and_double_nothing(cli, tmp_path):
    for name in ("held", "z"):
        shutil.copy("in/a.dcm", f"in/{name}.dcm")
    Path("list.txt").write_text("in/a.dcm\nin/held.dcm\nin/z.dcm\n")
    Path("hold").touch()
    command = "predict", "--from-list", "list.txt", "-o", "out", "--workers", "1"
    options = {
        "env": starting_with(FAULTS, tmp_path / "site"),
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        Path("out/results.jsonl").unlink(missing_ok=True)
        with subprocess.Popen([sys.executable, "-m", "mammolens", *command], **options) as process:
            try:
                wait_for(lambda: count_lines(Path("out/results.jsonl")))
                with (
                    pytest.raises(UsageError, match="another run"),
                    open_ledger(Layout(Path("out"))),
                ):
                    pass
            finally:
                process.send_signal(stop)
        assert process.returncode == status
        assert not [*Path("out").glob("*.csv"), *Path("out").rglob(".partial-*")]
    (before,) = results()
    Path("out/masks/.partial-of-a-killed-worker.png").touch()
    assert cli(*command).returncode == 0
    assert [result["source"] for result in results()] == ["in/a.dcm", "in/held.dcm", "in/z.dcm"]
    assert results()[0] == before
    assert len(list(Path("out/masks").iterdir())) == 3


def test_full_disk_leaves_whole_lines(cli):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    missing = [f"missing-{number}" for number in range(400)]
    done = cli("predict", *missing, "-o", "out", "--workers", "1", preexec_fn=small_disk)
    assert done.returncode == 1
    assert "Make room" in done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < len(results()) < 400
    assert sorted(path.name for path in Path("out").iterdir()) == ["results.jsonl", "run.sqlite"]


def test_dry_run_counts_from_headers_and_writes_nothing(cli):
    Path("in/empty.dcm").touch()
    done = cli("predict", "in", "-o", "out", "--dry-run", "--workers", "1")
    assert done.returncode == 1
    assert "1 of 2 files would be analysed" in done.stdout
    assert "in/empty.dcm: this file is empty" in done.stdout
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out", "name the files"),
        ("in", "name a folder"),
        ("in -o out --write json,pdf", "cannot write 'pdf'"),
        ("in -o out --min-score 50", "between 0 and 1"),
        ("in -o out --min-score nan", "between 0 and 1"),
        ("in -o out --pixel-mm 0", "positive"),
        ("in -o out --side up", "L or R"),
        ("in -o out --keep-tags Acession", "Acession"),
        ("in -o out --cluster local", "HOST:PORT"),
    ],
)
def test_wrong_usage_makes_no_folder(arguments, cause):
    error = CliRunner().invoke(app, ["predict", *arguments.split()]).exception
    assert isinstance(error, UsageError)
    assert cause in str(error)
    assert not Path("out").exists()
