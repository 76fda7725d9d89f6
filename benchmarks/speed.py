"""Time mammolens through each interface, beside its baseline in the same run. For Linux.

    python benchmarks/speed.py --manifest cbis-ddsm/manifest.csv --nnunet-python VENV/bin/python
    python benchmarks/speed.py start dicom --repeats 3

Without --manifest the images are synthetic. Without --nnunet-python there is no nnU-Net baseline.
"""

import argparse
import gc
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import httpx
import numpy as np
from commands import COMMAND, Run, machine, run
from full_size import bare_decode, write_syntaxes

import mammolens
from mammolens.analysis.runtime import Network
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.synthetic import draw_view
from mammolens.imaging.reading import read_mammogram

HERE = Path(__file__).parent

Calls = tuple[Callable, list]
"""A network and its inputs."""


def predict(*inputs: object, **environment: str) -> Run:
    """Its `output` is the folder of results."""
    out, model = tempfile.mkdtemp(dir=SCRATCH), ("--model", A.model) if A.model else ()
    command = *COMMAND, "predict", *inputs, "-o", out, *model, "--device", A.device
    return replace(run(*command, **environment), output=out)


def medians_s(*works: Callable[[], object]) -> list[float]:
    """They take turns, so that a slow spell hits all alike. The first round is left out."""
    rounds = [
        [timeit.timeit(work, gc.enable, number=1) for work in works] for _ in range(A.repeats + 1)
    ]
    return np.median(rounds[1:], axis=0).tolist()


def median_s(work: Callable[[], object]) -> float:
    return medians_s(work)[0]


