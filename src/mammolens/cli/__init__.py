"""The `mammolens` command. Each subcommand imports its work only when it runs."""

import gc
import sys
from importlib import import_module

import typer

from mammolens.cli.terminal import complain
from mammolens.errors import MammolensError, UsageError

_COMMANDS = (
    "demo",
    "predict",
    "data",
    "train",
    "evaluate",
    "compare",
    "calibrate",
    "cross-validate",
    "experiment",
    "serve",
    "node",
)

app = typer.Typer(
    help="Find, outline and rate masses in mammograms. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in _COMMANDS:
    _command = import_module(f"mammolens.cli.{_name.replace('-', '_')}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def main() -> None:
    """Exit with 0 when all was done, 1 when some input failed, and 2 for wrong usage."""
    try:
        app(prog_name="mammolens")
    except (MammolensError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        # Python would spend a quarter of a second on collecting the imported modules as it exits.
        # Triton, which training imports, would report each of its uncollected types as a leak.
        if "triton" not in sys.modules:
            gc.freeze()
