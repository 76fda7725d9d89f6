"""Find, outline and rate masses in mammograms. Research software, not a medical device.

    result = mammolens.predict("scan.dcm")

The functions are imported when they are first used, which keeps the command line quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mammolens.errors import InputError, MammolensError, UnsupportedError, UsageError
from mammolens.header import Spacing
from mammolens.mass import Mass
from mammolens.result import Result

_HOMES = {
    "Options": "batch.options",
    "examine": "batch.api",
    "load_model": "analysis.model_folder",
    "predict": "batch.api",
    "predict_into": "batch.run",
    "predict_many": "batch.api",
    "read_results": "outputs.jsonl",
}

if TYPE_CHECKING:
    from mammolens.analysis.model_folder import load_model
    from mammolens.batch.api import examine, predict, predict_many
    from mammolens.batch.options import Options
    from mammolens.batch.run import predict_into
    from mammolens.outputs.jsonl import read_results

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'mammolens' has no attribute '{name}'")
        return getattr(import_module(f"mammolens.{_HOMES[name]}"), name)


__all__ = [
    "InputError",
    "MammolensError",
    "Mass",
    "Options",
    "Result",
    "Spacing",
    "UnsupportedError",
    "UsageError",
    "examine",
    "load_model",
    "predict",
    "predict_into",
    "predict_many",
    "read_results",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
