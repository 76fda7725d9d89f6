from dataclasses import replace

import pytest

from mammolens.analysis.model_folder import SHIPPED, load_model, read_card
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.independence import vet
from mammolens.evaluation.matching import FALSE, HIT_RULES, PROTOCOL
from mammolens.evaluation.selection import select
from mammolens.evaluation.truth import read_truth
from mammolens.evaluation.tuning import calibrate
from mammolens.imaging.reading import read_mammogram
from mammolens.mass import Mass
from mammolens.result import Result


def test_new_model_keeps_to_the_rate_and_remembers_its_pictures(run, manifest, tmp_path):
    before, out = (SHIPPED / "model.json").read_bytes(), tmp_path / "tuned"
    done = run("calibrate", manifest, "--split", "val", "--marks-per-image", 1, "-o", out)
    assert done.exit_code == 0
    assert (SHIPPED / "model.json").read_bytes() == before
    analyser, selection, false = load_model(out), select(manifest, "val"), 0
    for case in selection.cases:
        masses = analyser.analyse(read_mammogram(case.image))
        shown = [mass.box for mass in masses if mass.score >= analyser.card.threshold]
        false += HIT_RULES[PROTOCOL].match(shown, read_truth(case).boxes).count(FALSE)
    assert false <= 6
    assert f"{false / 6:.2f} false marks" in done.output.split("After")[1]
    assert analyser.card.data[:-1] == read_card(SHIPPED).data
    assert vet(selection, analyser.card)[1].kind == "validation"
    with pytest.raises(MammolensError, match="was tuned on pictures of 3"):
        vet(replace(selection, split="test"), analyser.card)


def test_a_failed_image_is_not_learnt_from_as_a_clear_one(manifest, perfect, tmp_path):
    def analyse(model, cases):
        return (perfect(c) if c.masses else Result(str(c.image), "error") for c in cases)

    tuned = calibrate(None, select(manifest, "val"), analyse, tmp_path / "tuned")
    assert (len(tuned.used), len(tuned.failed), tuned.marks_after) == (4, 2, (4, 0))
    assert len(read_card(tmp_path / "tuned").data[-1].fingerprints) == 4


def test_a_rate_that_would_silence_the_model_is_refused(manifest, perfect, tmp_path):
    def analyse(model, cases):
        return (
            perfect(c, masses=perfect(c).masses or (Mass(0.99, 0, (0, 0, 9, 9)),)) for c in cases
        )

    with pytest.raises(UsageError, match="would find none"):
        calibrate(None, select(manifest, "val"), analyse, tmp_path / "tuned", marks_per_image=0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "test"], "spoil them as a test"),
        (["--split", "train"], "was trained on pictures"),
        (["--marks-per-image", "nan"], "must be 0 or more"),
    ],
)
def test_refusals(run, manifest, knowing_model, tmp_path, options, message):
    with pytest.raises(MammolensError, match=message):
        run("calibrate", manifest, "--model", knowing_model, "-o", tmp_path / "tuned", *options)


def test_the_model_itself_is_never_replaced(run, manifest, knowing_model):
    with pytest.raises(UsageError, match="holds other files"):
        run("calibrate", manifest, "--model", knowing_model, "-o", knowing_model)


def test_masks_of_another_size_than_their_image_are_not_tuned_on(manifest, perfect, tmp_path):
    def analyse(model, cases):
        return (perfect(c, width=900, height=900) if c.masses else perfect(c) for c in cases)

    with pytest.raises(MammolensError, match=r"its true mask has .* has 900 x 900"):
        calibrate(None, select(manifest, "val"), analyse, tmp_path / "tuned")
