"""Headless Chromium, and a small batch with known marks for the report and the review page.

PYTEST_DONT_REWRITE
"""

from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from mammolens.analysis.measurement import measured, outline_box
from mammolens.analysis.verdict import image_verdict, suspicion
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.header import Spacing
from mammolens.mass import Mass
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result

MARKUP = '<img src=x onerror="window.hacked=1">'
SPACING = Spacing(0.5, 0.5)
PATIENCE_S = 90

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser(program):
    """Playwright holds the main thread's event loop, so it does not outlast its module."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)


@pytest.fixture(scope="session")
def batch(tmp_path_factory):
    return write_batch(tmp_path_factory.mktemp("batch") / "in")


@contextmanager
def tab(browser, url):
    """A page that must raise no error, break no policy and ask nothing of another host."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
    page.goto(url)
    try:
        yield page
        assert page.evaluate("window.hacked") is None
    finally:
        page.close()
    assert not faults, faults


def wait_for_case(page, name):
    expect(page.locator("body[data-case] #findings h2")).to_contain_text(name)


def pane(page, name):
    return page.locator(".pane", has=page.locator("figcaption", has_text=name))


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, *points, button="left"):
    page.mouse.move(*points[0])
    page.mouse.down(button=button)
    for point in points[1:]:
        page.mouse.move(*point, steps=2)
    page.mouse.up(button=button)


def square(x, y, score, malignancy, side=40):
    """A mass whose outline runs through the outermost pixels of a square."""
    near, far = 0.5, side - 0.5
    outline = (x + near, y + near), (x + far, y + near), (x + far, y + far), (x + near, y + far)
    return Mass(score, malignancy, outline_box(outline), outline)


def analysed(source, *masses, size=(300, 400), spacing=None, **fields):
    return Result(
        str(source),
        "ok",
        width=size[0],
        height=size[1],
        verdict=image_verdict(masses, 0.5, 0.4),
        suspicion=suspicion(masses),
        masses=tuple(measured(mass, spacing) for mass in masses),
        model="by hand",
        threshold=0.5,
        suspicious_from=0.4,
        min_score=0.05,
        spacing=spacing,
        **fields,
    )


def write_results(path, results):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(map(to_line, results)))
    return path


def write_batch(folder):
    """Four cases, listed least suspicious first, and two refused files. Returns results.jsonl.

    Study "aaaa" has a suspicious mark and a faint one on its left CC view, whose pixels are stored
    mirrored. Study "bbbb" has a clear view and a failed one.
    """
    folder.mkdir(exist_ok=True)
    clear = draw_view(1, lesions=[], rows=400)
    cv2.imwrite(str(folder / "clear.png"), clear.eight_bit)
    cv2.imwrite(str(folder / f"{MARKUP}.png"), draw_view(2, rows=400).eight_bit)
    to_dicom(draw_view(3, lesions=[], rows=400)).save_as(folder / "b.dcm")
    partial = {"study": "bbbb", "view": "CC"}
    results = [
        analysed(folder / "clear.png"),
        Result("elsewhere/volume.dcm", "unsupported", f"this is a volume </script>{MARKUP}"),
        analysed(folder / "b.dcm", side="L", **partial),
        Result("elsewhere/cut.dcm", "error", "the pixel data ends early", side="R", **partial),
        analysed(folder / f"{MARKUP}.png", square(40, 180, 0.75, 0.25), tags={"Station": MARKUP}),
    ]
    for side, view in ("L", "MLO"), ("L", "CC"), ("R", "MLO"), ("R", "CC"):
        path, drawn = folder / f"{side}{view}.dcm", draw_view(4, side=side, view=view, rows=400)
        masses = ()
        if (side, view) == ("L", "CC"):
            drawn = replace(drawn, pixels=np.ascontiguousarray(drawn.pixels[:, ::-1]))
            masses = square(230, 150, 0.875, 0.8125), square(250, 220, 0.25, 0.5, side=20)
        to_dicom(drawn).save_as(path)
        header = {"study": "aaaa", "side": side, "view": view, "flags": ("implant",) * bool(masses)}
        results.append(analysed(path, *masses, spacing=SPACING, **header))
    return write_results(folder.with_name("out") / "results.jsonl", results)
