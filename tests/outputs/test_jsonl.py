import json
from dataclasses import replace

import pytest

from mammolens.errors import MammolensError
from mammolens.header import Spacing, Window
from mammolens.mass import Mass
from mammolens.outputs.jsonl import from_line, to_line
from mammolens.result import Result


def test_result_comes_back_whole_beside_further_fields():
    mass = Mass(0.9, None, (1, 2, 3, 4), ((1.5, 2.5), (2.5, 2.5), (2.5, 3.5)))
    result = Result("a\n.dcm", "ok", masses=(mass,), spacing=Spacing(0.1, 0.2), tags={"A": "é"})
    result = replace(result, window=Window("SIGMOID", 2000, 900))
    line = to_line(result, mask="masks/a.png")
    assert line.count("\n") == 1
    assert json.loads(line)["masses"][0]["box"] == [1, 2, 3, 4]
    assert from_line(line, "here") == result


def test_mass_without_a_malignancy_is_unrated():
    line = '{"source": "a", "status": "ok", "masses": [{"score": 0.9, "box": [1, 2, 3, 4]}]}'
    assert from_line(line, "here").masses == (Mass(0.9, None, (1, 2, 3, 4)),)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"source": "a", "status": "ok", "masses": null}', "no list of masses"),
        ('{"source": "a", "status": "error", "format": 99}', "newer"),
        ('{"source": "a", "stat', "not valid JSON"),
    ],
)
def test_bad_line_names_its_place_and_cause(line, cause):
    with pytest.raises(MammolensError, match=f"^here: .*{cause}"):
        from_line(line, "here")
