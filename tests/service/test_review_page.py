from pathlib import Path

import cv2
import pytest
from browsing import (
    MARKUP,
    analysed,
    drag,
    middle,
    pane,
    tab,
    wait_for_case,
    write_results,
)
from playwright.sync_api import expect
from reviewing import marks_of, open_case, serving

from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.synthetic import draw_view

pytest_plugins = ["reviewing"]


@pytest.fixture
def page(browser, client):
    with tab(browser, client.page) as page:
        wait_for_case(page, "aaaa")
        yield page


def stored(page, client, name):
    expect(page.locator("#saving")).to_have_text("Saved")
    return marks_of(open_case(client, name), name)


def test_reader_decides_finishes_undoes_and_exports_by_keyboard(page, client):
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("1 mark still to accept")
    page.keyboard.press("m")
    page.keyboard.press("Enter")
    wait_for_case(page, MARKUP)
    page.keyboard.press("r")
    assert stored(page, client, f"{MARKUP}.png")[0]["decision"] == "rejected"
    expect(page.locator("#tally")).to_have_text("1 of 4 cases read")
    page.keyboard.press("u")
    assert stored(page, client, f"{MARKUP}.png")[0]["decision"] == "open"
    page.keyboard.press("Control+z")
    wait_for_case(page, "aaaa")
    expect(page.locator("#tally")).to_have_text("0 of 4 cases read")
    page.get_by_label("Patient", exact=True).fill("max 7")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    wait_for_case(page, MARKUP)
    page.locator("#export").click()
    page.locator("#export-now").click()
    cases = read_manifest(Path(page.locator("#exported code").inner_text()))
    assert [(c.patient, m.diagnosis) for c in cases for m in c.masses] == [("max 7", "malignant")]
    assert len(cases) == 4


def test_edits_land_on_the_stored_grid_of_a_mirrored_view(page, client):
    page.keyboard.press("z")
    box = page.locator(".mark .line").bounding_box()
    left, y, pixel = box["x"], box["y"] + box["height"] / 2, box["width"] / 39
    # The edge on the screen's left is the square's right one, at x = 270.
    drag(page, (left, y), (left - 10 * pixel, y))
    mark = stored(page, client, "LCC.dcm")[0]
    assert mark["box"] == pytest.approx([230, 150, 280, 190], abs=1)
    assert (mark["outlined_by"], mark["decision"]) == ("model and reader", "accepted")
    page.keyboard.press("e")
    drag(page, (left, y), (left + 20 * pixel, y), (left + 20 * pixel, y + 15 * pixel))
    mark = stored(page, client, "LCC.dcm")[0]
    assert mark["box"] == pytest.approx([250, 170, 270, 185], abs=1.5)
    # The triangle's long side is 25 pixels of 0.5 mm.
    assert (mark["outlined_by"], mark["long_axis_mm"]) == ("reader", pytest.approx(13, abs=1))


def test_missed_mass_is_boxed_or_drawn(page, client):
    x, y = middle(pane(page, "Right CC"))
    page.keyboard.press("n")
    drag(page, (x + 10, y - 30), (x + 70, y + 30))
    expect(page.locator(".card.selected")).to_contain_text("found by you")
    page.keyboard.press("b")
    [mark] = stored(page, client, "RCC.dcm")
    assert (mark["found_by"], mark["outlined_by"], mark["diagnosis"]) == (
        "reader",
        "model",
        "benign",
    )
    x, y = middle(pane(page, "Right MLO"))
    page.get_by_role("button", name="Draw D").click()
    drag(page, (x, y), (x + 40, y), (x + 40, y + 40), (x, y + 40))
    [mark] = stored(page, client, "RMLO.dcm")
    assert (mark["outlined_by"], mark["score"]) == ("reader", None)


def test_second_tab_is_told_and_overwrites_nothing(page, browser, client):
    with tab(browser, client.page) as other:
        wait_for_case(other, "aaaa")
        page.keyboard.press("m")
        expect(page.locator("#saving")).to_have_text("Saved")
        other.keyboard.press("x")
        expect(other.locator("#message")).to_contain_text("not saved: this case has been changed")
        expect(other.locator(".card .said")).to_have_text("accepted as malignant")
    assert stored(page, client, "LCC.dcm")[0]["diagnosis"] == "malignant"


def test_change_that_does_not_reach_the_server_is_taken_back_aloud(page):
    page.route("**/api/**", lambda route: route.abort())
    page.keyboard.press("m")
    expect(page.locator("#message")).to_contain_text("was not saved: the server does not answer")
    expect(page.locator(".card .said")).to_have_text("")


def test_blind_page_shows_no_marks_and_keeps_a_box_as_drawn(browser, batch, workers, tmp_path):
    with serving(batch, tmp_path, workers, blind=True) as client, tab(browser, client.page) as page:
        page.get_by_text("Study aaaa").first.click()
        wait_for_case(page, "aaaa")
        expect(page.locator(".mark, .verdict, .card, #cut:visible")).to_have_count(0)
        x, y = middle(pane(page, "Right CC"))
        page.keyboard.down("Shift")
        drag(page, (x, y), (x + 40, y + 40))
        page.keyboard.up("Shift")
        [mark] = stored(page, client, "RCC.dcm")
        assert mark["outline"] is None
        drag(page, (x + 40, y + 40), (x + 80, y + 40))
        [wider] = stored(page, client, "RCC.dcm")
        assert wider["long_axis_mm"] == pytest.approx(2 * mark["long_axis_mm"], rel=0.1)


def test_dropped_files_are_analysed_and_zoom_reaches_full_resolution(browser, workers, tmp_path):
    large = cv2.resize(draw_view(rows=400).eight_bit, (1500, 2000))
    cv2.imwrite(str(tmp_path / "large.png"), large)
    with serving(None, tmp_path / "reviews", workers) as client, tab(browser, client.page) as page:
        expect(page.get_by_text("Drop mammograms here")).to_be_visible()
        page.locator("#files").set_input_files(tmp_path / "large.png")
        wait_for_case(page, "large.png")
        expect(page.locator(".pane")).to_have_attribute("data-columns", "1200")
        page.keyboard.press("1")
        expect(page.locator(".pane")).to_have_attribute("data-columns", "1500")
        page.evaluate(
            """() => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File(["no picture"], "notes.dcm"));
                dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }"""
        )
        expect(page.locator("#refused")).to_contain_text("notes.dcm")


def test_case_without_its_picture_cannot_be_finished(browser, workers, tmp_path):
    results = write_results(tmp_path / "results.jsonl", [analysed("gone.png")])
    with serving(results, tmp_path / "r", workers) as client, tab(browser, client.page) as page:
        wait_for_case(page, "gone.png")
        page.keyboard.press("Enter")
        expect(page.locator("#message")).to_contain_text("cannot be finished")
        assert open_case(client, "gone.png")["review"]["revision"] == 0
