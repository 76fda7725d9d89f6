import csv
import os

from mammolens.mass import Mass
from mammolens.outputs.tables import write_tables
from mammolens.result import Result

MASSES = Mass(0.9, 0.8, (1, 2, 30, 40), long_axis_mm=4.5), Mass(0.1, 0.9, (5, 5, 9, 9))
TAGS = {"AccessionNumber": "=1+1"}
FOUND = Result(
    '@a,"b"\n.dcm',
    "ok",
    verdict="suspicious",
    suspicion=0.72,
    masses=MASSES,
    threshold=0.5,
    suspicious_from=0.3,
    side="L",
    view="CC",
    study="s",
    tags=TAGS,
)
FAILED = Result(os.fsdecode(b"caf\xe9.dcm"), "error", "cut off", side="R", study="s", tags=TAGS)


def columns(folder, table, *names):
    with (folder / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return [tuple(row[name] for name in names) for row in csv.DictReader(file)]


def test_a_failure_reads_as_no_finding_nowhere(tmp_path):
    write_tables(iter([FOUND, FAILED]), tmp_path)
    assert columns(tmp_path, "masses", "mass", "marked", "suspicious", "x1", "long_axis_mm") == [
        ("1", "yes", "yes", "30", "4.5"),
        ("2", "no", "no", "9", ""),
    ]
    assert columns(tmp_path, "images", "status", "verdict", "masses", "message") == [
        ("ok", "suspicious", "2", ""),
        ("error", "", "", "cut off"),
    ]
    assert columns(tmp_path, "breasts", "side", "verdict", "suspicion") == [
        ("L", "suspicious", "0.72"),
        ("R", "incomplete", ""),
    ]
    assert columns(tmp_path, "studies", "verdict", "complete", "images", "failed", "views") == [
        ("suspicious", "no", "2", "1", "L CC")
    ]


def test_names_and_tags_stay_text(tmp_path):
    write_tables([FOUND, FAILED], tmp_path, ["AccessionNumber"])
    assert columns(tmp_path, "images", "source") == [('\'@a,"b"\n.dcm',), (r"caf\udce9.dcm",)]
    for table in ("masses", "images", "breasts", "studies"):
        assert set(columns(tmp_path, table, "AccessionNumber")) == {("'=1+1",)}
