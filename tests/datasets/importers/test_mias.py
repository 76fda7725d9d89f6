from collections import Counter
from contextlib import suppress

import numpy as np
from downloads import Imported, boxes, save, slips
from hypothesis import given, settings
from hypothesis import strategies as st

from mammolens.datasets.importers.mias import parse_info
from mammolens.datasets.manifest import read_manifest
from mammolens.errors import MammolensError

INFO = """REFNUM BG CLASS SEVERITY X Y RADIUS
mdb001 G CIRC B 500 400 100
mdb001 G MISC M 200 1013 30\r
mdb002 D NORM
mdb003 F CIRC B
mdb004 D CALC M *NOTE 3*
mdb005 D ARCH M 500 400 100
mdb006 D SPIC M 500 4
mdb001 and mdb002 are one woman.
"""


def test_list_is_imported_with_its_traps(tmp_path):
    save(tmp_path / "in/Info.txt", INFO)
    for number in range(1, 7):
        save(tmp_path / f"in/mdb00{number}.pgm", np.zeros((1024, 1024), np.uint8))
    got = Imported("mias", tmp_path / "in", tmp_path / "out")
    assert [(c.patient, c.side, c.finding, c.diagnosis) for c in got.cases] == [
        ("mias001", "R", "mass", None),
        ("mias001", "L", "none", None),
        ("mias002", "R", "unannotated", "benign"),
        ("mias002", "L", "unannotated", "malignant"),
    ]
    assert boxes(got.cases[0]) == [(400, 523, 600, 723), (170, 0, 230, 40)]
    assert [mass.diagnosis for mass in got.cases[0].masses] == ["benign", "malignant"]
    assert ([*got.reasons("left out")], [*got.reasons("failed")]) == (["mdb005"], ["mdb006"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, len(INFO)), st.integers(0, 12), st.text("019-*²٣ \nBM", max_size=6))
def test_damaged_line_never_reads_as_normal(at, cut, text):
    with suppress(MammolensError):
        images = parse_info(INFO[:at] + text + INFO[at + cut :])
        findings = [finding for lines in images.values() for finding in lines if finding]
        assert all(len(finding.circle) in (0, 3) for finding in findings)
        assert sum(finding.kind is None for finding in findings) <= 1


def test_no_slip_of_one_character_loses_one_of_two_masses():
    for text in slips(INFO):
        with suppress(MammolensError):
            lines = parse_info(text)["mdb001"]
            assert len(lines) == 2 or None in lines, text


def test_real_list_matches_the_reduced_set(shared_data, tmp_path):
    info = save(tmp_path / "in/Info.txt", (shared_data / "samples/mias/Info.txt").read_bytes())
    kinds = Counter(f.kind for findings in parse_info(info.read_text()).values() for f in findings)
    assert (kinds.total(), kinds["CIRC"], kinds["SPIC"], kinds["MISC"]) == (330, 25, 19, 15)
    (tmp_path / "in/images").symlink_to(shared_data / "mias/images")
    ours, theirs = (
        [
            (c.image, c.patient, c.side, c.finding, [m.diagnosis for m in c.masses], boxes(c))
            for c in cases
        ]
        for cases in (
            Imported("mias", tmp_path / "in", tmp_path / "out").cases,
            read_manifest(shared_data / "mias/manifest.csv"),
        )
    )
    assert ours == theirs
