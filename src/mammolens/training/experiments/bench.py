"""What every experiment does: build recipes, train them, and evaluate them, once each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mammolens.analysis.model_folder import find_model, model_version, read_card
from mammolens.errors import UsageError
from mammolens.evaluation.answers import Analyse, Answers
from mammolens.evaluation.comparison import Difference, compare, write_comparison
from mammolens.evaluation.independence import vet
from mammolens.evaluation.record import Evaluation
from mammolens.evaluation.run import evaluate
from mammolens.evaluation.selection import Selection
from mammolens.evaluation.stored_results import store_results, stored_results
from mammolens.training.examples import state_key
from mammolens.training.recipe import BUILT_IN, Recipe, read_recipe
from mammolens.training.run import Training, Watcher
from mammolens.training.run_folder import changes, keep

EXPERIMENT_FORMAT = 1

_RECORD = "experiment.json"


@dataclass(frozen=True, slots=True)
class Bench:
    """`minutes` or `steps` replaces an experiment's own budget, and `only` picks its methods.

    A change of the form method:key=value applies to the methods whose names begin so.
    """

    data: Sequence[Path]
    folder: Path
    analyse: Analyse
    tests: Sequence[Path] = ()
    full: bool = False
    minutes: float | None = None
    steps: int | None = None
    folds: int = 5
    changes: Sequence[str] = ()
    only: Sequence[str] = ()
    seed: int = 0
    device: str = "auto"
    watch: Watcher = lambda work, done, figures: None

    @property
    def has_budget(self) -> bool:
        return bool(self.minutes or self.steps)

    @property
    def cut_short(self) -> bool:
        return self.has_budget or not self.full

    def chosen(self, methods: Iterable[str]) -> list[str]:
        methods = list(methods)
        if unknown := [name for name in self.only if name not in methods]:
            raise UsageError(f"--only {unknown[0]}: choose from {', '.join(methods)}.")
        return [name for name in methods if name in self.only or not self.only]

    def recipe(
        self, method: str, base: str, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> Recipe:
        """A built-in recipe, with the user's changes between the experiment's own."""
        own = [f"name={method}", *before]
        if self.has_budget:
            stages = read_recipe(base).trained_stages
            own += [f"{stage}.schedule.steps={self.steps}" for stage in stages]
        for change in self.changes:
            scope = change.partition("=")[0].rpartition(":")[0]
            if scope and not any(scope.startswith(path.stem) for path in BUILT_IN.glob("*.toml")):
                raise UsageError(f"--set {change}: no method is called {scope}.")
            if method.startswith(scope):
                own.append(change.removeprefix(f"{scope}:"))
        return read_recipe(base, [*own, *after])

    def claim(self) -> None:
        """Take the folder. What has been done in it with other options is never mixed in."""
        record = self.folder / _RECORD
        if any(self.folder.glob("*")) and not record.exists():
            raise UsageError(f"{self.folder}: it holds other files. Choose an empty folder.")
        now: dict[str, object] = {
            "format": EXPERIMENT_FORMAT,
            "--data": state_key([], [manifest.read_bytes() for manifest in self.data]),
            "--full": self.full,
            "--minutes": self.minutes,
            "--steps": self.steps,
            "--folds": self.folds,
            "--set": list(self.changes),
            "--seed": self.seed,
        }
        if (other := changes(record, now)) and any(self.folder.rglob("*.safetensors")):
            raise UsageError(
                f"{self.folder}: its experiment was begun with another {' and '.join(other)}. "
                "Repeat the first command to go on, or choose a new folder."
            )
        keep(record, now)

    def watching(self, name: str) -> Watcher:
        return lambda work, done, note: self.watch(f"{name}: {work}", done, note)

    def train(
        self,
        recipe: Recipe,
        manifests: Sequence[Path],
        run: Path,
        minutes: float | None,
        leaking: bool = False,
    ) -> Path:
        watch = self.watching(run.relative_to(self.folder).as_posix())
        return Training(
            recipe,
            manifests,
            run,
            minutes,
            self.seed,
            device=self.device,
            watch=watch,
            leaking=leaking,
            keep_blank=True,
        ).run()

    def answers(self, model: str | Path, selection: Selection, out: Path) -> Answers:
        """The model's results, from an earlier call if it had the same model and images."""
        results, record = out / "results.jsonl", out / "made-with.json"
        now: dict[str, object] = {
            "model": model_version(find_model(model)),
            "images": state_key([case.image for case in selection.cases]),
        }
        if not (record.exists() and results.exists()) or changes(record, now):
            store_results(results, self.analyse(model, selection.cases))
            keep(record, now)
        return stored_results(results, selection)

    def judge(self, model: str | Path, selection: Selection, out: Path, rule: str) -> Evaluation:
        selection, standing = vet(selection, read_card(find_model(model)), leave_out_seen=True)
        answers = self.answers(model, selection, out)
        return evaluate(selection, answers, out, hit_rule=rule, standing=standing)


def set_side_by_side(evaluations: Sequence[Path], out: Path, rule: str) -> dict[str, Difference]:
    """Write `compare`'s report, and give each evaluation's difference from the first."""
    if len(evaluations) < 2:
        return {}
    comparison = compare(evaluations)
    write_comparison(comparison, out, rule)
    return comparison.differences
