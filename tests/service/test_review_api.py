import csv
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs

import cv2
import numpy as np
import pytest
from browsing import MARKUP, analysed, write_results
from downloads import Imported
from processes import wait_for
from reviewing import connected, image_id, marks_of, open_case, save, serving
from shell_examples import run_shell, shell, shell_examples

from mammolens.batch.job import Job
from mammolens.batch.options import Options
from mammolens.batch.pipeline import analyse_files
from mammolens.batch.run import predict_into
from mammolens.batch.workers import Workers
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.errors import MammolensError
from mammolens.mass import box_iou
from mammolens.outputs.jsonl import to_line
from mammolens.service.review import jobs
from mammolens.service.review.server import default_folder
from mammolens.service.review.store import Reader, Store

pytest_plugins = ["reviewing"]

BOX = {
    "found_by": "reader",
    "outlined_by": "reader",
    "decision": "accepted",
    "box": [20, 150, 60, 190],
}


def exported(client, **options):
    answer = client.post("exports", params=options).json()
    with Path(answer["manifest"]).open() as file:
        return answer, list(csv.DictReader(file))


def test_predict_answers_as_a_batch_does_and_keeps_nothing(client, batch, tmp_path):
    path = batch.parent.with_name("in") / "RCC.dcm"
    answer = client.post("predict", files={"file": ("../a.dcm", path.read_bytes())}).json()
    [result] = analyse_files([path], Options(workers=1))
    assert answer == json.loads(
        to_line(replace(result, source="../a.dcm", seconds=answer["seconds"]))
    )
    assert answer["masses"]
    broken = client.post("predict", files={"file": ("b.dcm", path.read_bytes()[:9000])})
    assert (broken.status_code, broken.json()["status"], broken.json()["masses"]) == (
        422,
        "error",
        None,
    )
    assert not list((tmp_path / "reviews/uploads").iterdir())


def test_openapi_describes_the_routes(client):
    paths = client.get(f"{client.page}openapi.json").json()["paths"]
    assert "multipart/form-data" in paths["/api/predict"]["post"]["requestBody"]["content"]
    assert "put" in paths["/api/cases/{case}/review"]
    assert client.get(f"{client.page}docs").status_code == 404


def test_stale_revision_is_refused_and_changes_nothing(client):
    first, second = open_case(client, "LCC.dcm"), open_case(client, "LCC.dcm")
    marks_of(first, "LCC.dcm")[0]["decision"] = "accepted"
    marks_of(second, "LCC.dcm")[0]["decision"] = "rejected"
    assert save(client, first).json()["revision"] == 1
    assert save(client, second).status_code == 409
    assert marks_of(open_case(client, "LCC.dcm"), "LCC.dcm")[0]["decision"] == "accepted"


def test_review_that_cannot_stand_as_truth_is_refused(client):
    case = open_case(client, "LCC.dcm")
    assert "accept or reject" in save(client, case, finish=True).json()["detail"]
    case = open_case(client, "clear.png")
    marks = marks_of(case, "clear.png")
    for change, cause in [
        ({"box": [250, 0, 350, 50]}, "leaves its image"),
        ({"outline": [[1, 1], [9, 9]]}, "at least 3"),
        ({"diagnosis": "odd"}, "diagnosis"),
    ]:
        marks[:] = [BOX | change]
        assert cause in save(client, case).json()["detail"]
    case["review"]["images"] = {"another": {"reviewed": False}}
    assert save(client, case).status_code == 422
    assert open_case(client, "clear.png")["review"]["revision"] == 0


def test_pointing_at_a_mass_outlines_and_rates_it(workers, analyser, tmp_path):
    drawn = draw_view(5)
    to_dicom(drawn).save_as(tmp_path / "a.dcm")
    result = analysed("a.dcm", size=(480, 640), spacing=drawn.mammogram.header.spacing)
    truth = list(map(float, drawn.masses[0].box))
    results = write_results(tmp_path / "out/results.jsonl", [result])
    with serving(results.parent, tmp_path / "reviews", workers) as client:
        address = f"images/{image_id(open_case(client, 'a.dcm'), 'a.dcm')}/examine"
        mark = client.post(address, json={"box": truth}).json()
        assert client.post(address, json={"box": [9, 9, 9, 9]}).status_code == 422
    assert (mark["found_by"], mark["outlined_by"]) == ("reader", "model")
    assert box_iou(mark["box"], truth) > 0.3
    assert mark["outline"] and mark["long_axis_mm"] and mark["malignancy"] is not None
    assert jobs.examine(replace(analyser, examiner=None), tmp_path / "a.dcm", result, truth) is None


