import csv
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from safetensors.torch import load_file
from tiny_recipe import TINY_RECIPE

from mammolens.analysis.model_folder import load_model, read_card
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import write_data_set
from mammolens.errors import MammolensError, UsageError
from mammolens.imaging.fingerprint import fingerprint, matches
from mammolens.imaging.geometry import mask_box
from mammolens.imaging.reading import read_mammogram
from mammolens.mass import box_iou
from mammolens.training.checkpoint import read_position
from mammolens.training.recipe import Recipe, read_recipe
from mammolens.training.run import Training
from mammolens.training.run_folder import occupied


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("data"), patients=12)


@pytest.fixture(scope="module")
def recipe_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(TINY_RECIPE)
    return path


@pytest.fixture(scope="module")
def finished(tmp_path_factory, manifest, recipe_file):
    training = Training(read_recipe(recipe_file), [manifest], tmp_path_factory.mktemp("run"))
    training.run()
    return training


def detector_alone(training, folder, **changes):
    recipe = training.recipe.model_copy(update={"examiner": None})
    return replace(training, recipe=recipe, folder=folder, **changes)


def test_trained_model_finds_the_masses_of_unseen_patients(finished, manifest):
    analyser = load_model(finished.folder)
    unseen = [case for case in read_manifest(manifest) if case.split == "test" and case.masses]
    hits = [
        box_iou(
            analyser.analyse(read_mammogram(case.image))[0].box,
            mask_box(read_mask(case.masses[0].mask)),
        )
        > 0.3
        for case in unseen
    ]
    assert sum(hits) >= 0.75 * len(hits) > 0


def test_curves_show_the_validation_loss_falling(finished):
    with (finished.folder / "detector-curves.csv").open() as file:
        losses = [float(row["val_loss"]) for row in csv.DictReader(file)]
    assert len(losses) == 3
    assert losses[-1] < losses[0]
    assert (finished.folder / "examiner-curves.png").read_bytes().startswith(b"\x89PNG")


def test_card_knows_its_pictures_but_no_patient_or_path(finished, manifest):
    known = [
        code for data in read_card(finished.folder / "model").data for code in data.fingerprints
    ]
    for case in read_manifest(manifest):
        code = fingerprint(read_mammogram(case.image))
        assert bool(list(matches([code], known))) == (case.split != "test")
    for file in (finished.folder / "model").iterdir():
        assert b"synthetic-0" not in file.read_bytes()
        assert b"site-packages" not in file.read_bytes()


def test_finished_run_is_left_as_it_is(finished):
    before = {file: file.stat().st_mtime_ns for file in (finished.folder / "model").iterdir()}
    finished.run()
    assert {file: file.stat().st_mtime_ns for file in before} == before


def test_resume_after_a_kill_gives_the_same_weights(finished, manifest, recipe_file, tmp_path):
    checkpoint = tmp_path / "detector.safetensors"
    arguments = ["train", recipe_file, "--data", manifest, "-o", tmp_path]
    process = subprocess.Popen([sys.executable, "-m", "mammolens", *arguments])
    while not checkpoint.exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert 0 < read_position(checkpoint).progress < 1
    detector_alone(finished, tmp_path).run()
    unbroken, resumed = load_file(finished.folder / checkpoint.name), load_file(checkpoint)
    assert unbroken.keys() == resumed.keys()
    assert all(unbroken[name].equal(resumed[name]) for name in unbroken)


def test_a_refusal_is_all_that_the_command_prints(manifest, recipe_file, tmp_path):
    (tmp_path / "other").touch()
    command = ["-m", "mammolens", "train", recipe_file, "--data", manifest, "-o", tmp_path]
    ended = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=600)
    assert ended.stderr == f"mammolens: {tmp_path}: it holds other files. Choose an empty folder.\n"


def test_fine_tuning_for_a_moment_stays_near_its_parent(finished, tmp_path):
    detector_alone(finished, tmp_path, start_from=finished.folder, minutes=0.002).run()
    assert 0.12 <= read_position(tmp_path / "detector.safetensors").seconds < 20
    name = "average.blocks.0.1.0.weight"
    parent, child = (
        load_file(f / "detector.safetensors")[name] for f in (finished.folder, tmp_path)
    )
    assert (parent - child).norm() < 0.2 * parent.norm()
    assert read_card(tmp_path / "model").data == read_card(finished.folder / "model").data


def test_student_hears_its_teacher_and_remembers_its_pictures(finished, recipe_file, tmp_path):
    other = write_data_set(tmp_path / "other", patients=6, seed=5)
    short = read_recipe(recipe_file, ["detector.schedule.steps=3", "examiner.schedule.steps=2"])
    student = tmp_path / "student"
    Training(short, [other], student, teachers=[finished.folder], keep_blank=True).run()
    for stage in short.trained_stages:
        last = read_position(student / f"{stage}.safetensors").history[-1]
        assert last["train_departure"] > 0
        assert "val_departure" not in last
    known = read_card(student / "model").data
    assert set(read_card(finished.folder / "model").data) < set(known)
    with pytest.raises(UsageError, match="another teacher"):
        Training(short, [other], student).run()


