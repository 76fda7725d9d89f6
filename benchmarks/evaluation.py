"""Time and memory of `evaluate` on stored results, the check for leaks included.

    python benchmarks/evaluation.py [--images 361] [--rows 1152]

The images are synthetic, and the results are their true boxes moved about, among stray marks.
Run it at two sizes to see that memory does not follow rows x images. Linux only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.synthetic import write_data_set
from mammolens.evaluation.truth import read_truth
from mammolens.mass import Mass
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result

COLUMNS = {"density": 4, "subtlety": 5, "birads": 6, "shape": 12, "margins": 12}


def prepare(folder: Path, images: int, rows: int) -> None:
    drawn = read_manifest(write_data_set(folder / "drawn", patients=2, rows=rows))
    random, cases, lines = np.random.default_rng(0), [], []
    for number, (case, truth) in zip(range(images), cycle((c, read_truth(c)) for c in drawn)):
        image = Path(shutil.copy(case.image, folder / f"{number}.png"))
        columns = {name: str(random.integers(values)) for name, values in COLUMNS.items()}
        cases.append(replace(case, image=image, patient=str(number // 2), columns=columns))
        shifts = [random.normal(0, rows / 80, 2), *random.normal(0, rows / 4, (5, 2))]
        boxes = (tuple((truth.boxes[0] + np.tile(shift, 2)).tolist()) for shift in shifts)
        masses = tuple(
            Mass(random.random() ** (1 + n), random.random(), b) for n, b in enumerate(boxes)
        )
        lines.append(to_line(Result(str(image), "ok", masses=masses, threshold=0.5, min_score=0)))
    write_manifest(folder / "manifest.csv", (replace(case, split="test") for case in cases))
    (folder / "results.jsonl").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=361)
    parser.add_argument("--rows", type=int, default=1152)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), options.images, options.rows)
        arguments = "evaluate manifest.csv --results results.jsonl --made-by shipped -o out"
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "mammolens", *arguments.split()], cwd=folder
        )
        _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit("evaluate failed")
    print(
        f"{options.images} images of {options.rows} rows: {time.perf_counter() - started:.1f} s, "
        f"{used.ru_utime + used.ru_stime:.1f} s of processor, {used.ru_maxrss / 1024:.0f} MB peak"
    )


if __name__ == "__main__":
    main()
