"""Four senders against a node that is killed on the way, beside `predict` on the same files.

    python benchmarks/node.py
    python benchmarks/node.py --studies 4 --rows 800

Needs DCMTK, and twice the images' size on disk (8 MB each by default). A sender repeats only what
was not acknowledged, so a loss shows. The node's time includes its starts and its kills, and the
senders and the PACS share its cores. Exits with 1 if anything is lost or differs.
"""

import argparse
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pydicom
from pydicom.uid import generate_uid

from mammolens.datasets.synthetic import write_study

COMMAND = (sys.executable, "-m", "mammolens")
# pynetdicom installs scripts of the same names as DCMTK's network tools.
DCMTK = Path(shutil.which("dsrdump") or sys.exit("install DCMTK first")).parent
NO_DELAY = os.environ | {"TCP_NODELAY": "1"}


def make_studies(folder: Path, count: int, rows: int) -> list[list[Path]]:
    """Four drawn patients, copied under new UIDs. Each file is named for its instance."""
    drawn = [
        [pydicom.dcmread(path) for path in write_study(folder.parent / "drawn", seed, rows)]
        for seed in range(min(count, 4))
    ]
    folder.mkdir()
    studies = []
    for number in range(count):
        study, paths = generate_uid(), []
        for image in drawn[number % len(drawn)]:
            image.StudyInstanceUID, image.SeriesInstanceUID = study, generate_uid()
            image.SOPInstanceUID = generate_uid()
            paths.append(folder / image.SOPInstanceUID)
            image.save_as(paths[-1], enforce_file_format=True)
        studies.append(paths)
    return studies


def unused_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


class Trial:
    """One node, its senders and its PACS."""

    def __init__(self, scratch: Path, options: list[str]) -> None:
        self.folder, self.pacs = scratch / "node", scratch / "pacs"
        self.port, self.pacs_port = unused_port(), unused_port()
        self.command = [*COMMAND, "node", "-o", self.folder, "--port", self.port, *options]
        self.command += ["--send-to", f"PACS@127.0.0.1:{self.pacs_port}", "--quiet-seconds", "1"]
        self.log = scratch / "node.log"
        self.acknowledged: list[Path] = []
        self.over = False

    def run(self, studies: list[list[Path]], senders: int, kills: int) -> float:
        total = sum(map(len, studies))
        self.pacs.mkdir()
        with ExitStack() as stack:
            store = [DCMTK / "storescp", "+uf", "-od", self.pacs, self.pacs_port]
            pacs = stack.enter_context(subprocess.Popen(store, env=NO_DELAY))
            stack.callback(pacs.kill)
            pool = stack.enter_context(ThreadPoolExecutor(senders))
            stack.callback(setattr, self, "over", True)
            started = time.perf_counter()
            self.start_node()
            stack.callback(lambda: self.node.kill())
            for paths in studies:
                pool.submit(self.send, paths)
            for kill in range(1, kills + 1):
                # In turn while images come in, and while results go out.
                done = self.analysed if kill % 2 == 0 else lambda: len(self.acknowledged)
                self.wait(lambda d=done, share=kill / (kills + 1): d() >= share * total)
                self.node.kill()
                self.node.wait()
                print(
                    f"killed at {len(self.acknowledged)} acknowledged, {self.analysed()} analysed"
                )
                self.start_node()
            self.wait(lambda: len(self.acknowledged) == total and self.idle())
            self.node.terminate()
            self.node.wait()
            return time.perf_counter() - started

    def start_node(self) -> None:
        with self.log.open("a") as log:
            self.node = subprocess.Popen(self.command, stderr=log)

    def send(self, paths: list[Path]) -> None:
        while paths and not self.over:
            store = [DCMTK / "storescu", "-v", "-R", "127.0.0.1", self.port, *paths]
            said = subprocess.run(store, env=NO_DELAY, capture_output=True, text=True)
            stored = (said.stdout + said.stderr).count("Received Store Response (Success)")
            self.acknowledged += paths[:stored]
            if paths := paths[stored:]:
                time.sleep(0.5)

    def count(self, rows: str) -> int:
        with closing(sqlite3.connect(self.folder / "node.db")) as database:
            return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def analysed(self) -> int:
        return self.count("images WHERE status NOT NULL")

    def idle(self) -> bool:
        unfinished = "images WHERE released IS NULL", "objects WHERE state = 'waiting'"
        return not any(map(self.count, unfinished))

    def wait(self, condition: Callable[[], bool]) -> None:
        while True:
            if self.node.poll() is not None:
                sys.exit(f"the node stopped:\n{self.log.read_text()[-3000:]}")
            with suppress(sqlite3.OperationalError):
                if condition():
                    return
            time.sleep(0.2)


def masses_by_image(folder: Path) -> dict[str, list]:
    results = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    return {r["tags"]["SOPInstanceUID"]: r["masses"] for r in results if r["status"] == "ok"}


def check(trial: Trial, predicted: Path) -> bool:
    ours, theirs = masses_by_image(trial.folder), masses_by_image(predicted)
    lost = {path.name for path in trial.acknowledged} - ours.keys()
    unlike = sum(ours.get(image) != masses for image, masses in theirs.items())
    copies, reports = defaultdict(list), defaultdict(set)
    for path in trial.pacs.iterdir():
        copy = pydicom.dcmread(path)
        copies[copy.SOPInstanceUID].append(path.read_bytes())
        for study in copy.get("CurrentRequestedProcedureEvidenceSequence", ()):
            cited = study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
            reports[cited.ReferencedSOPInstanceUID].add(copy.SOPInstanceUID)
    undelivered = len(theirs.keys() - reports.keys())
    different = sum(len(set(c)) > 1 for c in copies.values())
    different += sum(len(uids) > 1 for uids in reports.values())
    print(
        f"acknowledged {len(trial.acknowledged)}; lost {len(lost)}; unlike predict's {unlike}; "
        f"reports undelivered {undelivered}; sent again unchanged "
        f"{sum(len(c) > 1 for c in copies.values())}; different copies {different}"
    )
    return not (lost or unlike or undelivered or different)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--rows", type=int, default=2294, help="of each image")
    parser.add_argument("--senders", type=int, default=4)
    parser.add_argument("--kills", type=int, default=2)
    parser.add_argument("--workers")
    parser.add_argument("--model")
    chosen = parser.parse_args()
    options = ["--keep-tags", "SOPInstanceUID"]
    for name in ("workers", "model"):
        options += [f"--{name}", getattr(chosen, name)] if getattr(chosen, name) else []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        studies = make_studies(scratch / "in", chosen.studies, chosen.rows)
        os.sync()
        started = time.perf_counter()
        predict = [*COMMAND, "predict", scratch / "in", "-o", scratch / "predicted", *options]
        subprocess.run([*predict, "--write", "json,csv,sr"], check=True, capture_output=True)
        predict_s, images = time.perf_counter() - started, 4 * chosen.studies
        print(f"predict: {images} images in {predict_s:.1f} s, {images / predict_s:.2f} a second")
        trial = Trial(scratch, [*options, "--write", "sr"])
        node_s = trial.run(studies, chosen.senders, chosen.kills)
        print(f"node: {images} images in {node_s:.1f} s, {images / node_s:.2f} a second")
        print(f"the node has {predict_s / node_s:.0%} of predict's throughput")
        sys.exit(0 if check(trial, scratch / "predicted") else 1)


if __name__ == "__main__":
    main()
