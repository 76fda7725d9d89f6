"""Cross-validation: a model for each fold, and one evaluation of all held-out patients."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammolens.analysis.model_folder import find_model, read_card
from mammolens.datasets.case import Case
from mammolens.datasets.checks import fingerprint_files, join_copies, refuse_leaks
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.splits import FOLD_COLUMN, patient_key, with_folds
from mammolens.errors import UsageError
from mammolens.evaluation.answers import Analyse, Answers
from mammolens.evaluation.independence import Standing, vet
from mammolens.evaluation.record import Evaluation
from mammolens.evaluation.run import evaluate
from mammolens.evaluation.selection import Selection
from mammolens.evaluation.stored_results import store_results, stored_results
from mammolens.training.recipe import Recipe
from mammolens.training.run import Training, Watcher
from mammolens.training.run_folder import changes, keep

PLAN_FORMAT = 1

_PLAN = "cross-validation.json"
_HELD_OUT = Standing(
    "independent",
    "Cross-validation: each patient is judged by a model that neither learnt from her pictures nor "
    "was tuned on them.",
)


@dataclass(frozen=True, slots=True)
class CrossValidation:
    """`folds` None means the manifest's own folds, or else five. `minutes` is for each fold.

    The folds do not depend on `seed`, so any two runs on one manifest can be paired.
    """

    recipe: Recipe
    manifest: Path
    folder: Path
    analyse: Analyse
    folds: int | None = None
    minutes: float | None = None
    seed: int = 0
    start_from: str | Path | None = None
    device: str = "auto"
    watch: Watcher = lambda work, done, figures: None

    def run(self) -> Evaluation:
        """Train and evaluate, or go on where an earlier call stopped."""
        cases = in_folds(self.manifest, self.folds)
        selection = Selection(self.manifest, "cross-validation", cases, cases)
        plan = self._plan(cases)
        standing = self._standing(selection)
        keep(self.folder / _PLAN, plan)
        names = sorted({_fold(case) for case in cases}, key=lambda name: (len(name), name))
        parts = {name: self._held_out(n, name, selection) for n, name in enumerate(names, 1)}
        answers = Answers(
            method=f"{self.recipe.name}, {len(parts)} folds",
            find=lambda case: parts[_fold(case)].find(case),
        )
        return evaluate(selection, answers, self.folder, standing=standing)

    def _plan(self, cases: Sequence[Case]) -> dict[str, object]:
        """What this run is made with. A folder that was begun otherwise is refused."""
        plan: dict[str, object] = {
            "format": PLAN_FORMAT,
            "recipe": self.recipe.model_dump(mode="json"),
            "manifest or folds": hashlib.sha256(repr(cases).encode()).hexdigest(),
            "time limit": self.minutes,
            "seed": self.seed,
            "starting model": self.start_from and str(self.start_from),
        }
        if other := changes(self.folder / _PLAN, plan):
            raise UsageError(
                f"{self.folder}: this cross-validation has another {' and '.join(other)}. "
                "Give the same options to go on with it, or a new folder."
            )
        if any(self.folder.glob("*")) and not (self.folder / _PLAN).exists():
            raise UsageError(f"{self.folder}: it holds other files. Choose an empty folder.")
        return plan

    def _standing(self, selection: Selection) -> Standing:
        """Refuses, before any training, patients whom the starting model has met."""
        if self.start_from is None:
            return _HELD_OUT
        _, standing = vet(selection, read_card(find_model(self.start_from)))
        return _HELD_OUT if standing.kind == "independent" else standing

    def _held_out(self, number: int, name: str, selection: Selection) -> Answers:
        folder = self.folder / f"fold-{number}"
        results = folder / "results.jsonl"
        held = [case for case in selection.cases if _fold(case) == name]
        if not results.exists():
            # Recipes know a data set by the name of its manifest's folder.
            manifest = folder / "data" / selection.data_set / "manifest.csv"
            write_manifest(
                manifest,
                (
                    replace(c, split="test" if _fold(c) == name else "train")
                    for c in selection.cases
                ),
            )
            model = Training(
                self.recipe,
                [manifest],
                folder / "run",
                minutes=self.minutes,
                seed=self.seed,
                start_from=self.start_from,
                device=self.device,
                watch=lambda work, done, note: self.watch(f"Fold {number}: {work}", done, note),
                keep_blank=True,
            ).run()
            store_results(results, self.analyse(model, held))
        return stored_results(results, replace(selection, cases=held))


def in_folds(manifest: Path, folds: int | None) -> list[Case]:
    """The cases with their folds. Patients of the test split stay out: it is kept for the end.

    New folds keep the copies of a picture together. A manifest's own are refused if they do not.
    """
    everyone = read_manifest(manifest)
    tested = {patient_key(case) for case in everyone if case.split == "test"}
    cases = [case for case in everyone if patient_key(case) not in tested]
    if not cases:
        raise UsageError(
            f"{manifest}: all of its patients are in the test split, which is never trained on. "
            "To cross-validate on them, empty the split column in a copy of the manifest."
        )
    own, codes = set(map(_fold, cases)), dict(fingerprint_files(case.image for case in cases))
    if "" in own or len(own) == 1 or folds not in (None, len(own)):
        return with_folds(join_copies(cases, codes), folds or 5)
    refuse_leaks({manifest: [replace(c, split=f"fold {_fold(c)}") for c in cases]}, codes)
    return cases


def _fold(case: Case) -> str:
    return case.columns.get(FOLD_COLUMN, "")
