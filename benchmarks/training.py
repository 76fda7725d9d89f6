"""Time the trainer against a plain PyTorch loop, on more full-size DICOM than it holds in memory.

    python benchmarks/training.py [--images N] [--steps N] [--device cuda]

The images are synthetic and take 27 MB each under TMPDIR. The weights are random, which takes the
same time, so nothing is downloaded.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from commands import COMMAND, machine, run
from full_size import COLUMNS, ROWS

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.training.checkpoint import Position
from mammolens.training.examiner_task import ExaminerTask
from mammolens.training.examples import prepare_examples
from mammolens.training.fit import Fitting
from mammolens.training.hardware import Hardware, hardware
from mammolens.training.heatmap_task import HeatmapTask
from mammolens.training.recipe import ExaminerStage, Schedule, read_recipe
from mammolens.training.task import Draw, Task

WARM_UP = 2
SMALL_RECIPE = """
name = "small"

[detector]
encoder = "resnet18"
pretrained = false
patches = [{ rows = 256, columns = 256, batch = 8 }]
schedule = { steps = 40, learning_rate = 1e-3, validations = 1 }
"""


def write_data_set(folder: Path, images: int) -> Path:
    """Small drawings enlarged, which is quicker than drawing at full size."""
    cases = []
    for seed in range(images):
        view, path = draw_view(seed, rows=400), folder / f"{seed}.dcm"
        to_dicom(replace(view, pixels=cv2.resize(view.pixels, (COLUMNS, ROWS)))).save_as(path)
        zoom = np.divide((COLUMNS, ROWS), view.pixels.shape[::-1])
        box = tuple(np.rint(np.tile(zoom, 2) * view.masses[0].box).tolist())
        mass, split = TrueMass(None, box, "malignant"), "val" if seed < 4 else "train"
        cases.append(Case(path, str(seed), "mass", (mass,), split=split))
    write_manifest(folder / "manifest.csv", cases)
    return folder / "manifest.csv"


def from_the_cache(manifest: Path, out: Path) -> None:
    """The whole `train` command, with a small network, so that the data would fill its memory."""
    recipe = manifest.with_name("small.toml")
    recipe.write_text(SMALL_RECIPE)
    done = run(*COMMAND, "train", recipe, "--data", manifest, "-o", out, "--device", "cpu")
    dicom_mb, cache_mb = (
        sum(path.stat().st_size for path in paths) / 2**20
        for paths in (manifest.parent.glob("*.dcm"), (out / "cache").iterdir())
    )
    print(
        f"train on {dicom_mb:,.0f} MB of DICOM: {done.seconds:.0f} s, "
        f"at most {done.peak_mb:,.0f} MB of memory, {cache_mb:,.0f} MB of cache"
    )


def our_step_s(fitting: Fitting) -> tuple[float, float]:
    """The time of a step, and the share of it spent waiting for data."""
    marks = []

    def watch(position: Position) -> None:
        marks.append((time.perf_counter(), position.waiting_seconds))

    fitting.fit(fitting.task.network(pretrained=False), watch)
    # The last step also validates and saves.
    seconds, waiting = np.subtract(marks[-2], marks[WARM_UP - 1])
    return seconds / (len(marks) - 1 - WARM_UP), waiting / seconds


def plain_step_s(task: Task, steps: int, on: Hardware) -> float:
    """Eager float32 with AdamW, on the same batches, which are made beforehand and not timed."""
    network = task.network(pretrained=False).to(on.device).train()
    optimiser = torch.optim.AdamW(network.parameters())
    times = []
    for batch in [task.batch(Draw(0, step)) for step in range(WARM_UP + steps)]:
        started = time.perf_counter()
        optimiser.zero_grad()
        loss = task.measure(network, on.load(batch))["loss"]
        loss.backward()
        optimiser.step()
        loss.item()  # This waits for a GPU.
        times.append(time.perf_counter() - started)
    return float(np.mean(times[WARM_UP:]))


def against_plain_loop(name: str, manifest: Path, out: Path, steps: int, on: Hardware) -> None:
    recipe, cases = read_recipe(name), [("drawn", case) for case in read_manifest(manifest)]
    examples = list(prepare_examples(cases, recipe.framing, out / "cache"))
    schedule = Schedule(steps=WARM_UP + steps + 1, learning_rate=1e-3, validations=1)
    for stage_name, stage in recipe.trained_stages.items():
        if isinstance(stage, ExaminerStage):
            task = ExaminerTask(stage, examples, [], [[] for _ in examples])
        else:
            large = stage.model_copy(update={"patches": stage.patches[-1:]})
            task = HeatmapTask(large, examples, [])
        ours, waiting = our_step_s(Fitting(task, schedule, out / f"timed-{stage_name}", on, seed=0))
        plain = plain_step_s(task, steps, on)
        print(
            f"{stage_name}: {ours:.3f} s a step, {waiting:.1%} of it waiting for data; "
            f"plain loop {plain:.3f} s; {plain / ours:.2f}x"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--images", type=int, default=160)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--recipe", default="mammolens", help="a recipe of the shipped kind")
    parser.add_argument("--device", default="cpu", help="of the timed steps")
    chosen = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(machine())
    with tempfile.TemporaryDirectory() as scratch, hardware(chosen.device) as on:
        manifest, out = write_data_set(Path(scratch), chosen.images), Path(scratch, "run")
        from_the_cache(manifest, out)
        against_plain_loop(chosen.recipe, manifest, out, chosen.steps, on)