@pytest.mark.parametrize(
    ("change", "cause"),
    [("framing.size=96", "another framing"), ("examiner.inference.side=32", "'side': 32")],
)
def test_teacher_that_sees_otherwise_is_refused(finished, recipe_file, tmp_path, change, cause):
    recipe = read_recipe(recipe_file, [change])
    with pytest.raises(UsageError, match=cause):
        replace(finished, recipe=recipe, folder=tmp_path, teachers=[finished.folder]).run()
    with pytest.raises(UsageError, match="finished run"):
        replace(finished, folder=tmp_path, teachers=[finished.folder / "model"]).run()


def test_fine_tuning_share_of_nothing_keeps_a_network_and_its_minutes(finished, tmp_path):
    tables = finished.recipe.model_dump()
    tables["detector"]["schedule"]["fine_tuning"] = 0
    recipe = Recipe.model_validate(tables)
    replace(
        finished, recipe=recipe, folder=tmp_path, start_from=finished.folder, minutes=0.01
    ).run()
    parent, child = load_model(finished.folder), load_model(tmp_path)
    image = np.random.default_rng(0).random((1, 1, 64, 64), np.float32)
    assert np.allclose(parent.detector.network(image), child.detector.network(image), atol=1e-4)
    assert read_position(tmp_path / "examiner.safetensors").seconds >= 0.6


def test_fine_tuning_another_design_is_refused(finished, tmp_path):
    with pytest.raises(UsageError, match="differs from the recipe"):
        replace(finished, folder=tmp_path, start_from="shipped").run()


def test_resume_with_another_seed_is_refused(finished):
    with pytest.raises(UsageError, match="another seed"):
        replace(finished, seed=1).run()


def test_resume_takes_a_fresh_copy_of_the_data_but_no_other_pixels(finished, manifest, tmp_path):
    data = shutil.copytree(
        manifest.parent, tmp_path / manifest.parent.name, copy_function=shutil.copy
    )
    run = shutil.copytree(finished.folder, tmp_path / "run")
    moved = replace(finished, manifests=[data / manifest.name], folder=run)
    framed = len(list(run.glob("cache/*.npy")))
    assert read_card(moved.run()) == read_card(finished.folder / "model")
    assert len(list(run.glob("cache/*.npy"))) == framed > 0

    case = next(c for c in read_manifest(data / manifest.name) if c.split == "train" and c.masses)
    mask = case.masses[0].mask
    assert mask.is_relative_to(tmp_path)
    cv2.imwrite(mask, np.roll(read_mask(mask), 8, axis=0) * np.uint8(255))
    with pytest.raises(UsageError, match="another data"):
        moved.run()


def test_folder_with_other_files_is_refused(finished, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(UsageError, match="holds other files"):
        replace(finished, folder=tmp_path).run()
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_two_trainings_cannot_share_a_folder(finished, tmp_path):
    with occupied(tmp_path), pytest.raises(UsageError, match="another training"):
        replace(finished, folder=tmp_path).run()


@pytest.mark.parametrize("leak", ["patient", "picture"])
def test_leaking_split_is_refused(finished, manifest, tmp_path, leak):
    cases = read_manifest(manifest)
    learnt = next(case for case in cases if case.split == "train")
    if leak == "patient":
        cases = [replace(c, patient=learnt.patient) if c.split == "test" else c for c in cases]
    else:
        copy = shutil.copy(learnt.image, tmp_path / "copy.png")
        cases.append(replace(learnt, image=copy, patient="another", study=None, split="test"))
    write_manifest(tmp_path / "manifest.csv", cases)
    with pytest.raises(MammolensError, match="leaks"):
        replace(finished, manifests=[tmp_path / "manifest.csv"], folder=tmp_path / "run").run()


def test_two_processes_train_one_model(manifest, tmp_path):
    recipe = tmp_path / "short.toml"
    recipe.write_text(TINY_RECIPE.replace("steps = 120", "steps = 40").replace("= 60", "= 4"))
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    train = ["-m", "mammolens", "train", recipe, "--data", manifest, "-o", tmp_path / "run"]
    subprocess.run(
        [sys.executable, *torchrun, "--nproc-per-node", "2", *train], check=True, timeout=600
    )
    assert read_position(tmp_path / "run" / "examiner.safetensors").step == 4
    assert json.loads((tmp_path / "run" / "model" / "model.json").read_text())["name"] == "tiny"
