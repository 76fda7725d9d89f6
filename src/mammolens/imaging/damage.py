"""What other people's parsers and decoders make of a broken file becomes one kind of error."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from mammolens.errors import InputError, MammolensError

CUT_SHORT = "the pixel data ends early or is damaged. Copy or export the file again."


@contextmanager
def damage_as(message: str) -> Iterator[None]:
    """Raise InputError(message) for any failure.

    The libraries' own errors and warnings are dropped, since they quote header values, which may
    name the patient.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom|PIL")
        try:
            yield
        except MammolensError:
            raise
        except MemoryError:
            raise InputError(
                "there is not enough memory to read this file. Free some, or use fewer workers."
            ) from None
        except Exception:
            raise InputError(message) from None
