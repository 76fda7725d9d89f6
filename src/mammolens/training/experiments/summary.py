"""An experiment's tables, as one Markdown page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mammolens.atomic import write_whole
from mammolens.evaluation.bootstrap import Estimate
from mammolens.evaluation.comparison import Difference, TTest
from mammolens.evaluation.metrics import by_fold
from mammolens.evaluation.record import Evaluation
from mammolens.evaluation.wording import figure
from mammolens.training.checkpoint import read_position
from mammolens.training.plan import best_record

_CUT_SHORT = (
    "A reduced run: a budget ended each training, so no figure here is that of a converged network."
)
_COUNTS = ("images", "masses_rated")
_DICE = ("train_dice", "val_dice")
# Validations scatter, so the last one need not be the best of a network that still learns.
_LATE = 0.75
_TRAINING = (
    "Run",
    "Steps",
    "Minutes",
    "Training Dice",
    "Validation Dice",
    "Best validation at step",
    "Training Dice there",
    "Validation Dice there",
    "Still improving",
)


@dataclass(slots=True)
class Summary:
    """It is `incomplete` if some method gave no answer for some image."""

    path: Path
    parts: list[str] = field(default_factory=list)
    incomplete: bool = False

    def add_figures(
        self, title: str, names: Sequence[str], methods: Mapping[str, Mapping[str, Estimate]]
    ) -> None:
        """A row for each method, and a column for each of these names of metrics.json."""
        rows = [[m, *(_cell(name, own.get(name)) for name in names)] for m, own in methods.items()]
        self.parts += [f"## {title}", _table(["Method", *names], rows)]
        if failed := sum(int(own["not_analysed"].value) for own in methods.values()):
            self.parts.append(f"{failed} analyses failed. Their masses count as misses.")
            self.incomplete = True

    def add_t_tests(
        self, first: str, names: Sequence[str], differences: Mapping[str, Difference]
    ) -> None:
        rows = [
            [method, *(_tested(less.t_tests.get(name)) for name in names)]
            for method, less in differences.items()
        ]
        if rows:
            self.parts += [f"## Paired t-tests, less {first}", _table(["Method", *names], rows)]

    def add_folds(self, names: Sequence[str], methods: Mapping[str, Evaluation]) -> None:
        """The figures that a t-test pairs, so that runs from different folders can be tested."""
        rows = [
            [method, fold, *_numbers(figures, names)]
            for method, evaluation in methods.items()
            for fold, figures in by_fold(evaluation.tallies).items()
        ]
        self.parts += ["## By fold", _table(["Method", "Fold", *names], rows)]

    def add_trainings(self, runs: Sequence[Path], cut_short: bool) -> None:
        """A row for each network that was trained below these folders."""
        rows = []
        for checkpoint in (file for run in runs for file in sorted(run.rglob("*.safetensors"))):
            position = read_position(checkpoint)
            best = best_record(position.history)
            rows.append(
                [
                    checkpoint.relative_to(self.path.parent).with_suffix("").as_posix(),
                    str(position.step),
                    f"{position.seconds / 60:.1f}",
                    *_numbers(position.history[-1], _DICE),
                    f"{best['step']:.0f}",
                    *_numbers(best, _DICE),
                    "yes" if best["step"] > _LATE * position.step else "no",
                ]
            )
        if rows:
            self.parts += ["## Training", _table(_TRAINING, rows)]
        if rows and cut_short:
            self.parts.insert(0, _CUT_SHORT)

    def write(self) -> Summary:
        write_whole(self.path, self.text)
        return self

    @property
    def text(self) -> str:
        return "\n\n".join([f"# {self.path.stem}", *self.parts]) + "\n"


def _cell(name: str, estimate: Estimate | None) -> str:
    return f"{estimate.value:.0f}" if estimate and name in _COUNTS else figure(estimate)


def _numbers(figures: Mapping[str, float], names: Sequence[str]) -> list[str]:
    return [f"{figures[name]:.3f}" if name in figures else "-" for name in names]


def _tested(test: TTest | None) -> str:
    if test is None:
        return "-"
    return f"{test.mean_difference:+.3f}" + ("" if test.p is None else f", p = {test.p:.2g}")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = header, ["-" * width for width in widths], *rows
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )
