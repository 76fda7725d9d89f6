import shutil
from dataclasses import replace

import pytest
from tiny_recipe import TINY_RECIPE
from typer.testing import CliRunner

from mammolens.analysis.model_folder import read_card
from mammolens.cli import app
from mammolens.datasets.checks import fingerprint_files
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.splits import with_folds
from mammolens.datasets.synthetic import write_data_set
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.comparison import compare
from mammolens.evaluation.record import read_evaluation
from mammolens.imaging.fingerprint import matches
from mammolens.training.cross_validation import in_folds


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    path = write_data_set(tmp_path_factory.mktemp("data"), patients=10)
    detector = TINY_RECIPE.split("[examiner]")[0].replace("steps = 120", "steps = 12")
    path.with_name("tiny.toml").write_text(detector)
    return path


@pytest.fixture(scope="module")
def cross_validate(manifest):
    def run(out, *options, data=manifest):
        arguments = manifest.with_name("tiny.toml"), "--data", data, "--folds", 2, "-o", out
        command = ["cross-validate", *map(str, (*arguments, *options))]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return run


@pytest.fixture(scope="module")
def finished(tmp_path_factory, cross_validate):
    out = tmp_path_factory.mktemp("folds")
    assert cross_validate(out).exit_code == 0
    return out


def test_each_patient_is_judged_by_a_model_that_never_met_her(finished, manifest):
    cases = read_manifest(manifest)
    codes = list(dict(fingerprint_files(case.image for case in cases)).values())
    folds = {tally.image: tally.fold for tally in read_evaluation(finished).tallies}
    assert set(folds) == {case.image.name for case in cases if case.split != "test"}
    for fold, other in ("12", "21"):
        data = read_card(finished / f"fold-{fold}/run/model").data
        met = matches(codes, [code for part in data for code in part.fingerprints])
        assert {folds.get(cases[index].image.name) for index, _ in met} == {other}
    assert "Mean ± SD" in (finished / "report.html").read_text(encoding="utf-8")


def test_it_goes_on_where_it_stopped_and_compare_takes_it(finished, cross_validate, tmp_path):
    again = shutil.copytree(finished, tmp_path / "again")
    shutil.rmtree(again / "fold-1/run")
    for name in ("fold-2/results.jsonl", "evaluation.json"):
        (again / name).unlink()
    cross_validate(again)
    assert not (again / "fold-1/run").exists()
    (less,) = compare([finished, again]).differences.values()
    assert less.t_tests["dice"].mean_difference == 0


def test_other_options_or_a_strange_folder_are_refused(finished, cross_validate, manifest):
    with pytest.raises(UsageError, match="another seed"):
        cross_validate(finished, "--seed", 1)
    with pytest.raises(UsageError, match="holds other files"):
        cross_validate(manifest.parent)


def test_leaks_are_refused_before_any_training(finished, cross_validate, manifest, tmp_path):
    with pytest.raises(MammolensError, match="was trained on pictures"):
        cross_validate(tmp_path / "out", "--from", finished / "fold-1/run")
    cases = in_folds(manifest, 2)
    first, other = (next(c for c in cases if c.columns["fold"] == fold) for fold in "12")
    copy = replace(other, image=tmp_path / "copy.png", finding="none", masses=())
    shutil.copy(first.image, copy.image)
    write_manifest(tmp_path / "leaky.csv", [*cases, copy])
    with pytest.raises(MammolensError, match="are the same picture"):
        cross_validate(tmp_path / "out", data=tmp_path / "leaky.csv")
    assert not (tmp_path / "out").exists()
    dealt = {case.image: case.columns["fold"] for case in in_folds(tmp_path / "leaky.csv", 7)}
    assert dealt[first.image] == dealt[copy.image]


def test_a_manifests_own_folds_are_kept_and_test_rows_are_not_used(manifest, tmp_path):
    own = with_folds(read_manifest(manifest), 3, seed=7)
    write_manifest(tmp_path / "own.csv", own)
    assert in_folds(tmp_path / "own.csv", None) == [case for case in own if case.split != "test"]
    write_manifest(tmp_path / "test.csv", [replace(case, split="test") for case in own])
    with pytest.raises(UsageError, match="never trained on"):
        in_folds(tmp_path / "test.csv", 5)
