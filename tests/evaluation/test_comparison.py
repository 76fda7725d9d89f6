import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from mammolens.datasets.manifest import write_manifest
from mammolens.datasets.splits import with_folds
from mammolens.errors import UsageError
from mammolens.evaluation.comparison import compare, t_test
from mammolens.evaluation.metrics import Metrics
from mammolens.evaluation.record import read_evaluation
from mammolens.outputs.jsonl import to_line

STORED = Path(__file__).parent.parent / "stored" / "evaluation-1"


@pytest.fixture(scope="module")
def folders(tmp_path_factory, cases, perfect, run):
    """A perfect method, and one that misses the first fold's masses, from reordered rows."""
    folder = tmp_path_factory.mktemp("evaluations")
    folded = with_folds([replace(case, split=None) for case in cases], 4)
    for name, missed, rows in (("weak", "1", folded[::-1]), ("good", None, folded)):
        write_manifest(folder / "manifest.csv", rows)
        lines = (perfect(c, masses=()) if c.columns["fold"] == missed else perfect(c) for c in rows)
        (folder / "results.jsonl").write_text("".join(map(to_line, lines)))
        options = "--split", "all", "--results", folder / "results.jsonl"
        run("evaluate", folder / "manifest.csv", *options, "-o", folder / name)
    return folder / "weak", folder / "good"


def test_differences_are_paired_and_tested_over_folds(folders, run, tmp_path):
    done = run("compare", *folders, "-o", tmp_path)
    less = json.loads((tmp_path / "comparison.json").read_text())["good"]["less_first"]
    weak = read_evaluation(folders[0]).metrics["sensitivity"]
    assert less["figures"]["sensitivity"]["value"] == pytest.approx(1 - weak.value)
    assert 0 <= less["figures"]["sensitivity"]["low"] < 1 - weak.value
    assert less["figures"]["fp_per_image"] == {"value": 0, "low": 0, "high": 0}
    expected = stats.ttest_rel([1, 1, 1, 1], [0, 1, 1, 1]).pvalue
    assert less["t_tests"]["sensitivity"]["p"] == pytest.approx(expected)
    assert less["t_tests"]["fp_per_image"]["p"] is None
    assert f"p {expected:.3g}" in done.output
    page = (tmp_path / "report.html").read_text()
    assert all(title in page for title in ("FROC", "ROC for", "Dice of each", "over the folds"))


def test_an_evaluation_does_not_differ_from_itself(folders):
    (less,) = compare([folders[0]] * 2).differences.values()
    assert {(each.low, each.value, each.high) for each in less.figures.values()} == {(0, 0, 0)}


def test_other_images_stand_side_by_side_without_differences(folders, run, tmp_path):
    done = run("compare", STORED, folders[0], "-o", tmp_path)
    assert "nothing can be paired" in done.output
    assert "nothing can be paired" in (tmp_path / "report.html").read_text()


def test_corrected_t_test_follows_nadeau_and_bengio():
    differences = np.array([0.02, 0.05, 0.01, 0.04, 0.03])
    plain = stats.ttest_1samp(differences, 0)
    corrected = 2 * stats.t.sf(plain.statistic * np.sqrt(0.2 / (0.2 + 0.25)), 4)
    ours = t_test(differences)
    assert (ours.t, ours.p, ours.corrected_p) == pytest.approx((*plain[:2], corrected))


def test_stored_evaluation_opens_and_its_tallies_give_its_figures():
    evaluation = read_evaluation(STORED)
    for name, value in Metrics(evaluation.tallies).values().items():
        assert evaluation.metrics[name].value == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "there is no"), ('{"format": 2}', "another version"), ('{"form', "damaged")],
)
def test_what_is_no_evaluation_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "evaluation.json").write_text(content)
    with pytest.raises(UsageError, match=message):
        compare([STORED, tmp_path])
