"""One input to one Result. Every interface comes through here."""

import time
from dataclasses import replace

from mammolens.analysis.analyser import Analyser
from mammolens.analysis.verdict import image_verdict, suspicion
from mammolens.errors import InputError, UnsupportedError
from mammolens.header import Header
from mammolens.mammogram import Mammogram
from mammolens.result import Result, Status, check_min_score


def judge(
    analyser: Analyser, mammogram: Mammogram, source: str, min_score: float | None = None
) -> Result:
    """Analyse an image that has been read. Raises InputError where it cannot be judged."""
    card, started = analyser.card, time.perf_counter()
    min_score = card.threshold if min_score is None else min_score
    check_min_score(min_score)
    masses = analyser.analyse(mammogram)
    return replace(
        _about(source, "ok", mammogram.header),
        width=mammogram.width,
        height=mammogram.height,
        verdict=image_verdict(masses, card.threshold, card.suspicious_from),
        suspicion=round(suspicion(masses), 5),
        masses=tuple(mass for mass in masses if mass.score >= min_score),
        model=analyser.version,
        threshold=card.threshold,
        suspicious_from=card.suspicious_from,
        min_score=min_score,
        seconds=round(time.perf_counter() - started, 3),
    )


def failure(source: str, error: InputError) -> Result:
    """The result of an input that was not analysed."""
    status: Status = "unsupported" if isinstance(error, UnsupportedError) else "error"
    return replace(_about(source, status, error.header or Header()), message=str(error))


def _about(source: str, status: Status, header: Header) -> Result:
    return Result(
        source,
        status,
        side=header.side,
        view=header.view,
        spacing=header.spacing,
        window=header.window,
        study=header.study,
        flags=header.flags,
        tags=header.tags,
    )
