"""How long a reader waits: for the next case, for a long work list, and for a large report.

    python benchmarks/review.py [--cases 8] [--images 10000] [--results 200000] [--dicom FILE]

The studies are four full-size views each: synthetic ones, or copies of the file given with --dicom.
It needs the dev extra, and chromium on the PATH.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from playwright.sync_api import sync_playwright

from mammolens.batch.pipeline import analyse_files
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.imaging.reading import read_mammogram
from mammolens.outputs.jsonl import to_line
from mammolens.outputs.previews import PreviewStore, make_preview
from mammolens.outputs.report import MOST_PICTURED, write_report

VIEWS = list(product("RL", ("CC", "MLO")))
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# From the key to the frame after the one that shows every picture of the next case.
NEXT_CASE = """() => new Promise((resolve) => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "j", bubbles: true }));
  const check = () => document.body.dataset.case
    ? requestAnimationFrame(() => resolve((performance.now() - start) / 1000))
    : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""


def studies(result, images):
    """Results that name distinct files, by way of links, in studies of falling suspicion."""
    for number in range(images):
        side, view = VIEWS[number % 4]
        source = Path(result.source).with_name(f"{number}.dcm")
        if number < 400 and not source.exists():
            source.symlink_to(result.source)
        place = {"study": f"{number // 4:08}", "side": side, "view": view}
        yield replace(result, source=str(source), suspicion=1 - number / images, **place)


def written(path, results):
    with path.open("w") as file:
        file.writelines(map(to_line, results))
    return path


@contextmanager
def timed(what):
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s")


def open_page(page, url):
    page.goto(url)
    page.wait_for_selector("body[data-case]")


def time_next_case(page, what, cases, pause_s):
    waits = []
    for _ in range(cases):
        page.wait_for_timeout(1000 * pause_s)
        waits.append(page.evaluate(NEXT_CASE))
    print(f"{what}: median {statistics.median(waits):.3f} s, longest {max(waits):.3f} s")


def time_server(page, folder, result, options):
    results = written(folder / "results.jsonl", studies(result, options.images))
    command = [sys.executable, "-m", "mammolens", "serve", str(results), "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            with timed(f"Starting the server on {options.images:,} images"):
                url = re.search(r"http\S+", server.stdout.readline() + server.stdout.readline())[0]
            with timed("Opening the page, with its first case"):
                open_page(page, url)
            with timed("Fetching the work list"):
                page.evaluate("async () => (await (await fetch('/api/cases')).json()).rows.length")
            with timed("Searching it"):
                page.fill("#search", ".dcm")
            page.keyboard.press("Escape")
            time_next_case(page, "Next case, after reading for 3 s", options.cases, 3)
            time_next_case(page, "Next case, without a pause", options.cases, 0)
        finally:
            server.terminate()


def time_report(page, folder, result, options):
    mammogram, previews = read_mammogram(result.source), PreviewStore(folder / "previews")
    with timed(f"Ten previews of {mammogram.width} x {mammogram.height} pixels"):
        for _ in range(10):
            preview = make_preview(mammogram)
    for urgent in islice(studies(result, options.results), MOST_PICTURED):
        previews.add(urgent, preview)
    results = written(folder / "many.jsonl", studies(result, options.results))
    report = folder / "report.html"
    with timed(f"Writing the report of {options.results:,} results"):
        write_report(results, report, previews)
    with timed(f"Opening its {report.stat().st_size / 1e6:.0f} MB"):
        open_page(page, report.as_uri())
    time_next_case(page, "Next case in it", options.cases, 0.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=8)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--results", type=int, default=200_000)
    parser.add_argument("--dicom", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, view = Path(scratch), Path(scratch, "view.dcm")
        if options.dicom:
            shutil.copy(options.dicom, view)
        else:
            to_dicom(draw_view(rows=3328)).save_as(view)
        [result] = analyse_files([view])
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        time_server(page, folder, result, options)
        time_report(page, folder, result, options)


if __name__ == "__main__":
    main()
