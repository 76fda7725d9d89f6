"""Benign against malignant, by mass, image, breast and study."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from mammolens.analysis.verdict import is_suspicious, suspicion
from mammolens.evaluation.decisions import Decision, Decisions
from mammolens.evaluation.tally import Tally

_ABOVE_ALL = 2.0


def by_mass(tallies: Sequence[Tally]) -> Decisions:
    """The masses with a diagnosis that were hit at any score. An unrated one is an even chance."""
    return Decisions.of(
        (
            image,
            0.5 if mark.malignancy is None else mark.malignancy,
            tally.targets[taken].diagnosis == "malignant",
            is_suspicious(mark, tally.suspicious_from),
        )
        for image, tally in enumerate(tallies)
        for mark, taken in zip(tally.marks, tally.taken(), strict=True)
        if taken >= 0 and tally.targets[taken].diagnosis
    )


def by_image_as_listed(tallies: Sequence[Tally]) -> Decisions:
    """The protocol's ranking, in which an image that was not analysed scores 0."""
    return Decisions.of(
        (image, suspicion(tally.marks), tally.malignant, tally.suspicious)
        for image, tally in enumerate(tallies)
        if tally.malignant is not None
    )


def by_level(tallies: Sequence[Tally]) -> dict[str, Decisions]:
    """A view of unknown side could belong to either breast, so its study gives no breasts."""
    unsure = {tally.study for tally in tallies if tally.side is None}
    units: dict[str, Sequence[Hashable]] = {
        "image": range(len(tallies)),
        "breast": [None if t.study in unsure else (t.study, t.side) for t in tallies],
        "study": [tally.study for tally in tallies],
    }
    levels = {level: Decisions.of(_joined(tallies, keys)) for level, keys in units.items()}
    return {"mass": by_mass(tallies), **levels}


def _joined(tallies: Sequence[Tally], keys: Sequence[Hashable]) -> Iterator[Decision]:
    """A failed view never earns credit: it hides a cancer, and no negative with one is clear."""
    members: defaultdict[Hashable, list[int]] = defaultdict(list)
    for image, key in enumerate(keys):
        if key is not None:
            members[key].append(image)
    for images in members.values():
        views = [tallies[image] for image in images]
        malignant = any(view.malignant for view in views)
        if not malignant and any(view.malignant is None for view in views):
            continue
        if malignant or all(view.analysed for view in views):
            highest = max(suspicion(view.marks) for view in views)
            yield images[0], highest, malignant, any(view.suspicious for view in views)
        else:
            yield images[0], _ABOVE_ALL, False, True
