"""A results.jsonl, paired with the images of a manifest."""

import filecmp
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mammolens.analysis.card import ModelCard
from mammolens.analysis.model_folder import find_model, model_version, read_card
from mammolens.atomic import replacing
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.answers import Answer, Answers, PathEnds
from mammolens.evaluation.caveats import FAINTEST_SCORED
from mammolens.evaluation.selection import Selection
from mammolens.outputs.jsonl import read_results, to_line
from mammolens.result import Result


def stored_results(path: Path, selection: Selection, made_by: str | Path | None = None) -> Answers:
    """`made_by` is the model that gave the results. The shipped one is known without it."""
    results, by_ends = _paired(path, selection)
    analysed = [result for result in results.values() if result.status == "ok"]
    models = sorted({result.model for result in analysed if result.model})
    notes = []
    if by_ends:
        notes.append(
            f"{by_ends} results name a path other than the manifest's, and were paired with their "
            "images by the end of the path."
        )
    if len(models) > 1:
        notes.append(f"These results come from {len(models)} different models.")
    if any(result.threshold is None for result in analysed):
        notes.append("Where a result states no threshold, every mass in it counts as a mark.")
    return Answers(
        method=", ".join(models) or path.name,
        find=lambda case: Answer(results[case.image]) if case.image in results else None,
        card=_card(path, models, made_by),
        listed_from=_listed_from(analysed),
        notes=tuple(notes),
    )


def store_results(path: Path, results: Iterable[Result]) -> None:
    """Write results that list every candidate, with those that the protocol scores."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for result in results:
            if result.masses is not None:
                lowest = min(FAINTEST_SCORED, result.threshold or 0)
                masses = tuple(mass for mass in result.masses if mass.score >= lowest)
                result = replace(result, masses=masses, min_score=lowest)
            file.write(to_line(result))


def _listed_from(results: Sequence[Result]) -> float:
    """The cut that the results record. Without one, it is their threshold or any lower score."""
    recorded = [result.min_score for result in results if result.min_score is not None]
    scores = (mass.score for result in results for mass in result.masses or ())
    thresholds = (result.threshold for result in results if result.threshold is not None)
    return max(recorded) if recorded else min((*scores, *thresholds), default=0.0)


def _card(path: Path, models: Sequence[str], made_by: str | Path | None) -> ModelCard | None:
    folder = find_model(made_by)
    if models and model_version(folder) in models:
        return read_card(folder)
    if made_by and models:
        raise UsageError(
            f"{path}: its results come from {', '.join(models)}, but {made_by} is "
            f"{model_version(folder)}. Name the model that made them."
        )
    return read_card(folder) if made_by else None


def _paired(path: Path, selection: Selection) -> tuple[dict[Path, Result], int]:
    """The result of each chosen image, and how many were found by the ends of their paths."""
    chosen = {case.image for case in selection.cases}
    best: dict[Path, tuple[tuple[float, bool], Result]] = {}
    rivals: dict[Path, Result] = {}
    for image, closeness, result in _placed(path, read_results(path), selection):
        if image in chosen:
            rank = closeness, result.status == "ok"
            if image not in best or rank > best[image][0]:
                best[image] = rank, result
                rivals.pop(image, None)
            elif rank == best[image][0] and result.masses != best[image][1].masses:
                rivals[image] = result
    for image, rival in rivals.items():
        raise MammolensError(
            f"{path}: two results differ about {image} (as {best[image][1].source} and "
            f"{rival.source}). Keep one line for each image."
        )
    if not best:
        first = next((result.source for result in read_results(path)), None)
        raise MammolensError(
            f"{path}: none of its results is about an image of split '{selection.split}'. "
            + (f"It names {first}" if first else "It is empty")
            + f", where the manifest has {selection.cases[0].image}. Check --split, and run "
            "evaluate from the folder that predict ran in."
        )
    for _, result in best.values():
        if fault := next(_faults(result), None):
            raise MammolensError(f"{path}: the result of {result.source} has {fault}.")
    by_ends = sum(math.isfinite(closeness) for (closeness, _), _ in best.values())
    return {image: result for image, (_, result) in best.items()}, by_ends


def _placed(
    path: Path, results: Iterable[Result], selection: Selection
) -> Iterator[tuple[Path, float, Result]]:
    """Each result with its image, and how many parts of their paths agree: all, for the same file.

    A relative source starts at the folder where `predict` ran, which no result records.
    """
    known = {case.image for case in selection.everyone}
    ends = PathEnds(selection.everyone, lambda image: [image.name])
    folders = [Path.cwd(), selection.manifest.parent, *path.resolve().parents[:3]]
    for result in results:
        source = PurePosixPath(result.source.replace("\\", "/").replace("\0", ""))
        meant = (Path(os.path.realpath(folder / source)) for folder in folders)
        if image := next((place for place in meant if place in known), None):
            yield image, math.inf, result
            continue
        length, images = ends.closest([part for part in source.parts if part != ".."])
        if len(images) == 1:
            both_here = os.path.isfile(source) and images[0].is_file()  # noqa: PTH113 (never raises)
            if not both_here or filecmp.cmp(source, images[0], shallow=False):
                yield images[0], length, result


def _faults(result: Result) -> Iterator[str]:
    """Numbers in other units, which would be scored without complaint as a poor method."""
    masses = result.masses or ()
    chances = [result.threshold, result.suspicious_from]
    chances += [chance for mass in masses for chance in (mass.score, mass.malignancy)]
    if not all(0 <= (chance or 0) <= 1 for chance in chances):
        yield "a score, malignancy or threshold that is not between 0 and 1. Give probabilities"
    for mass in masses:
        x0, y0, x1, y1 = mass.box
        edges = (*mass.box, *(edge for point in mass.outline or () for edge in point))
        in_shares = 0 < x1 - x0 < 1 and 0 < y1 - y0 < 1 and max(mass.box) <= 1
        if x1 < x0 or y1 < y0 or in_shares or not all(abs(edge) < 1e6 for edge in edges):
            yield f"the box {mass.box} or a broken outline. Give x0, y0, x1, y1 in pixels"
