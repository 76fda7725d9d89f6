from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.splits import fold_numbers, split_cases, with_folds
from mammolens.errors import UsageError

KINDS = "malignant", "benign", "none"
QUICK = settings(max_examples=50, derandomize=True, deadline=None)


def cohort(kinds):
    """Each patient has an image of her kind, and up to two clear ones."""
    cases = []
    for number, kind in enumerate(kinds):
        clear = Case(Path(f"{number}.png"), f"p{number}", "none")
        masses = (TrueMass(box=(0, 0, 1, 1), diagnosis=kind),)
        cases.append(clear if kind == "none" else replace(clear, finding="mass", masses=masses))
        cases += [
            replace(clear, image=Path(f"{number}-{n}"), patient=f"P{number}")
            for n in range(number % 3)
        ]
    return cases


def parts_of_patients(cases, parts):
    pairs = {(int(case.patient[1:]), part) for case, part in zip(cases, parts, strict=True)}
    assert len(pairs) == len(dict(pairs)), "a patient is in two parts"
    return dict(pairs)


cohorts = st.lists(st.sampled_from(KINDS), min_size=7, max_size=90)


@QUICK
@given(cohorts, st.floats(0.05, 0.3), st.floats(0.05, 0.4), st.integers(0, 9))
def test_split_keeps_patients_whole_and_each_diagnosis_in_proportion(kinds, val, test, seed):
    cases = cohort(kinds)
    parts = parts_of_patients(cases, [case.split for case in split_cases(cases, val, test, seed)])
    counts = Counter((part, kinds[patient]) for patient, part in parts.items())
    for part, share in {"train": 1 - val - test, "val": val, "test": test}.items():
        assert part in parts.values()
        for kind in KINDS:
            assert counts[part, kind] == pytest.approx(share * kinds.count(kind), abs=2)


@QUICK
@given(cohorts, st.integers(2, 7), st.randoms(use_true_random=False))
def test_folds_are_even_and_do_not_depend_on_the_order_of_rows(kinds, folds, random):
    cases = cohort(kinds)
    parts = parts_of_patients(cases, fold_numbers(cases, folds))
    for kind in KINDS:
        sizes = Counter(fold for patient, fold in parts.items() if kinds[patient] == kind)
        counts = [sizes[fold] for fold in range(1, folds + 1)]
        assert max(counts) - min(counts) <= 1
    random.shuffle(cases)
    assert parts_of_patients(cases, fold_numbers(cases, folds)) == parts


def test_seed_changes_the_draw():
    cases = cohort(KINDS * 10)
    assert fold_numbers(cases, 5, seed=1) != fold_numbers(cases, 5, seed=2)


def test_test_patient_stays_in_test_and_gets_no_fold():
    cases = [replace(c, split="test") if c.patient == "p2" else c for c in cohort(KINDS * 4)]
    drawn = with_folds(split_cases(cases, 0.2, 0), 3)
    tested = [case for case in drawn if case.split == "test"]
    assert [case.patient for case in tested] == ["p2", "P2", "P2"]
    assert [case for case in drawn if "fold" not in case.columns] == tested


def test_impossible_division_is_refused():
    with pytest.raises(UsageError, match="too few"):
        fold_numbers(cohort(KINDS), 10**9)
    with pytest.raises(UsageError, match="leave patients to train on"):
        split_cases(cohort(KINDS), 0.5, 0.5)
