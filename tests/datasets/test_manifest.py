from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.cells import as_text, from_text
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.errors import MammolensError

STORED = Path(__file__).parents[1] / "stored" / "manifest-1" / "manifest.csv"
CLEAN = STORED.read_text(encoding="utf-8")
HEADER, _, BODY = CLEAN.partition("\n")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("manifests") / "m.csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_manifest(path)

    return read


def test_stored_example_opens():
    a, b, c, d = read_manifest(STORED)
    folder, density = STORED.parent.resolve(), {"density": "3"}
    masses = (
        TrueMass(
            folder / "masks/a_1.png", None, "malignant", {"diagnosis_source": "pathology"} | density
        ),
        TrueMass(
            None, (410.5, 900, 1655, 1130), "benign", {"diagnosis_source": "follow-up"} | density
        ),
    )
    image = folder / "images/a.dcm"
    assert a == Case(image, "P01", "mass", masses, None, "S1", "train", "L", "CC", 0.07, density)
    assert (b.finding, b.masses) == ("none", ())
    assert (c.finding, c.diagnosis, c.split) == ("unannotated", "benign", "val")
    assert (d.patient, d.masses[0].diagnosis) == ("Müller-7", None)


def replaced(*pairs, text=CLEAN):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


SAVED_FORMS = {
    "semicolons": replaced((",", ";")),
    "decimal commas": replaced((",", ";"), ("0.", "0,")),
    "tabs": replaced((",", "\t")),
    "byte-order mark and CRLF": "\ufeff" + replaced(("\n", "\r\n")),
    "old Mac line ends": replaced(("\n", "\r")),
    "letter case": HEADER.upper().replace("_MM", " mm") + "\n" + replaced(
        ("none", "None"), ("malignant", "MALIGNANT"), (",L,CC", ",left,cc"), text=BODY
    ),
    "split names": replaced(("train", "Training"), ("val", "validation"), ("test", "TEST")),
    "blank rows": "\n" + replaced(("\n", "\n,,,\n  \n")),
    "title rows": 'Our "image, patient list,,,\nsep=,\n\n' + CLEAN,
    "backslashes": replaced(("/", "\\")),
    "spaces": replaced((",", " , ")),
    "empty columns": replaced(("\n", ",,\n")),
    "NA from R": replaced(("none,,,,,,,", "none,NA,NA,NA,NA,NA,NA,")),
    "whole numbers from pandas": replaced((",3\n", ",3.0\n")),
    "header again": replaced(("images/b", HEADER + "\nimages/b")),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_spreadsheet_form_reads_like_the_clean_file(read, form):
    assert read(SAVED_FORMS[form]) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("image,patient\n", "no rows"),
        ("image,patient_id\na,1", "no column 'patient'.*patient_id"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("image,patient,mask,Mask\na,1,m,n", "two columns are called 'mask'"),
        ("image,patient,mask\na,1,", "line 2: a has no mask and no box"),
        ("image,patient,finding\na,1,normal", "mass, none, unannotated"),
        ("image,patient,finding,mask\na,1,none,m", "yet the row has a mask"),
        ("image,patient,finding,diagnosis\na,1,none,malignant", "'unannotated'"),
        ("image,patient,mask\na,,m", "patient is empty"),
        ("image,patient,mask\na,1.23E+15,m", "rounded a long id"),
        ("image,patient,mask,split\na,1,m,tset", "train, val, test"),
        ("image,patient,mask,diagnosis\na,1,m,1", "benign, malignant"),
        ("image,patient,mask,pixel_mm\na,1,m,70", "millimetres"),
        ("image,patient,mask,pixel_mm\na,1,m,0,07", "5 cells and the header has 4"),
        ("image,patient,x0,y0,x1,y1\na,1,1,2,3,", "lacks a corner"),
        ("image,patient,x0,y0,x1,y1\na,1,400,500,30,30", "width and height"),
        ("image,patient,x0,y0,x1,y1\na,1,1,1,inf,3", "plain number"),
        ('image,patient,x0,y0,x1,y1\na,1,1,1,"1,234",3', "1.234 or 1234"),
        ("image,patient,mask,split\na,1,m,train\n./a,1,n,test", "line 3.*'train' on line 2"),
        ("image,patient,finding,mask\na,1,none,\na,1,,m", "must agree"),
        ("image,patient,mask\na,1,m\na,1,m", "repeats the mass of line 2"),
        ('image,patient,mask,note\na,1,m,"big\nb,2,n,\n', "line 2: a quote opens"),
    ],
)
def test_faulty_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(MammolensError, match=f"m.csv.*{cause}"):
        read(content)


def test_written_manifest_reads_back_from_another_folder(tmp_path):
    cases = read_manifest(STORED)
    write_manifest(tmp_path / "new" / "copy.csv", cases)
    assert read_manifest(tmp_path / "new" / "copy.csv") == cases


def test_files_beside_a_manifest_get_relative_paths(tmp_path):
    write_manifest(tmp_path / "m.csv", [Case(tmp_path / "in" / "a.png", "1", "none")])
    assert (tmp_path / "m.csv").read_text().splitlines()[1] == "in/a.png,1,,none"


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    case = Case(tmp_path / "-a.png", "=1+1", "none", columns={"note": "@SUM(A1)", "age": "-3.5"})
    write_manifest(tmp_path / "m.csv", [case])
    assert (tmp_path / "m.csv").read_text().splitlines()[1] == "'-a.png,'=1+1,,none,'@SUM(A1),-3.5"
    assert read_manifest(tmp_path / "m.csv") == [replace(case, image=case.image.resolve())]


def test_linked_image_is_the_file_that_it_points_to(tmp_path):
    (tmp_path / "link.png").symlink_to("real.png")
    (tmp_path / "m.csv").write_text("image,patient,finding\nlink.png,1,none\nreal.png,1,none")
    assert [case.image.name for case in read_manifest(tmp_path / "m.csv")] == ["real.png"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("'=+-@\t 1.a", max_size=5))
def test_any_text_survives_its_cell(text):
    assert from_text(as_text(text)) == text
    assert as_text(text).lstrip()[:1] not in ("=", "+", "@")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 30), st.text(',;"\n\r\0\\/.-9eé\u2028 ', max_size=6)
)
def test_damaged_manifest_is_read_or_refused_and_never_gains_a_clear_image(read, at, cut, text):
    try:
        cases = read(CLEAN[:at] + text + CLEAN[at + cut :])
    except MammolensError:
        return
    assert sum(case.finding == "none" for case in cases) <= 1
    assert all(bool(case.masses) == (case.finding == "mass") for case in cases)
