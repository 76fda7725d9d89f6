"""Optional dependencies, and the command that installs each group."""

from importlib.util import find_spec

from mammolens.errors import UsageError

_MODULES = {
    "train": ("torch", "torchvision", "timm", "onnx", "safetensors", "matplotlib"),
    "evaluate": ("scipy", "matplotlib"),
    "data": ("nibabel", "nrrd"),
    "pacs": ("highdicom", "pynetdicom"),
    "review": ("fastapi", "uvicorn"),
    "cluster": ("ray",),
    "cuda": ("onnxruntime",),
}


def require(extra: str) -> None:
    """Raise a UsageError that names the install command, unless the extra is installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise UsageError(
            f"this needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In a copy of the mammolens source, run: pip install ".[{extra}]"'
        )
