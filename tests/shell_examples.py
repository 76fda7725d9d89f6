"""The shell examples of a page, run as a reader would paste them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def shell_examples(page):
    """Each block, without the lines that install."""
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return [re.sub(r"(?m)^.* install .*\n", "", block) for block in blocks]


@contextmanager
def shell(script, folder, **variables):
    """A shell that stops at the first failure. What it has started ends with the block."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | variables,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run_shell(script, folder):
    """What it prints, which must fit a pipe."""
    with shell(script, folder) as process:
        assert process.wait(600) == 0
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return process.stdout.read()
