"""The experiments of Abdelhafiz et al.: train on pooled data sets, and report on each apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mammolens.errors import UsageError
from mammolens.evaluation.selection import Selection, select
from mammolens.training.checkpoint import read_position
from mammolens.training.experiments.bench import Bench, set_side_by_side
from mammolens.training.experiments.summary import Summary
from mammolens.training.paper_stages import SegmentationStage, VanillaDesign
from mammolens.training.recipe import Recipe

WITH_AND_WITHOUT_BACKGROUND = (
    "dice",
    "pixel_dice_mass",
    "pixel_dice_class_mean",
    "pixel_dice_weighted",
    "pixel_iou_mass",
    "pixel_iou_weighted",
)

_PROPOSED = "vanilla-unet"
_TRAINED = (_PROPOSED, "unet", "segnet", "fcn8s", "dilated-net", "faster-rcnn")
_READY = ("region-growing", "shipped")
_RULE = "centre-overlap"
_FIGURES = (
    "dice",
    "iou",
    "box_iou",
    "boundary_f1",
    "pixel_accuracy_class_mean",
    "boundary_f1_class_mean",
    f"{_RULE}/sensitivity",
    f"{_RULE}/fp_per_image",
    "sens@0.5",
    "seconds_per_image",
)
_REDUCED_SIZE, _REDUCED_MINUTES = 256, 20


def comparison(bench: Bench) -> Summary:
    """Every method of the paper, and the shipped model beside them."""
    methods, tests = bench.chosen((*_TRAINED, *_READY)), _tests(bench)
    recipes = {name: _recipe(bench, name, name) for name in methods if name in _TRAINED}
    bench.claim()
    models: dict[str, str | Path] = {
        name: _train(bench, recipes[name], _minutes(bench)) if name in recipes else name
        for name in methods
    }
    return _report(bench, "paper1-comparison", models, tests)


def ablations(bench: Bench) -> Summary:
    """The Vanilla U-Net with one thing changed at a time, for as many steps as it took itself.

    Under `only`, the unchanged network is trained only if the clock must decide that number.
    """
    whole, tests = _recipe(bench, _PROPOSED, _PROPOSED), _tests(bench)
    stage = whole.detector
    if not isinstance(stage, SegmentationStage) or not isinstance(stage.network, VanillaDesign):
        raise UsageError("the ablations are those of vanilla-unet. Leave its network's kind alone.")
    size = whole.framing.size // 2 if bench.full else whole.framing.size * 2
    changes = {
        f"{_PROPOSED}-no-augmentation": "detector.augmentation.copies=1",
        f"{_PROPOSED}-no-batch-norm": "detector.network.batch_norm=false",
        f"{_PROPOSED}-no-dropout": "detector.network.dropout=0",
        f"{_PROPOSED}-one-level-less": f"detector.network.levels={stage.network.levels - 1}",
        f"{_PROPOSED}-{size}-pixels": f"framing.size={size}",
    }
    methods = bench.chosen(changes)
    bench.claim()
    models, equal, minutes = {}, [], _minutes(bench)
    if minutes or not bench.only:
        models[_PROPOSED] = _train(bench, whole, minutes)
    if minutes:
        steps = read_position(bench.folder / "runs" / _PROPOSED / "detector.safetensors").step
        equal = [f"detector.schedule.steps={steps}"]
    for name in methods:
        models[name] = _train(bench, _recipe(bench, name, _PROPOSED, [changes[name], *equal]), None)
    return _report(bench, "paper1-ablations", models, tests)


def _tests(bench: Bench) -> list[Selection]:
    tests = [select(manifest, "test") for manifest in bench.tests]
    if not tests:
        raise UsageError("name each manifest to report on with --test. Its 'test' rows are used.")
    if len({test.data_set for test in tests}) < len(tests):
        raise UsageError("a data set goes by its folder's name: give each --test a different one.")
    return tests


def _recipe(bench: Bench, method: str, base: str, after: Sequence[str] = ()) -> Recipe:
    before = [] if bench.full else [f"framing.size={_REDUCED_SIZE}"]
    return bench.recipe(method, base, before, after)


def _minutes(bench: Bench) -> float | None:
    return bench.minutes if bench.has_budget or bench.full else _REDUCED_MINUTES


def _train(bench: Bench, recipe: Recipe, minutes: float | None) -> Path:
    return bench.train(recipe, bench.data, bench.folder / "runs" / recipe.name, minutes)


def _report(
    bench: Bench, experiment: str, models: Mapping[str, str | Path], tests: Sequence[Selection]
) -> Summary:
    summary = Summary(bench.folder / f"{experiment}.md")
    for test in tests:
        folders = {name: bench.folder / "evaluations" / test.data_set / name for name in models}
        metrics = {
            name: bench.judge(model, test, folders[name], _RULE).metrics
            for name, model in models.items()
        }
        set_side_by_side(list(folders.values()), bench.folder / experiment / test.data_set, _RULE)
        summary.add_figures(test.data_set, ("images", *_FIGURES), metrics)
        title = f"{test.data_set}: without and with the background class"
        summary.add_figures(title, WITH_AND_WITHOUT_BACKGROUND, metrics)
    summary.add_trainings([bench.folder / "runs" / name for name in models], bench.cut_short)
    return summary.write()
