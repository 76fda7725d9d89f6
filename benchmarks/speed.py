"""Time mammolens through each interface, beside its baseline in the same run. For Linux.

    python benchmarks/speed.py --manifest cbis-ddsm/manifest.csv --nnunet-python VENV/bin/python
    python benchmarks/speed.py start dicom --repeats 3

Without --manifest the images are synthetic. Without --nnunet-python there is no nnU-Net baseline.
"""

import argparse
import io
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2
import httpx
import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid

import mammolens
from mammolens.batch.machine import usable_cores
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.imaging.reading import read_mammogram

HERE = Path(__file__).parent
COMMAND = (sys.executable, "-m", "mammolens")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


def run(*command: object) -> Run:
    """The peak sums each process's own highest memory, with the libraries they share once."""
    peaks: dict[str, int] = {}
    shared = 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(OSError, IndexError):
                tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in [str(process.pid), *(p for t in tasks for p in t.read_text().split())]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    highest, files = (
                        int(status.split(name)[1].split()[0]) for name in ("VmHWM:", "RssFile:")
                    )
                    peaks[pid], shared = highest - files, max(shared, files)
            # Short runs need a fine clock, and long ones should not share a core with this loop.
            time.sleep(min(0.1, 0.002 + (time.perf_counter() - started) / 200))
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command[:5]))} failed:\n{output[-3000:]}")
    return Run(seconds, (sum(peaks.values()) + shared) / 1024, output)


def predict(*inputs: object) -> Run:
    out = tempfile.mkdtemp(dir=SCRATCH)
    done = run(*COMMAND, "predict", *inputs, "-o", out, *(("--model", A.model) if A.model else ()))
    return replace(done, output=out)


def median_s(work: Callable[[], object]) -> float:
    """After one run that is not counted."""
    times = []
    for _ in range(A.repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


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
def full_size() -> dict[str, tuple[Path, Callable[[bytes], np.ndarray] | None]]:
    """A view of 3328 x 4084 with a detector's noise, in three syntaxes, each with its decoder."""
    view = draw_view(rows=4084)
    noise = np.random.default_rng(0).normal(0, 12, view.pixels.shape) * (view.pixels > 100)
    pixels = np.clip(view.pixels + noise, 0, 4095).astype(np.uint16)
    pixels = np.pad(pixels, ((0, 0), (0, 3328 - pixels.shape[1])), mode="edge")
    dataset = to_dicom(replace(view, pixels=pixels))
    dataset.save_as(SCRATCH / "plain.dcm")
    files = {"plain": (SCRATCH / "plain.dcm", None)}
    lossless = imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=12)
    wavelets = imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", bitspersample=12)
    threaded = partial(imagecodecs.jpeg2k_decode, numthreads=usable_cores())
    for name, syntax, frame, decode in (
        ("lossless JPEG", uid.JPEGLosslessSV1, lossless, imagecodecs.jpeg8_decode),
        ("JPEG 2000", uid.JPEG2000Lossless, wavelets, threaded),
    ):
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encaps.encapsulate([bytes(frame)])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
        files[name] = SCRATCH / f"{name}.dcm", decode
        dataset.save_as(files[name][0])
    return files


@cache
def analyser():
    return mammolens.load_model(A.model)


def network_calls(paths: list[Path]) -> dict[str, list[np.ndarray]]:
    """The very inputs that each network gets for these images."""
    calls, stages = {}, {}
    for name in ("detector", "examiner"):
        if stage := getattr(analyser(), name):
            inputs = calls[name] = []
            stages[name] = replace(stage, network=partial(recorded, stage.network, inputs))
    for path in paths:
        replace(analyser(), **stages).analyse(read_mammogram(path))
    return calls


def recorded(network, inputs, batch):
    inputs.append(batch)
    return network(batch)


