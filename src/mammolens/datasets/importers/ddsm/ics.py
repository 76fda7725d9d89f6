"""The .ics file, which describes the films of a case."""

import re
from dataclasses import dataclass

from mammolens.errors import MammolensError
from mammolens.header import Side

_ABOUT_A_FILM = re.compile(r"^(LEFT|RIGHT)_(CC|MLO)\b|PIXELS_PER_LINE")
_FILM = re.compile(
    r"(LEFT|RIGHT)_(CC|MLO) LINES ([1-9]\d{0,4}) PIXELS_PER_LINE ([1-9]\d{0,4})"
    r" BITS_PER_PIXEL (\d\d?) RESOLUTION ([1-9]\d{1,2}(?:\.\d+)?) (NON_OVERLAY|OVERLAY)",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Film:
    """`name` is the stem of its files, and `scanner` a make with the site's letter."""

    name: str
    case: str
    side: Side
    view: str
    shape: tuple[int, int]
    bits: int
    pixel_mm: float
    marked: bool
    scanner: str
    density: str


def parse_ics(stem: str, text: str) -> list[Film]:
    """The films of the case `stem`, such as B-3024-1."""
    case = stem.upper().replace("-", "_")
    lines = [line.split() for line in text.upper().splitlines()]
    facts = {words[0]: words[1] for words in lines if len(words) > 1}
    films = []
    for line in filter(_ABOUT_A_FILM.search, map(" ".join, lines)):
        if not (match := _FILM.fullmatch(line)):
            raise MammolensError(f"its line for {line.split()[0][:20]} is damaged")
        side, view, rows, columns, bits, microns, overlay = match.groups()
        film = Film(
            name=f"{case}.{side}_{view}",
            case=case,
            side="L" if side == "LEFT" else "R",
            view=view,
            shape=(int(rows), int(columns)),
            bits=int(bits),
            pixel_mm=float(microns) / 1000,
            marked=overlay == "OVERLAY",
            scanner=f"{facts.get('DIGITIZER', 'UNKNOWN')} {case[:1]}",
            density=facts.get("DENSITY", ""),
        )
        films.append(film)
    if not films:
        raise MammolensError("it describes no film")
    return films
