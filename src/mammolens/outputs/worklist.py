"""Results gathered into cases for reading. The report and the review page show the same ones."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from pydantic import BaseModel

from mammolens.analysis.verdict import Summary, summarise
from mammolens.header import Side
from mammolens.outputs.studies import Group
from mammolens.result import Result

_URGENCY = {"suspicious": 6, "benign-looking": 4, "no mass": 2, None: 0}


@dataclass(frozen=True, slots=True)
class Row:
    """A case in the work list: a study, or an image that belongs to none."""

    id: str
    study: str | None
    sources: list[str]
    summary: Summary | None
    reviewed: bool = False


@dataclass(frozen=True, slots=True)
class Refusal:
    source: str
    message: str | None


@dataclass(frozen=True, slots=True)
class Hanging:
    """All that is shown of a case. `images` are keyed by their ids."""

    id: str
    images: dict[str, Result]
    summary: Summary | None
    breasts: dict[Side, Summary]

    @property
    def analysed(self) -> dict[str, Result]:
        return {key: image for key, image in self.images.items() if image.status == "ok"}

    def row(self, reviewed: bool = False) -> Row:
        views = list(self.images.values())
        return Row(self.id, views[0].study, [view.source for view in views], self.summary, reviewed)


def short_id(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:20]


def urgency(result: Result) -> float:
    """Orders images by verdict, then by suspicion."""
    return _URGENCY[result.verdict] + (result.suspicion or 0.0)


def hang_cases(images: Mapping[str, Result], studies: Iterable[Group]) -> list[Hanging]:
    """The cases of `images` that have an analysed view, by the urgency of their most urgent one.

    `studies` give the verdicts, since a file that names no study can leave one incomplete.
    """
    cases = []
    members: dict[str, dict[str, Result]] = {}
    for key, image in images.items():
        if image.study:
            members.setdefault(image.study, {})[key] = image
        else:
            cases.append(Hanging(key, {key: image}, summarise([image]), {}))
    for study in studies:
        if study.study in members:
            views = {k: v for k, v in members[study.study].items() if v not in study.passed_over}
            breasts = {breast.side: breast.summary for breast in study.breasts() if breast.side}
            cases.append(Hanging(short_id(f"study {study.study}"), views, study.summary, breasts))
    cases = [case for case in cases if case.analysed]
    return sorted(cases, key=lambda case: -max(map(urgency, case.images.values())))


def to_json(value: object) -> str:
    """ASCII JSON of values and dataclasses, which cannot end the script element that holds it."""
    text = json.dumps(value, default=_fields, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}