def replay_s(calls: dict[str, list[np.ndarray]]) -> float:
    networks = {name: getattr(analyser(), name).network for name in calls}
    return median_s(lambda: [networks[name](x) for name, inputs in calls.items() for x in inputs])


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
    from mammolens.networks.rating_unet import RatingUNet
    from mammolens.networks.slim_unet import SlimUNet
    from mammolens.training.export import load_weights
    from mammolens.training.recipe import read_recipe

    def eager_network(name: str) -> torch.nn.Module:
        stage = getattr(read_recipe(A.recipe), name)
        if name == "detector":
            network = SlimUNet(stage.encoder, False)
        else:
            network = RatingUNet(stage.encoder, False, sum(map(len, stage.traits.values())))
        load_weights(network, find_model(A.model) / f"{name}.onnx")
        return network.eval()

    sample = images()[:: max(1, len(images()) // 4)][:4]
    ours = theirs = 0.0
    for name, inputs in network_calls(sample).items():
        eager, tensors = eager_network(name), [torch.from_numpy(x) for x in inputs]
        own = replay_s({name: inputs}) / len(sample)
        with torch.inference_mode():
            other = median_s(lambda e=eager, t=tensors: [e(x) for x in t]) / len(sample)
        print(f"{name}: {own * 1e3:.0f} ms an image, PyTorch {other * 1e3:.0f} ms")
        ours, theirs = ours + own, theirs + other
    print(f"together: {theirs / ours:.2f}x PyTorch")


def dicom() -> None:
    """mammolens.predict on a full-size file, against its bare decode plus the networks."""
    nets = replay_s(network_calls([full_size()["plain"][0]]))
    for name, (path, decode) in full_size().items():
        bare = median_s(partial(bare_decode, path, decode))
        whole = median_s(partial(mammolens.predict, path, model=analyser()))
        print(
            f"{name}: {whole * 1e3:.0f} ms; decode {bare * 1e3:.0f} + networks {nets * 1e3:.0f} ms;"
            f" {whole / (bare + nets):.2f}x"
        )


def bare_decode(path: Path, decode: Callable[[bytes], np.ndarray] | None) -> np.ndarray:
    data = pydicom.dcmread(path).PixelData
    if decode is None:
        return np.frombuffer(data, np.uint16)
    return decode(next(encaps.generate_frames(data, number_of_frames=1)))


def start() -> None:
    """A new process each time, with its files in the system's cache."""
    small, large = images()[0], full_size()["plain"][0]
    script = "import mammolens, sys; mammolens.predict(sys.argv[1], model=sys.argv[2] or None)"
    for name, work in {
        "--help": partial(run, *COMMAND, "--help"),
        "predict, a small image": partial(predict, small),
        "predict, a full-size DICOM": partial(predict, large),
        "Python, a small image": partial(run, sys.executable, "-c", script, small, A.model or ""),
    }.items():
        print(f"{name}: {median_s(work):.2f} s")


def interfaces() -> None:
    """One image at a time, with the model loaded: Python, then HTTP."""
    files = {"a small image": images()[0], "a full-size DICOM": full_size()["plain"][0]}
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


def review() -> None:
    """The review page: review.py, which has options of its own."""
    subprocess.run([sys.executable, HERE / "review.py"], check=True)


def node() -> None:
    """The DICOM node: node.py, which has options of its own."""
    subprocess.run([sys.executable, HERE / "node.py"], check=True)


PARTS = {
    part.__name__: part
    for part in (folder, networks, dicom, start, interfaces, scale, bookkeeping, review, node)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--manifest", type=Path, help="a data set to take the images from")
    parser.add_argument("--model", type=os.path.abspath, help="a model folder")
    parser.add_argument("--recipe", default="mammolens", help="the recipe that trained it")
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--nnunet-python", help="an interpreter that has nnunetv2")
    parser.add_argument("--nnunet-images", type=int, default=3)
    parser.add_argument("--scale", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--archive", type=int, nargs="+", default=[20_000, 200_000])
    A = parser.parse_args()
    if unknown := set(A.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    print(f"{usable_cores()} cores{processor.lstrip()}")
    with tempfile.TemporaryDirectory() as scratch:
        SCRATCH = Path(scratch)
        for chosen in A.parts or PARTS:
            print(f"\n{chosen}: {PARTS[chosen].__doc__}")
            PARTS[chosen]()
