"""Text that stays text when a spreadsheet opens a CSV file."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NUMBER = re.compile(r"-\d+(\.\d+)?(e-?\d+)?")


def as_text(value: object) -> str:
    """The cell for a value: empty for None, and behind an apostrophe if it reads as a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if _is_formula(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A whole CSV file, with every cell as `as_text` gives it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def from_text(cell: str) -> str:
    """The text that `as_text` was given."""
    return cell[1:] if cell[:1] == "'" and _is_formula(cell[1:]) else cell


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
