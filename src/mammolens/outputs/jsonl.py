"""results.jsonl: a line of JSON for each input."""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mammolens.errors import MammolensError
from mammolens.result import RESULT_FORMAT, Result
from mammolens.settings import faults

_RESULT = TypeAdapter(Result)


def to_line(result: Result, **further: str | None) -> str:
    return json.dumps(_by_name(result) | further, default=_by_name, allow_nan=False) + "\n"


def _by_name(value: Any) -> dict[str, Any]:
    """One level of `asdict`, which would copy every point of every outline."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def read_results(path: str | Path) -> Iterator[Result]:
    """The results of a file, one at a time. Fields that other tools add are passed over."""
    with Path(path).open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield from_line(line, f"{path}, line {number}")


def _unrated(content: dict[str, Any]) -> dict[str, Any]:
    """Another tool may leave out a malignancy that it does not rate."""
    return {"malignancy": None, **content} if "box" in content else content


def from_line(line: bytes | str, where: str) -> Result:
    try:
        result = _RESULT.validate_python(json.loads(line, object_hook=_unrated))
    except ValidationError as error:
        raise MammolensError(f"{where}: {faults(error)}") from None
    except ValueError as error:
        raise MammolensError(f"{where}: this is not valid JSON: {error}") from None
    if result.format > RESULT_FORMAT:
        raise MammolensError(f"{where}: a newer mammolens wrote this result. Upgrade to read it.")
    if result.status == "ok" and result.masses is None:
        raise MammolensError(f"{where}: the status is 'ok', but there is no list of masses.")
    return result
