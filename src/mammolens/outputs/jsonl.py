"""results.jsonl: a line of JSON for each input."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mammolens.errors import MammolensError
from mammolens.result import RESULT_FORMAT, Result
from mammolens.settings import faults

_RESULT = TypeAdapter(Result)


def to_line(result: Result) -> str:
    return json.dumps(asdict(result), allow_nan=False) + "\n"


def read_results(path: Path) -> Iterator[Result]:
    """The results of a file, one at a time. Fields that other tools add are passed over."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield from_line(line, f"{path}, line {number}")


def from_line(line: bytes | str, where: str) -> Result:
    try:
        result = _RESULT.validate_python(json.loads(line))
    except ValidationError as error:
        raise MammolensError(f"{where}: {faults(error)}") from None
    except ValueError as error:
        raise MammolensError(f"{where}: this is not valid JSON: {error}") from None
    if result.format > RESULT_FORMAT:
        raise MammolensError(f"{where}: a newer mammolens wrote this result. Upgrade to read it.")
    if result.status == "ok" and result.masses is None:
        raise MammolensError(f"{where}: the status is 'ok', but there is no list of masses.")
    return result
