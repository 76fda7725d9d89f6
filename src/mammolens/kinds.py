"""Tables of settings that come in several kinds."""

from pydantic import BeforeValidator


def default_kind(kind: str) -> BeforeValidator:
    """For a union that is told apart by `kind`: a table that names none is of this one."""
    return BeforeValidator(
        lambda table: {"kind": kind, **table} if isinstance(table, dict) else table
    )
