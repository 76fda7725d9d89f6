"""A model on disk: model.json beside ONNX files. Nothing in it can run code."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import ValidationError

from mammolens.analysis.analyser import Analyser, Detector, SecondLook
from mammolens.analysis.box_detector import BoxDetector
from mammolens.analysis.card import (
    MODEL_FORMAT,
    AnyDetector,
    BoxSettings,
    ClassifierSettings,
    ModelCard,
    RegionGrowingSettings,
    SecondDetectorSettings,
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
from mammolens.settings import faults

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
    digest = hashlib.sha256(card.model_dump_json().encode())
    for path in sorted(folder.glob("*.onnx")):
        digest.update(path.read_bytes())
    return f"{card.name} {digest.hexdigest()[:12]}"


def load_model(
    model: str | Path | None = None, device: str = "cpu", threads: int | None = None
) -> Analyser:
    """Load a model folder, a finished run, "region-growing", or by default the shipped model."""
    folder = find_model(model)
    return assemble(folder, read_card(folder), Runtime(device, threads))


def assemble(folder: Path, card: ModelCard, runtime: Runtime) -> Analyser:
    """The folder's networks, run as the card says."""
    # Compiling a network takes most of the start-up, and one core, so the two go side by side.
    with ThreadPoolExecutor(min(2, runtime.threads or 2)) as pool:
        examiner = pool.submit(_load_examiner, folder, card, runtime)
        detector = pool.submit(load_detector, folder, card.detector, runtime, card.second_detector)
        return Analyser(card, _version(folder, card), detector.result(), examiner.result())


def _load_examiner(folder: Path, card: ModelCard, runtime: Runtime) -> SecondLook | None:
    if card.examiner is None:
        return None
    network = load_network(folder, "examiner", runtime)
    if isinstance(card.examiner, ClassifierSettings):
        return Classifier(network, card.examiner)
    return Examiner(network, card.examiner)


def load_detector(
    folder: Path, settings: AnyDetector, runtime: Runtime, second: SecondDetectorSettings | None
) -> Detector:
    if isinstance(settings, RegionGrowingSettings):
        return RegionGrower(settings)
    network = load_network(folder, "detector", runtime)
    if isinstance(settings, SegmentationSettings):
        return Segmenter(network, settings)
    if isinstance(settings, BoxSettings):
        return BoxDetector(network, settings)
    other = (load_network(folder, "second_detector", runtime), second) if second else None
    return HeatmapDetector(network, settings, other)


def load_network(folder: Path, stage: str, runtime: Runtime) -> Network:
    path = folder / f"{stage}.onnx"
    try:
        return runtime.load(path.read_bytes())
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{path}: this network is missing or damaged. Copy it again.") from error