def test_export_holds_reviewed_images_and_tells_marks_apart(client):
    assert "no reviewed image" in client.post("exports").json()["detail"]
    study, unfinished = open_case(client, "LCC.dcm"), open_case(client, f"{MARKUP}.png")
    marks_of(study, "LCC.dcm")[0] |= {"decision": "accepted", "diagnosis": "malignant"}
    marks_of(study, "LCC.dcm")[1] |= {"decision": "rejected"}
    marks_of(study, "LMLO.dcm").append(BOX)
    marks_of(unfinished, f"{MARKUP}.png")[0]["decision"] = "accepted"
    save(client, study, finish=True).raise_for_status()
    save(client, unfinished).raise_for_status()
    answer, rows = exported(client)
    columns = "finding", "found_by", "outlined_by", "diagnosis", "diagnosis_source"
    assert {Path(row["image"]).name: [row[name] for name in columns] for row in rows} == {
        "LCC.dcm": ["mass", "model", "model", "malignant", "reader"],
        "LMLO.dcm": ["mass", "reader", "reader", "", ""],
        "RCC.dcm": ["none", "", "", "", ""],
        "RMLO.dcm": ["none", "", "", "", ""],
    }
    [(reader, assisted, patient)] = {(r["reader"], r["assisted"], r["patient"]) for r in rows}
    assert (reader, assisted) == ("Ada", "yes")
    assert re.fullmatch("patient-[0-9a-f]{16}", patient)
    masses = {case.image.name: case.masses for case in read_manifest(Path(answer["manifest"]))}
    square = np.zeros((400, 300), bool)
    square[150:190, 230:270] = True
    assert np.array_equal(read_mask(masses["LCC.dcm"][0].mask), square)
    assert masses["LMLO.dcm"][0].box == (20, 150, 60, 190)
    assert exported(client)[0]["manifest"] != answer["manifest"]


def test_patient_never_comes_from_a_file_name(client):
    save(client, open_case(client, "clear.png"), finish=True)
    assert "clear.png" in client.post("exports").json()["detail"]
    assert exported(client, case_is_patient=True)[1][0]["patient"].startswith("case-")
    case = open_case(client, "clear.png")
    case["review"]["patient"] = " =1+1 "
    save(client, case)
    assert exported(client)[1][0]["patient"] == "'=1+1"


def test_blind_reader_gets_nothing_that_the_model_said(batch, workers, tmp_path):
    with serving(batch, tmp_path, workers) as client:
        seen = open_case(client, "LCC.dcm")
        marks_of(seen, "LCC.dcm")[0]["decision"] = "accepted"
        save(client, seen)
    with serving(batch, tmp_path, workers, blind=True) as client:
        listing = client.get("cases")
        cases = [client.get(f"cases/{row['id']}") for row in listing.json()["rows"]]
        text = listing.text + "".join(case.text for case in cases)
        assert not re.search(r'"(score|verdict|suspicion|threshold|outline|masses)":(?!null)', text)
        assert "Station" not in text
        assert client.post("predict", files={"file": b"x"}).status_code == 403
        study = open_case(client, "LCC.dcm")
        address = f"images/{image_id(study, 'RCC.dcm')}/examine"
        mark = client.post(address, json={"box": [200, 150, 260, 210]}).json()
        assert (mark["box"], mark["outline"], mark["score"]) == ([200, 150, 260, 210], None, None)
        save(client, study, finish=True)
        save(client, open_case(client, "b.dcm"), finish=True)
        assisted = {Path(row["image"]).name: row["assisted"] for row in exported(client)[1]}
        assert (assisted["LCC.dcm"], assisted["b.dcm"]) == ("yes", "no")


