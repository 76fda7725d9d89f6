"""Header values in plain types. An element that is absent, empty or malformed has none."""

import math
from collections.abc import Sequence
from typing import Any

from pydicom import Dataset
from pydicom.errors import BytesLengthException


def values(dataset: Dataset, tag: str | int) -> list[Any]:
    try:
        value = dataset[tag].value
    except KeyError, ValueError, OverflowError, BytesLengthException:
        return []
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(value)
    return [] if value is None or value in ("", b"") else [value]


def terms(dataset: Dataset, keyword: str) -> list[str]:
    return [str(value).strip().upper() for value in values(dataset, keyword)]


def term(dataset: Dataset, *keywords: str) -> str:
    """The values of these elements in upper case, joined by spaces."""
    return " ".join(text for keyword in keywords for text in terms(dataset, keyword))


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    try:
        found = [float(value) for value in values(dataset, keyword)]
    except TypeError, ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float = 0) -> float:
    return next(iter(numbers(dataset, keyword)), default)


def item(dataset: Dataset, keyword: str) -> Dataset:
    """The first item of a sequence, or an empty one."""
    return next((v for v in values(dataset, keyword) if isinstance(v, Dataset)), Dataset())


def functional_group(dataset: Dataset, keyword: str) -> Dataset:
    """Where a synthetic 2D view of the tomosynthesis class keeps what others have at the top."""
    shared = item(item(dataset, "SharedFunctionalGroupsSequence"), keyword)
    return shared or item(item(dataset, "PerFrameFunctionalGroupsSequence"), keyword)
