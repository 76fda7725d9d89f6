import cv2
import numpy as np
import pytest
from browsing import (
    MARKUP,
    analysed,
    drag,
    middle,
    pane,
    square,
    tab,
    wait_for_case,
    write_results,
)
from playwright.sync_api import expect

from mammolens.outputs import report
from mammolens.outputs.previews import PreviewStore
from mammolens.result import Result

pytest_plugins = ["browsing"]


def written(results, **options):
    path = results.with_name("report.html")
    report.write_report(results, path, PreviewStore(results.with_name("previews")), **options)
    return path.as_uri()


@pytest.fixture(scope="module")
def url(batch):
    return written(batch, note="Synthetic <b>")


@pytest.fixture
def page(browser, url):
    with tab(browser, url) as page:
        wait_for_case(page, "aaaa")
        yield page


def greys(locator):
    return cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), 0).astype(float)


def test_first_screen_has_the_order_the_verdicts_and_the_refusals(page):
    names = ["Study aaaa", f"{MARKUP}.png", "clear.png", "Study bbbb"]
    expect(page.locator(".row b")).to_have_text(names)
    verdicts = ["suspicious", "benign-looking", "no mass", "incomplete"]
    expect(page.locator(".row .verdicts")).to_have_text(verdicts)
    expect(page.locator("#findings header .line")).to_have_text(
        ["Studysuspicious", "Right breastno mass", "Left breastsuspicious"]
    )
    # The diagonal of 39 pixels, and one more pixel, at 0.5 mm; 40 x 40 pixels of 0.25 mm².
    expect(page.locator(".card")).to_have_text(["28 mm, 400 mm²#1Mass 88%Malignant 81%"])
    for text in (
        "2 files not analysed",
        "the pixel data ends early",
        "Research use",
        "Synthetic <b>",
    ):
        expect(page.get_by_text(text)).to_be_in_viewport()
    expect(page.locator("#refused")).to_contain_text(f"</script>{MARKUP}")
    expect(page.locator("#findings")).to_contain_text("implant")


def test_study_hangs_back_to_back_with_its_mark_mirrored_along(page):
    captions = ["Right CC", "Left CCimplant · shown mirrored", "Right MLO", "Left MLO"]
    expect(page.locator("figcaption")).to_have_text(captions)
    right, left = (greys(pane(page, name)).mean(axis=0) for name in ("Right CC", "Left CC"))
    assert right[-30:].mean() > 3 * right[:30].mean()
    assert left[:30].mean() > 3 * left[-30:].mean()
    # The square lies 30 pixels from the stored picture's right edge, and is 40 wide.
    box, mark = pane(page, "Left CC").bounding_box(), page.locator(".mark .line").bounding_box()
    assert (mark["x"] - box["x"]) / mark["width"] == pytest.approx(30 / 40, abs=0.15)


def test_zoom_pan_outlines_and_threshold(page):
    line = page.locator(".mark .line")
    width, (x, y) = line.bounding_box()["width"], middle(line)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"() => document.querySelector('.halo').getBBox().width > {1.5 * width}")
    assert middle(line) == pytest.approx((x, y), abs=2)
    drag(page, (x, y + 100), (x + 20, y + 130))
    assert middle(line) == pytest.approx((x + 20, y + 30), abs=2)
    page.keyboard.press("0")
    assert line.bounding_box()["width"] == pytest.approx(width)
    page.keyboard.press("o")
    expect(line).to_be_hidden()
    page.get_by_role("button", name="Outlines").click()
    expect(line).to_be_visible()
    page.locator("#threshold").fill("0.2")
    expect(line).to_have_count(2)
    page.locator("#threshold").fill("0.9")
    expect(page.get_by_text("2 marks with a lower score")).to_be_visible()


def test_window_and_level_change_the_picture(page):
    picture = pane(page, "Right CC")
    before = greys(picture)
    tissue = (before > 60) & (before < 150)
    page.get_by_label("Brightness").fill("0.2")
    assert np.median((greys(picture) - before)[tissue]) == pytest.approx(0.2 * 255, abs=2)
    page.keyboard.press("0")
    x, y = middle(picture)
    drag(page, (x - 100, y), (x + 100, y), button="right")
    assert greys(picture)[tissue].std() > 1.5 * before[tissue].std()


def test_keys_go_through_cases_and_a_failed_view_is_plain(page):
    page.keyboard.press("v")
    expect(page.locator(".pane")).to_have_count(2)
    page.keyboard.press("z")
    expect(page.locator("figcaption")).to_have_text(["Left CCimplant · shown mirrored"])
    page.locator("#threshold").fill("0.2")
    page.keyboard.type("+++")
    page.locator(".card").last.click()
    assert middle(page.locator(".selected .halo")) == pytest.approx(
        middle(page.locator(".pane")), abs=2
    )
    page.keyboard.press("ArrowDown")
    wait_for_case(page, MARKUP)
    expect(page.locator(".card b")).to_have_text("40 px")
    expect(page.locator("#findings")).to_contain_text(f"Station: {MARKUP}")
    page.locator("#filter").select_option("Incomplete")
    page.keyboard.press("j")
    wait_for_case(page, "bbbb")
    expect(pane(page, "Right CC")).to_contain_text("Not analysedthe pixel data ends early")
    expect(page.locator("#findings header .line")).to_have_text(
        ["Studyincomplete", "Right breastincomplete", "Left breastno mass"]
    )


def test_large_batch_is_capped_and_says_so(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_PICTURED", 2)
    monkeypatch.setattr(report, "MOST_LISTED", 500)
    results = [analysed(f"{n}.png", square(9, 9, 0.5 + n / 2000, 0.9)) for n in range(1000)]
    results += [Result(f"{n}.dcm", "error", "it is empty") for n in range(503)]
    with tab(browser, written(write_results(tmp_path / "results.jsonl", results))) as page:
        wait_for_case(page, "999.png")
        expect(page.locator("#cap")).to_contain_text("first 2 images and lists the first 500")
        expect(page.locator("#overview")).to_contain_text("1,000 suspicious")
        expect(page.locator("#refused")).to_contain_text("And 3 more files")
        assert page.locator(".row").count() < 30
        page.locator("#cases").evaluate("list => list.scrollTop = list.scrollHeight")
        page.locator(".row", has_text="500.png").click()
        expect(page.locator(".fault")).to_contain_text("Only the most suspicious images have one")


def test_report_of_refusals_alone_claims_nothing(browser, tmp_path):
    results = write_results(tmp_path / "results.jsonl", [Result("\udcff.dcm", "error", "cut off")])
    with tab(browser, written(results)) as page:
        expect(page.get_by_text("No image was analysed.")).to_be_visible()
        expect(page.get_by_text("cut off")).to_be_visible()
        assert "no mass" not in page.locator("#overview").inner_text()
