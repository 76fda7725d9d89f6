"""Optional dependencies, and the command that installs each group."""

from importlib.util import find_spec

from mammolens.errors import UsageError

_MODULES = {
    "train": ("torch", "torchvision", "timm", "onnxscript", "safetensors", "scipy", "matplotlib"),
    "evaluate": ("scipy", "matplotlib"),
    "data": ("nibabel", "nrrd"),
    "pacs": ("highdicom", "pynetdicom"),
    "review": ("fastapi", "python_multipart", "uvicorn"),
    "cluster": ("ray", "pyarrow"),
    "cuda": ("onnxruntime",),
}


def require(extra: str) -> None:
    """Raise a UsageError that names the install command, unless the extra is installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise UsageError(
            f"this needs the '{extra}' extra ({', '.join(missing)} not found).\n"
            f'  In a copy of the mammolens source, run: pip install ".[{extra}]"\n'
            f"  Without one, run: pip install {_packages(extra)}"
        )


def _packages(extra: str) -> str:
    """The extra's own requirements: by name, pip would look for mammolens on an index."""
    from importlib.metadata import requires

    pairs = (requirement.partition(";") for requirement in requires("mammolens") or ())
    return " ".join(f'"{name}"' for name, _, marker in pairs if f"extra == '{extra}'" in marker)
