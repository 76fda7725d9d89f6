from dataclasses import replace

import cv2
import pytest

from mammolens.analysis import model_folder
from mammolens.analysis.model_folder import model_version, read_card
from mammolens.datasets.manifest import write_manifest
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.independence import vet
from mammolens.evaluation.record import read_evaluation
from mammolens.evaluation.selection import select


@pytest.fixture
def relabelled(cases, tmp_path):
    """The manifest with one more test row: a training picture under a new name and patient."""
    known = next(case for case in cases if case.split == "train" and not case.masses)
    pixels = cv2.resize(cv2.imread(known.image, 0), None, fx=1.2, fy=1.2)
    cv2.imwrite(tmp_path / "new.jpg", pixels[:, ::-1])
    disguised = replace(known, image=tmp_path / "new.jpg", patient="new", split="test")
    write_manifest(tmp_path / "relabelled.csv", [*cases, disguised])
    return tmp_path / "relabelled.csv"


@pytest.mark.parametrize(
    ("split", "kind"), [("test", "independent"), ("val", "validation"), ("train", "training")]
)
def test_each_split_is_labelled_for_what_it_is(manifest, knowing_model, split, kind):
    assert vet(select(manifest, split), read_card(knowing_model))[1].kind == kind


def test_a_disguised_training_picture_is_refused_before_any_analysis(
    run, relabelled, knowing_model, tmp_path
):
    with pytest.raises(MammolensError, match=r"trained on pictures of 1 of these .* new\.jpg"):
        run("evaluate", relabelled, "--model", knowing_model, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("was", "now"), [("val", "test"), ("train", "val")])
def test_a_new_picture_of_a_known_patient_is_refused(cases, knowing_model, tmp_path, was, now):
    known, new = (next(case for case in cases if case.split == split) for split in (was, "test"))
    write_manifest(tmp_path / "m.csv", [known, replace(new, patient=known.patient, split=now)])
    with pytest.raises(MammolensError, match=f"cannot be presented as split '{now}'"):
        vet(select(tmp_path / "m.csv", now), read_card(knowing_model), leave_out_seen=True)


def test_stored_results_of_the_shipped_model_are_checked_unasked(
    run, relabelled, cases, perfect, store, knowing_model, monkeypatch, tmp_path
):
    monkeypatch.setattr(model_folder, "SHIPPED", knowing_model)
    results = store(perfect(case, model=model_version(knowing_model)) for case in cases)
    command = "evaluate", relabelled, "--results", results, "-o", tmp_path / "out"
    with pytest.raises(MammolensError, match="--leave-out-seen"):
        run(*command)
    assert run(*command, "--leave-out-seen").exit_code == 0
    evaluation = read_evaluation(tmp_path / "out")
    assert (evaluation.left_out, len(evaluation.tallies)) == (1, 6)
    assert evaluation.standing.kind == "independent"


def test_results_of_another_model_are_checked_when_it_is_named(
    run, relabelled, cases, perfect, store, knowing_model, tmp_path
):
    results = store(perfect(case, model=model_version(knowing_model)) for case in cases)
    command = "evaluate", relabelled, "--results", results, "-o", tmp_path / "out"
    with pytest.raises(UsageError, match="Name the model that made them"):
        run(*command, "--made-by", "shipped")
    with pytest.raises(MammolensError, match="cannot be presented"):
        run(*command, "--made-by", knowing_model)
    assert "Not checked for leaks" in run(*command).output
