import json
from contextlib import closing
from pathlib import Path

import pytest

from mammolens.batch.layout import Layout
from mammolens.batch.ledger import open_ledger
from mammolens.errors import UsageError
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result
from mammolens.service.review.catalogue import Catalogue
from mammolens.service.review.intake import DATABASE, Intake
from mammolens.service.review.store import Store


def clear(source, study=None):
    return Result(source, "ok", verdict="no mass", masses=(), study=study)


def verdicts(catalogue):
    return [case.summary.verdict for case in catalogue.cases.values()]


def listed(results, folder):
    catalogue = Catalogue()
    with closing(Store(folder / DATABASE)) as store:
        Intake(catalogue, store, None, folder).start(results)
    return verdicts(catalogue)


def test_masses_without_a_verdict_do_not_read_as_no_mass(tmp_path):
    mass = {"score": 0.9, "malignancy": 0.7, "box": [1, 1, 9, 9], "outline": None}
    line = {"source": "a.dcm", "status": "ok", "threshold": 0.5, "masses": [mass]}
    (tmp_path / "theirs.jsonl").write_text(json.dumps(line))
    assert listed(tmp_path / "theirs.jsonl", tmp_path) == ["suspicious"]


def test_unfinished_run_is_refused(tmp_path):
    layout = Layout(tmp_path / "out")
    for source in "ab":
        with open_ledger(layout) as ledger:
            ledger.plan({}, ["a", "b"])
            ledger.append(clear(source), to_line(clear(source)))
        if source == "a":
            with pytest.raises(UsageError, match="not finished"):
                listed(layout.folder, tmp_path)
    assert listed(layout.folder, tmp_path) == ["no mass"] * 2


@pytest.mark.parametrize("sources", [("a", "b"), ("1/a", "2/b")])
def test_study_is_incomplete_while_files_beside_it_wait(sources):
    catalogue, seen = Catalogue(), []
    for source in sources:
        catalogue.expect(source, source)
    for source in sources:
        catalogue.add(source, Path(source), None, "", clear(source, "s"))
        catalogue.publish()
        seen += verdicts(catalogue)
    assert seen == ["incomplete", "no mass"]