def test_blind_order_does_not_follow_the_scores(workers, tmp_path):
    orders = []
    for direction, name in (1, "Ada"), (-1, "Ada"), (1, "Bo"):
        results = [
            replace(analysed(f"{n}.png"), suspicion=0.5 + direction * n / 99) for n in range(20)
        ]
        path = write_results(tmp_path / "results.jsonl", results)
        with serving(path, tmp_path / "reviews", workers, name, blind=True) as client:
            orders.append(
                [int(row["sources"][0][:-4]) for row in client.get("cases").json()["rows"]]
            )
    assert orders[0] == orders[1] != orders[2]
    assert orders[0] not in (list(range(20)), list(range(20))[::-1])


def test_folder_is_analysed_once_and_a_changed_file_loses_its_review(workers, tmp_path):
    for name in "a", "b":
        to_dicom(draw_view(ord(name), lesions=[], rows=400)).save_as(tmp_path / f"{name}.dcm")
    reviews = tmp_path / "reviews"
    with serving(tmp_path, reviews, workers) as client:
        wait_for(lambda: client.get("progress").json()["waiting"] == 0)
        for name in "a.dcm", "b.dcm":
            case = open_case(client, name)
            marks_of(case, name)[:] = [BOX | {"outline": [[20, 150], [60, 150], [40, 190]]}]
            save(client, case, finish=True).raise_for_status()
        assert exported(client)[0]["masses"] == 2
    with serving(tmp_path, reviews, workers) as client:
        assert client.get("progress").json()["waiting"] == 0
        listing = client.get("cases").json()
        assert ([row["reviewed"] for row in listing["rows"]], listing["refused"]) == ([True] * 2, 0)
        to_dicom(draw_view(ord("b"), rows=400)).save_as(tmp_path / "b.dcm")
        answer, _ = exported(client)
        assert (answer["images"], answer["left_out"][0]["source"]) == (1, "b.dcm")
        [review] = open_case(client, "b.dcm")["review"]["images"].values()
        assert not review["reviewed"]


def test_marks_are_never_laid_over_another_picture_of_the_same_size(workers, tmp_path):
    def draw(name, **choices):
        to_dicom(draw_view(ord(name), rows=400, **choices)).save_as(tmp_path / f"in/{name}.dcm")

    (tmp_path / "in").mkdir()
    for name in "ab":
        draw(name, lesions=[])
    options = Options(pixel_mm=0.25, keep_tags=("Modality",), workers=1)
    predict_into(tmp_path / "out", tmp_path / "in", options, write=["json"])
    draw("a")
    fresh = workers.submit(Job(options).run, str(tmp_path / "in/a.dcm")).result().result
    with serving(tmp_path / "out", tmp_path / "reviews", workers) as client:
        wait_for(lambda: client.get("progress").json()["waiting"] == 0)
        case = open_case(client, "a.dcm")
        sizes = [mark["long_axis_mm"] for mark in marks_of(case, "a.dcm")]
        assert sizes and sizes == [mass.long_axis_mm for mass in fresh.masses]
        assert case["images"][image_id(case, "a.dcm")]["tags"] == {"Modality": "MG"}
        case = open_case(client, "b.dcm")
        pictures = [f"images/{image_id(case, 'b.dcm')}/{size}" for size in ("preview", "full")]
        assert [client.get(picture).status_code for picture in pictures] == [200, 200]
        draw("b")
        for answer in *map(client.get, pictures), save(client, case):
            assert "has changed" in answer.json()["detail"]
    with (
        Workers("region-growing", cores=1) as another,
        serving(tmp_path / "out", tmp_path / "reviews", another) as client,
    ):
        listing = client.get("cases").json()
    assert (listing["rows"], listing["refused"]) == ([], 2)
    assert "--model" in listing["refusals"][0]["message"]


def test_export_and_import_give_a_patient_the_same_pseudonym(client, tmp_path):
    save(client, open_case(client, "b.dcm"), finish=True)
    [row] = exported(client)[1]
    (tmp_path / "set").mkdir()
    to_dicom(draw_view(3, side="R", rows=400)).save_as(tmp_path / "set/later.dcm")
    (table := tmp_path / "table.csv").write_text("image,diagnosis\nlater.dcm,normal")
    [case] = Imported("folder", tmp_path / "set", tmp_path / "imported", diagnoses=table).cases
    assert case.patient == row["patient"]


