from pathlib import Path

import numpy as np
import pytest

from mammolens.datasets.case import Case
from mammolens.datasets.checks import join_copies, refuse_leaks
from mammolens.errors import MammolensError

ONE, TWO = Path("/one/manifest.csv"), Path("/two/manifest.csv")
X, Y = (np.random.default_rng(seed).bytes(32).hex() for seed in (1, 2))


def case(image, patient, split, **columns):
    return Case(Path(image), patient, "none", split=split, columns=columns)


@pytest.mark.parametrize(
    ("manifests", "leak"),
    [
        ({ONE: [case("/a", "p1", "train"), case("/b", "P1", "val")]}, "p1 is in train.*val"),
        ({ONE: [case("/a", "1", None), case("/b", "1", "test")]}, "1 is in train.*test"),
        ({ONE: [case("/a", "1", None, fold="1"), case("/b", "1", None, fold="2")]}, "fold 2"),
        ({ONE: [case("/a", "1", "train")], TWO: [case("/a", "2", "val")]}, "same picture"),
        ({ONE: [case("/in/a", "1", "train")], TWO: [case("/in/b", "1", "val")]}, "patient 1"),
        (
            {ONE: [case("/x/a", "1", "train")], ONE.with_stem("b"): [case("/y/b", "1", "val")]},
            "patient 1",
        ),
        (
            {ONE: [case("/x/a", "P_00041", "train")], TWO: [case("/y/b", "P_00041", "test")]},
            "P_00041",
        ),
    ],
)
def test_leak_is_refused_and_named(manifests, leak):
    with pytest.raises(MammolensError, match=leak):
        refuse_leaks(manifests, {})


def test_two_data_sets_may_both_have_a_patient_1_but_not_one_picture():
    manifests = {ONE: [case("/one/a", "1", "train")], TWO: [case("/two/b", "1", "test")]}
    refuse_leaks(manifests, {Path("/one/a"): X, Path("/two/b"): Y})
    with pytest.raises(MammolensError, match=r"/one/a.*/two/b.*same picture"):
        refuse_leaks(manifests, {Path("/one/a"): X, Path("/two/b"): X})


def test_copy_within_a_split_is_no_leak_and_joins_its_patients():
    cases = [case(f"/{n}", patient, "train") for n, patient in enumerate("CBBAD")]
    fingerprints = {Path(f"/{n}"): code for n, code in enumerate((X, X, Y, Y))}
    refuse_leaks({ONE: cases}, fingerprints)
    assert [case.patient for case in join_copies(cases, fingerprints)] == [*"AAAAD"]
