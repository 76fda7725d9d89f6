"""From a manifest to a copy of it with splits and folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.checks import fingerprint_files, join_copies
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.splits import patient_key, split_cases, with_folds
from mammolens.datasets.summary import counted, describe
from mammolens.errors import UsageError

_TEST_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class SplitPlan:
    """Shares of the patients. Test rows stay as they are, unless `redraw_test` is set.

    Without a `test` share, a fifth is drawn, unless there are test rows already or `folds`.
    """

    val: float = 0.15
    test: float | None = None
    folds: int | None = None
    seed: int = 0
    redraw_test: bool = False


def split_manifest(
    manifest: Path, out: Path, plan: SplitPlan, watch: Callable[[float], None] = lambda done: None
) -> list[str]:
    """Write `out`, which must be new, and return lines that say what it holds and what moved."""
    if out.exists():
        raise UsageError(f"{out}: it exists already. Name a new file with --out.")
    before = read_manifest(manifest)
    cases = [replace(case, split=None) for case in before] if plan.redraw_test else before
    tested = sum(case.split == "test" for case in cases)
    if tested and (plan.test or tested == len(cases)):
        raise UsageError(
            f"{manifest}: {tested} of its {len(cases)} images are a test split already, and other "
            "people's figures may rest on it. To draw a new one all the same, add --redraw-test."
        )
    test = plan.test if plan.test is not None else 0 if tested or plan.folds else _TEST_SHARE
    # Drawing once without the pictures refuses an impossible plan before they are all read.
    _drawn(cases, plan, test)
    fingerprints = {}
    for image, code in fingerprint_files(case.image for case in cases):
        fingerprints[image] = code
        watch(len(fingerprints) / len(cases))
    drawn = _drawn(join_copies(cases, fingerprints), plan, test)
    after = [replace(new, patient=old.patient) for old, new in zip(cases, drawn, strict=True)]
    write_manifest(out, after)

    pairs = list(zip(before, drawn, strict=True))
    joined = {patient_key(old) for old, new in pairs if patient_key(old) != patient_key(new)}
    into_test = sum(old.split != new.split == "test" for old, new in pairs) if tested else 0
    left_test = sum(new.split != old.split == "test" for old, new in pairs)
    remarks = [
        (tested, "image", "Kept in test"),
        (into_test, "image", "Moved to test, where their patient or picture is already"),
        (left_test, "image", "Moved out of test"),
        (len(joined), "patient", "Kept with another patient who has the same picture"),
        (len(cases) - len(fingerprints), "image", "Unreadable, so not searched for copies"),
    ]
    return describe(after) + [f"{text}: {counted(n, noun)}." for n, noun, text in remarks if n]


def _drawn(cases: list[Case], plan: SplitPlan, test: float) -> list[Case]:
    cases = split_cases(cases, plan.val, test, plan.seed)
    return with_folds(cases, plan.folds, plan.seed) if plan.folds else cases
