"""What the subcommands show. File names and header text stay plain text."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    sys.stdout.write(_plain(text) + "\n")
    sys.stdout.flush()


def complain(text: str) -> None:
    sys.stderr.write(f"mammolens: {_plain(text)}\n")


def _plain(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


@contextmanager
def progress() -> Iterator[Callable[[str, float, str], None]]:
    """Yield a function of (work, share done, note). A log file gets a line every tenth."""
    from rich.console import Console
    from rich.progress import Progress, TaskID, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[note]}", markup=False)
    tasks: dict[str, TaskID] = {}
    logged: dict[str, int] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def show(work: str, done: float, note: str) -> None:
            if work not in tasks:
                tasks[work] = bars.add_task(work, total=1, note="")
            bars.update(tasks[work], completed=done, note=_plain(note))
            if not console.is_terminal and int(10 * done) > logged.get(work, 0):
                logged[work] = int(10 * done)
                sys.stderr.write(f"{work}: {done:.0%} {_plain(note)}".rstrip() + "\n")

        yield show