@cache
def images() -> list[Path]:
    """Spread evenly over the manifest, and never from its test split."""
    if A.manifest:
        paths = [case.image for case in read_manifest(A.manifest) if case.split != "test"]
        return paths[:: max(1, len(paths) // A.images)][: A.images]
    paths = [SCRATCH / f"drawn-{seed}.png" for seed in range(A.images)]
    for seed, path in enumerate(paths):
        cv2.imwrite(str(path), draw_view(seed, rows=1152).eight_bit)
    return paths


@cache
def full_size() -> dict[str, Path]:
    return write_syntaxes(SCRATCH)


@cache
def analyser():
    return mammolens.load_model(A.model)


def network_calls(paths: list[Path]) -> dict[str, Calls]:
    """Each network of a model of the shipped kind, with the very inputs that it gets."""
    model, calls = analyser(), {}

    def recording(name: str, network: Network) -> Network:
        calls[name] = network, []
        return lambda batch: calls[name][1].append(batch) or network(batch)

    detector = replace(model.detector, network=recording("detector", model.detector.network))
    examiner = replace(model.examiner, network=recording("examiner", model.examiner.network))
    for path in paths:
        replace(model, detector=detector, examiner=examiner).analyse(read_mammogram(path))
    return calls


def replay(*calls: Calls) -> None:
    for network, inputs in calls:
        for batch in inputs:
            network(batch)


def folder() -> None:
    """The whole command, start-up and report included, against nnU-Net v2."""
    ours = predict(*images())
    each = ours.seconds / len(images())
    print(f"{len(images())} images: {ours.seconds:.1f} s, {each:.3f} s each, {ours.peak_mb:.0f} MB")
    if A.nnunet_python:
        work = SCRATCH / "nnunet"
        run(A.nnunet_python, HERE / "nnunet_baseline.py", work, A.nnunet_images, *images())
        times = json.loads((work / "times.json").read_text())
        print(f"nnU-Net, patch {times['patch']}, timed on {A.nnunet_images} of them:")
        for name in ("mirrored", "plain"):
            print(f"  {name}: {times[name]:.2f} s each; mammolens is {times[name] / each:.1f}x")


def networks() -> None:
    """The model's networks against the same in eager fp32 PyTorch, on the same inputs."""
    import torch

    from mammolens.analysis.model_folder import find_model
    from mammolens.training.examiner_task import examiner_network
    from mammolens.training.export import load_weights
    from mammolens.training.heatmap_task import detector_network
    from mammolens.training.recipe import read_recipe

    def eager_network(name: str) -> torch.nn.Module:
        build = examiner_network if name == "examiner" else detector_network
        network = build(read_recipe(A.recipe).trained_stages[name], pretrained=False)
        load_weights(network, find_model(A.model) / f"{name}.onnx")
        return network.eval()

    sample = images()[:: max(1, len(images()) // 4)][:4]
    ours = theirs = 0.0
    for name, calls in network_calls(sample).items():
        eager = eager_network(name), [torch.from_numpy(batch) for batch in calls[1]]
        with torch.inference_mode():
            times = medians_s(partial(replay, calls), partial(replay, eager))
        own, other = np.divide(times, len(sample))
        print(f"{name}: {own * 1e3:.0f} ms an image, PyTorch {other * 1e3:.0f} ms")
        ours, theirs = ours + own, theirs + other
    print(f"together: {theirs / ours:.2f}x PyTorch")


def dicom() -> None:
    """mammolens.predict on a full-size file, against its bare decode plus the networks."""
    calls = network_calls([full_size()["plain"]]).values()
    for name, path in full_size().items():
        bare, nets, whole = medians_s(
            partial(bare_decode, path),
            partial(replay, *calls),
            partial(mammolens.predict, path, model=analyser()),
        )
        print(
            f"{name}: {whole * 1e3:.0f} ms; decode {bare * 1e3:.0f} + networks {nets * 1e3:.0f} ms;"
            f" {whole / (bare + nets):.2f}x"
        )


def start() -> None:
    """A new process each time, with its files in the system's cache."""
    small, large = images()[0], full_size()["plain"]
    script = "import mammolens, sys; mammolens.predict(sys.argv[1], model=sys.argv[2] or None)"
    for name, work in {
        "--help": partial(run, *COMMAND, "--help"),
        "predict, a small image": partial(predict, small),
        "predict, a small image, the first time ever": lambda: predict(
            small, XDG_CACHE_HOME=tempfile.mkdtemp(dir=SCRATCH)
        ),
        "predict, a full-size DICOM": partial(predict, large),
        "Python, a small image": partial(run, sys.executable, "-c", script, small, A.model or ""),
    }.items():
        print(f"{name}: {median_s(work):.2f} s")


def interfaces() -> None:
    """One image at a time, with the model loaded: Python, then HTTP."""
    files = {"a small image": images()[0], "a full-size DICOM": full_size()["plain"]}
    for name, path in files.items():
        print(f"Python, {name}: {median_s(partial(mammolens.predict, path, model=A.model)):.3f} s")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*COMMAND, "serve", "--port", str(port), *(("--model", A.model) if A.model else ())]
    with (
        subprocess.Popen(command, cwd=SCRATCH, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):

        def post(content: bytes) -> None:
            client.post("/api/predict", files={"file": io.BytesIO(content)}).raise_for_status()

        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/")
                    break
                time.sleep(0.1)
            for name, path in files.items():
                print(f"HTTP, {name}: {median_s(partial(post, path.read_bytes())):.3f} s")
        finally:
            server.terminate()


def scale() -> None:
    """The whole command on a small and a large folder of links to the images."""
    for count in A.scale:
        links = Path(tempfile.mkdtemp(dir=SCRATCH))
        for number in range(count):
            image = images()[number % len(images())]
            (links / f"{number:06}{image.suffix}").symlink_to(image.absolute())
        done = predict(links)
        report_mb = Path(done.output, "report.html").stat().st_size / 2**20
        print(
            f"{count:,} images: {done.seconds:.1f} s, {done.seconds / count:.3f} s each, "
            f"{done.peak_mb:.0f} MB, report {report_mb:.0f} MB"
        )


def bookkeeping() -> None:
    """Recording, resuming, tables and report on made-up results, with no image analysed."""
    for count in A.archive:
        done = run(sys.executable, HERE / "bookkeeping.py", tempfile.mkdtemp(dir=SCRATCH), count)
        print(f"{count:,} results: {done.output}{done.peak_mb:.0f} MB")


PARTS = {
    part.__name__: part for part in (folder, networks, dicom, start, interfaces, scale, bookkeeping)
}
SCRIPTS = ("training", "evaluation", "review", "node")
"""Benchmarks in files of their own, which have options of their own too."""

if __name__ == "__main__":
    names = [*PARTS, *SCRIPTS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--manifest", type=Path, help="a data set to take the images from")
    parser.add_argument("--model", type=os.path.abspath, help="a model folder")
    parser.add_argument("--recipe", default="mammolens", help="the recipe that trained it")
    parser.add_argument("--device", default="cpu", help="of the predict command")
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--nnunet-python", help="an interpreter that has nnunetv2")
    parser.add_argument("--nnunet-images", type=int, default=3)
    parser.add_argument("--scale", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--archive", type=int, nargs="+", default=[20_000, 200_000])
    A = parser.parse_args()
    if unknown := set(A.parts) - set(names):
        parser.error(f"no such part: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        SCRATCH = Path(scratch)
        for chosen in A.parts or names:
            if chosen in PARTS:
                print(f"\n{chosen}: {PARTS[chosen].__doc__}")
                PARTS[chosen]()
            else:
                print(f"\n{chosen}: {chosen}.py")
                subprocess.run([sys.executable, HERE / f"{chosen}.py"], check=True)