def test_only_listed_mammograms_are_served(workers, tmp_path):
    (tmp_path / "secret.txt").write_text("a secret")
    cv2.imwrite(str(tmp_path / "unlisted.png"), draw_view(rows=400).eight_bit)
    results = write_results(tmp_path / "results.jsonl", [analysed("secret.txt")])
    with serving(results, tmp_path / "reviews", workers) as client:
        for name in "unlisted.png", "..%2Funlisted.png", str(tmp_path / "unlisted.png"):
            assert client.get(f"images/{name}/full").status_code == 404
        assert client.get(f"{client.page}reviews.sqlite").status_code == 404
        listed = client.get(
            f"images/{image_id(open_case(client, 'secret.txt'), 'secret.txt')}/full"
        )
        assert listed.status_code == 422
        assert "a secret" not in listed.text


def test_command_keeps_uploads_and_reviews_through_a_kill(workers, batch, tmp_path):
    command = [sys.executable, "-m", "mammolens", "serve", "--port", "0", "--reader", "Ada"]
    content = (batch.parent.with_name("in") / "clear.png").read_bytes()
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = process.stdout.readline() + process.stdout.readline()
            with connected(re.search(r"http://127\.0\.0\.1:\d+/", said)[0]) as client:
                client.post("images", files={"file": ("../../a.png", content)}).raise_for_status()
                case = open_case(client, "a.png")
                marks_of(case, "a.png")[:] = [BOX]
                save(client, case, finish=True).raise_for_status()
        finally:
            process.kill()
    assert not list(tmp_path.rglob("a.png"))
    with serving(None, tmp_path / default_folder(None), workers) as client:
        [row] = exported(client, case_is_patient=True)[1]
    assert (Path(row["image"]).read_bytes(), row["x0"]) == (content, "20.0")


@contextmanager
def command(line, folder, **variables):
    """Yield the link that the real command prints."""
    quick = "--port 0 --model region-growing"
    with shell(f"{line.partition('#')[0]} {quick}", folder, **variables) as process:
        said = process.stdout.readline() + process.stdout.readline()
        yield re.search(r"Open (http://127\.0\.0\.1:\S+)", said)[1]


def test_guides_commands_serve_results_a_folder_and_the_api(batch, tmp_path, program):
    program("curl")
    starts, _, curl = shell_examples("review.md")
    shutil.copytree(batch.parent, tmp_path / "out")
    (tmp_path / "mammograms").mkdir()
    for name in "view.dcm", "mammograms/view.dcm":
        shutil.copy(batch.parent.with_name("in") / "RCC.dcm", tmp_path / name)
    of_results, of_folder, empty = starts.splitlines()
    for line, cases in (of_results, 4), (of_folder, 1):
        with command(line, tmp_path) as link, connected(link) as client:
            wait_for(lambda: client.get("progress").json()["waiting"] == 0)
            assert len(client.get("cases").json()["rows"]) == cases
    with command(empty, tmp_path) as link:
        said = run_shell(curl.replace("http://127.0.0.1:8470/", link), tmp_path)
    assert json.loads(said)["status"] == "ok"


@pytest.mark.parametrize(("option", "given"), [("", "my own"), ("--allow-host proxy.test", "")])
def test_command_demands_its_token(option, given, tmp_path):
    with command(f"mammolens serve {option}", tmp_path, MAMMOLENS_TOKEN=given) as link:
        page, _, query = link.partition("?")
        [token] = parse_qs(query)["token"]
        assert token == given or len(token) > 30
        with connected(page) as client:
            bearers = {}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {token}"}
            assert [client.get("cases", headers=h).status_code for h in bearers] == [401, 401, 200]
            proxied = client.get("cases", headers=bearers[2] | {"Host": "proxy.test"})
            assert proxied.status_code == (200 if option else 403)
            assert client.get(link).headers["location"] == "/"
            assert client.get("cases").status_code == 200


def test_stored_database_opens_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "reviews.sqlite"
    shutil.copy(Path(__file__).parents[1] / "stored/reviews-1.sqlite", path)
    with closing(Store(path)) as store:
        saved = store.load(Reader("Ada"), "case")
    [mark] = saved.review.images["image"].marks
    assert (saved.review.revision, saved.assisted, mark.diagnosis) == (1, True, "benign")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(MammolensError, match="Upgrade"):
        Store(path)
    path.write_text("something else")
    with pytest.raises(MammolensError, match="no database of reviews"):
        Store(path)
