"""The answer for one input: a line of results.jsonl."""

from dataclasses import dataclass, field
from typing import Literal

from mammolens.errors import UsageError
from mammolens.header import Side, Spacing, Window
from mammolens.mass import Mass

RESULT_FORMAT = 1

Status = Literal["ok", "error", "unsupported"]

Verdict = Literal["no mass", "benign-looking", "suspicious"]


@dataclass(frozen=True, slots=True)
class Result:
    """What became of one input. Unless `status` is "ok", `masses` and `verdict` are None.

    `masses` lists those from `min_score` up, best first. `verdict` and `suspicion` (the highest
    score x malignancy) do not depend on `min_score`: the verdict rests on the masses from
    `threshold` up, and a mass is suspicious from a malignancy of `suspicious_from`.
    """

    source: str
    status: Status
    message: str | None = None
    width: int | None = None
    height: int | None = None
    verdict: Verdict | None = None
    suspicion: float | None = None
    masses: tuple[Mass, ...] | None = None
    model: str | None = None
    threshold: float | None = None
    suspicious_from: float | None = None
    min_score: float | None = None
    side: Side | None = None
    view: str | None = None
    spacing: Spacing | None = None
    window: Window | None = None
    study: str | None = None
    flags: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    seconds: float | None = None
    format: int = RESULT_FORMAT


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"the lowest score must lie between 0 and 1, not {min_score}.")
