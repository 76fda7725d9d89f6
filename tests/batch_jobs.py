"""Jobs for worker processes, in a module that those can import."""

import ctypes
import os
from pathlib import Path

from mammolens.errors import UnsupportedError
from mammolens.header import Header


def process_id(_analyser):
    return os.getpid()


def chatter(_analyser, text):
    os.write(1, b"noise from a library\n")
    return text


def refuse(_analyser):
    raise UnsupportedError("not a mammogram", Header(side="L"))


def crash(_analyser):
    os.kill(os.getpid(), 9)


def hang(_analyser, marker=None):
    """Block in C and keep the interpreter's lock, as a decoder may."""
    if marker:
        Path(marker).write_text(str(os.getpid()))
    ctypes.PyDLL(None).sleep(600)
