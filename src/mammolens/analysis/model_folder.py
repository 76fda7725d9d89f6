"""A model on disk: model.json beside ONNX files. Nothing in it can run code or read other files."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import ValidationError

from mammolens.analysis.analyser import Analyser, Detector, SecondLook
from mammolens.analysis.box_detector import BoxDetector
from mammolens.analysis.card import (
    MODEL_FORMAT,
    AnyDetector,
    AnyExaminer,
    BoxSettings,
    ClassifierSettings,
    ModelCard,
    RegionGrowingSettings,
    SegmentationSettings,
)
from mammolens.analysis.classifier import Classifier
from mammolens.analysis.examiner import Examiner
from mammolens.analysis.heatmap import HeatmapDetector
from mammolens.analysis.region_growing import RegionGrower
from mammolens.analysis.runtime import Network, Runtime
from mammolens.analysis.segmenter import Segmenter
from mammolens.atomic import write_whole
from mammolens.errors import UsageError
from mammolens.settings import Settings, faults

SHIPPED = Path(__file__).parent.parent / "model"
REGION_GROWING = Path(__file__).with_name("region-growing")
CARD = "model.json"


def find_model(model: str | Path | None) -> Path:
    """The folder of a model, of a finished training run's model, or of a built-in one."""
    if model is None or str(model) == "shipped":
        return SHIPPED
    for folder in (Path(model), Path(model) / "model"):
        if (folder / CARD).is_file():
            return folder
    if str(model) == REGION_GROWING.name:
        return REGION_GROWING
    raise UsageError(f"{model}: this is no model folder or finished training run (no {CARD}).")


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format") != MODEL_FORMAT:
            raise UsageError(
                f"{path}: this version reads model format {MODEL_FORMAT}, "
                f"not {content.get('format')}. Upgrade mammolens."
            )
        return ModelCard.model_validate(content)
    except ValidationError as error:
        raise UsageError(f"{path}: {faults(error)}") from None
    except ValueError as error:
        raise UsageError(f"{path}: this is not valid JSON: {error}") from None


def write_card(folder: Path, card: ModelCard) -> None:
    write_whole(folder / CARD, card.model_dump_json(indent=1) + "\n")


def model_version(folder: Path) -> str:
    """The model's name and a digest that changes with its weights or its settings."""
    return _version(folder, read_card(folder))


def _version(folder: Path, card: ModelCard) -> str:
    # A setting that a later release adds must not change the version of a stored model.
    digest = hashlib.sha256(card.model_dump_json(exclude_defaults=True).encode())
    for path in sorted(folder.glob("*.onnx")):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return f"{card.name} {digest.hexdigest()[:12]}"


def load_model(
    model: str | Path | None = None, device: str = "cpu", threads: int | None = None
) -> Analyser:
    """Load a model folder, a finished run, "region-growing", or by default the shipped model."""
    folder = find_model(model)
    return assemble(folder, read_card(folder), Runtime(device, threads, cached=True))


def assemble(folder: Path, card: ModelCard, runtime: Runtime) -> Analyser:
    """The folder's networks, run as the card says."""
    stages = {"detector": card.detector, "examiner": card.examiner}
    with ThreadPoolExecutor(1) as pool:
        version = pool.submit(_version, folder, card)
        networks = _load_networks(folder, stages, runtime)
    detector = _detector(networks, card.detector)
    return Analyser(card, version.result(), detector, _examiner(networks, card.examiner))


def load_detector(folder: Path, settings: AnyDetector, runtime: Runtime) -> Detector:
    return _detector(_load_networks(folder, {"detector": settings}, runtime), settings)


def _detector(networks: Mapping[str, Network], settings: AnyDetector) -> Detector:
    if isinstance(settings, RegionGrowingSettings):
        return RegionGrower(settings)
    if isinstance(settings, SegmentationSettings):
        return Segmenter(networks["detector"], settings)
    if isinstance(settings, BoxSettings):
        return BoxDetector(networks["detector"], settings)
    return HeatmapDetector(networks["detector"], settings)


def _examiner(networks: Mapping[str, Network], settings: AnyExaminer | None) -> SecondLook | None:
    if isinstance(settings, ClassifierSettings):
        return Classifier(networks["examiner"], settings)
    return Examiner(networks["examiner"], settings) if settings else None


def _load_networks(
    folder: Path, stages: Mapping[str, Settings | None], runtime: Runtime
) -> dict[str, Network]:
    """Compiling a network takes most of the start-up, and one core, so all go side by side."""
    names = [name for name, s in stages.items() if s and not isinstance(s, RegionGrowingSettings)]
    with ThreadPoolExecutor(1 if runtime.threads == 1 else len(stages)) as pool:
        networks = pool.map(lambda name: _load_network(folder / f"{name}.onnx", runtime), names)
        return dict(zip(names, networks, strict=True))


def _load_network(path: Path, runtime: Runtime) -> Network:
    try:
        onnx = path.read_bytes()
        # Under this key ONNX names any file as weights, whose content could then reach the results.
        if b"location" in onnx:
            raise UsageError(f"{path}: this network refers to other files. Export it as one file.")
        return runtime.load(onnx)
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{path}: this network is missing or damaged. Copy it again.") from error
