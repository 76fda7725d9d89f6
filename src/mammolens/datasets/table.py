"""CSV files as spreadsheets save them and as people type them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mammolens.datasets.cells import from_text
from mammolens.errors import MammolensError

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "-"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    """The cells that are not empty, trimmed, by `column_name`. A missing cell reads as ""."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_sign: str = "."

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def optional(self, column: str) -> str:
        """The cell, with the NA of R and its like read as empty."""
        cell = self.cells.get(column, "")
        return "" if cell.lower() in _MISSING else cell

    def number(self, column: str) -> float | None:
        if not (cell := self.optional(column)):
            return None
        if not _NUMBER.fullmatch(cell) or not math.isfinite(value := float(cell.replace(",", "."))):
            raise self.fault(f"{column} is {cell[:40]!r}. Write a plain number, such as 1234.5.")
        if (grouped := _THOUSANDS.fullmatch(cell)) and grouped[1] != self.decimal_sign:
            raise self.fault(
                f"{column} is {cell!r}, which may be {value:g} or {1000 * value:g}. "
                "Write numbers without a thousands separator."
            )
        return value

    def choice[Meaning](self, column: str, meanings: Mapping[str, Meaning]) -> Meaning | None:
        """What the cell's word means, in any letter case."""
        if not (cell := self.optional(column)):
            return None
        if cell.lower() not in meanings:
            words = ", ".join(dict.fromkeys(str(word) for word in meanings.values() if word))
            raise self.fault(f"{column} is {cell[:40]!r}. Write one of: {words}.")
        return meanings[cell.lower()]

    def fault(self, message: str) -> MammolensError:
        return MammolensError(f"{self.path}, line {self.line}: {message}")


def column_name(heading: str) -> str:
    """Lower case with underscores: " Pixel MM" is pixel_mm."""
    return re.sub(r"[\s_-]+", "_", from_text(heading.strip()).lower())


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise MammolensError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: 'CSV UTF-8')."
        ) from None
    except OSError as error:
        raise MammolensError(f"{path}: it cannot be read ({error.strerror}).") from None


def read_table(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """The rows below the first line that names all `required` columns, without the blank ones."""
    text = io.StringIO(read_text(path), newline="")
    above, delimiter = _find_header(path, list(islice(text, _LINES_ABOVE_HEADER)), required)
    text.seek(0)
    # A quote in a title is no part of the table, so the parser starts at the header.
    records = csv.reader(islice(text, above, None), delimiter=delimiter, skipinitialspace=True)
    names = [column_name(heading) for heading in next(records)]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise MammolensError(f"{path}: two columns are called {twice[0]!r}. Rename one.")
    decimal_sign = "," if delimiter == ";" else "."
    last = above + records.line_num
    try:
        for record in records:
            cells = {
                name: _plain(cell)
                for name, cell in zip(names, map(str.strip, record), strict=False)
                if name and cell
            }
            row, last = Row(path, last + 1, cells, decimal_sign), above + records.line_num
            if "".join(record[len(names) :]).strip():
                raise row.fault(
                    f"it has {len(record)} cells and the header has {len(names)}. "
                    f"Put quotes round any cell that holds {delimiter!r}."
                )
            if last > row.line and _swallows_rows(record, delimiter, len(names)):
                raise row.fault("a quote opens here and takes in the next rows. Remove it.")
            if cells and not all(row[name].lower() == name for name in required):
                yield row
    except csv.Error as error:
        raise MammolensError(
            f"{path}, line {last + 1}: {error}. Look for a quote that is not closed."
        ) from None


def _plain(cell: str) -> str:
    """pandas writes 3.0 for 3 in a column with gaps, which would make two ids or groups of one."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else from_text(cell)


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter."""
    nearest: tuple[int, list[str]] = 0, []
    for above, line in enumerate(lines):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True))
            names = [column_name(cell) for cell in cells if cell.strip()]
            found = len(set(required) & set(names))
            if found == len(required) and len(line) < 50_000:
                return above, delimiter
            if (found, len(names)) > (nearest[0], len(nearest[1])):
                nearest = found, names
    missing = [name for name in required if name not in nearest[1]] or required
    seen = f"its columns seem to be {', '.join(nearest[1])[:200]}" if nearest[1] else "it is empty"
    raise MammolensError(
        f"{path}: it has no column {' or '.join(map(repr, missing))} ({seen}). "
        f"Give a CSV file with a header row that names {', '.join(required)}."
    )


def _swallows_rows(record: list[str], delimiter: str, columns: int) -> bool:
    """Whether a cell that runs over several lines holds what looks like a whole row."""
    lines = (line for cell in record for line in cell.splitlines()[1:])
    return any(line.count(delimiter) >= max(1, columns - 2) for line in lines)
