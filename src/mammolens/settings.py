"""The base of every table of settings in a recipe or a model folder."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Frozen, and strict about names, so that a misspelt key is an error and not a default.

    Only a table that is used by itself has its validator built, which shortens the start.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def faults(error: ValidationError) -> str:
    """The first few faults on one line, each with its key."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
        for fault in error.errors()[:5]
    )
