"""The manual, from its own text: examples run, no command or option is stale, and links hold."""

import os
import re
import shlex
import shutil
import subprocess
from importlib.metadata import metadata
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer
from downloads import save, save_table
from markdown_it import MarkdownIt
from tiny_recipe import TINY_RECIPE
from typer.testing import CliRunner

from mammolens.cli import app
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.synthetic import draw_view, to_dicom, write_data_set, write_study
from mammolens.imaging.reading import read_stored
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result
from mammolens.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [page.relative_to(ROOT) for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]

# What each page takes for granted, from `belongings`, and the last thing that its examples make.
WALKS = {
    "README.md": ("scans", "out/report.html"),
    "docs/predicting.md": ("scans another.dcm", "out/studies.csv"),
    "docs/inputs.md": ("", ""),
    "docs/archives.md": ("archive last-night", "out/report.html"),
    "docs/data.md": ("Downloads study pathology.csv", "study-data/manifest.csv"),
    "docs/evaluation.md": ("data out other-tool", "scores-python/metrics.json"),
    "docs/comparing.md": ("data scores-baseline scores-new", "cv/report.html"),
    "docs/calibrating.md": ("site scans", "out/report.html"),
    "docs/training.md": ("my-set reviewed scans tiny.toml", "runs/ours/model/model.json"),
}
# Hours of training become seconds, and nothing is read outside the test's folder.
SHRUNK = {
    r"train mammolens": "train tiny.toml",
    r"cross-validate mammolens": "cross-validate region-growing",
    r"--from shipped": "--from runs/first",
    r" --minutes \d+": "",
    r"--folds \d+": "--folds 2",
    r" (/|~/)": " ",
}
# These start the tests themselves, or several machines' worth of processes.
ONLY_PARSED = re.compile(r"^(make|ray|torchrun) ", re.MULTILINE)
OTHER_PROGRAMS_OPTIONS = {"--disable-usage-stats"}


def tokens(page):
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples(page):
    fences = (token for token in tokens(page) if token.type == "fence")
    return [(fence.info, fence.content) for fence in fences if fence.info in ("sh", "python")]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    """A reader's own files, under the names that the pages give them."""
    home = tmp_path_factory.mktemp("reader")
    (home / "last-night").touch()
    os.utime(home / "last-night", (0, 0))
    write_study(home / "archive", rows=384)[0].rename(home / "another.dcm")
    to_dicom(draw_view(seed=1, rows=384)).save_as(save(home / "scans/scan.dcm", b""))
    cases = read_manifest(write_data_set(home / "data", patients=7))
    for name in ("site", "my-set", "reviewed"):
        (home / name).symlink_to("data")
    for name in ("scores-baseline", "scores-new"):
        save(
            home / name / "evaluation.json",
            (ROOT / "tests/stored/evaluation-1/evaluation.json").read_bytes(),
        )
    detector = TINY_RECIPE.split("[examiner]")[0]
    save(home / "tiny.toml", detector.replace("steps = 120", "steps = 40"))
    lines = (to_line(Result(str(case.image), "ok", masses=())) for case in cases)
    save(home / "out/results.jsonl", "".join(lines))
    for case in cases:
        save(home / "other-tool" / case.image.name, 0 * read_stored(case.image))
    write_downloads(home, [case for case in cases[::2] if case.masses])
    return home


def write_downloads(home, cases):
    """The same images as a CBIS-DDSM download, and as a study of the reader's own."""
    header = "patient_id,pathology,image file path,ROI mask file path,cropped image file path"
    download, tables = home / "Downloads/CBIS-DDSM", {"train": [], "test": []}
    for number, case in enumerate(cases):
        top, (mass,) = f"Mass-Training_P_0000{number}_LEFT_CC", case.masses
        for path in (download / top / "1.png", home / f"study/P{number}_L.png"):
            save(path, case.image.read_bytes())
        for path in (download / f"{top}_1/1.png", home / f"study/P{number}_L_mask.png"):
            save(path, mass.mask.read_bytes())
        tables["train" if number else "test"] += [(number, mass.diagnosis, top, *[f"{top}_1"] * 2)]
    for part, rows in tables.items():
        save_table(download / f"mass_case_description_{part}_set.csv", [header.split(","), *rows])
    save(home / "pathology.csv", "patient,diagnosis\nP0,malignant\n")


def commands(script):
    """The arguments of each call of mammolens, and the shell command that is piped into it."""
    calls = r"(?:^|^(.*)\| |-m )mammolens ([^&|#\n]*)"
    for piped, line in re.findall(calls, script.replace("\\\n", ""), re.MULTILINE):
        yield shlex.split(line), piped


@pytest.mark.parametrize("page", WALKS)
def test_examples_run_in_the_order_of_their_page(page, belongings, tmp_path, monkeypatch):
    """In this process, since importing PyTorch for each command would take most of the time."""
    monkeypatch.chdir(tmp_path)
    given, made = WALKS[page]
    for name in given.split():
        (shutil.copytree if (belongings / name).is_dir() else shutil.copy2)(belongings / name, name)
    runnable = [example for example in examples(page) if not ONLY_PARSED.search(example[1])]
    assert runnable
    for language, code in runnable:
        for pattern, replacement in SHRUNK.items():
            code = re.sub(pattern, replacement, code)
        if language == "python":
            exec(code, {})
        for arguments, piped in commands(code):
            fed = subprocess.check_output(piped, shell=True)
            done = CliRunner().invoke(app, arguments, fed, catch_exceptions=False)
            assert done.exit_code == 0, f"{arguments}: {done.output}"
    assert Path(made).exists()


def with_subcommands(command):
    yield command
    for subcommand in getattr(command, "commands", {}).values():
        yield from with_subcommands(subcommand)


@pytest.fixture(scope="module")
def idle():
    """The real command line, which here does no work but for reading a recipe."""

    def read_only_the_recipe(recipe=None, changes=None, **_):
        if recipe:
            read_recipe(recipe, changes or ())

    root = typer.main.get_command(app)
    for command in with_subcommands(root):
        command.callback = read_only_the_recipe
    return root


def make_up_files(words):
    for word in words:
        if word.endswith((".csv", ".txt")):
            save(Path(word), "")
        elif not word.startswith(("/", "-")):
            Path(word).mkdir(parents=True, exist_ok=True)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_commands_options_and_extras_exist(page, idle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "".join(code for language, code in examples(page) if language == "sh")
    for arguments, _ in commands(script):
        make_up_files(arguments)
        idle.main(arguments, standalone_mode=False)

    spans = " ".join(token.content for token in tokens(page) if token.type == "code_inline")
    known = {name for c in with_subcommands(idle) for option in c.params for name in option.opts}
    assert set(re.findall(r"--[a-z-]+", spans)) - known - {"--help"} <= OTHER_PROGRAMS_OPTIONS
    extras = set(metadata("mammolens").get_all("Provides-Extra"))
    assert set(re.findall(r'"\.\[(\w+)\]"', script + spans)) <= extras


def anchors(page):
    """As GitHub makes them from the headings."""
    pairs = pairwise(tokens(page))
    headings = (text.content for before, text in pairs if before.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    links = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    for link in (link for link in links if link and "://" not in link):
        name, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / (name or page.name)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    links = {token.attrs.get("href") for token in tokens("README.md")}
    assert {page.as_posix() for page in PAGES} - links == {"README.md"}
