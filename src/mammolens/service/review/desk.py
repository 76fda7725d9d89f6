"""One reader at the work list: what they are shown, and what they save.

A blind reader's answers are built here without anything that the model said.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from mammolens.batch.workers import Workers
from mammolens.errors import UsageError
from mammolens.mass import Box
from mammolens.outputs.worklist import Hanging, Refusal, Row, short_id
from mammolens.result import Result
from mammolens.service.review import jobs
from mammolens.service.review.catalogue import Catalogue
from mammolens.service.review.marks import Mark, Review, checked, measure, unreviewed
from mammolens.service.review.store import Reader, Saved, Store

_PREVIEWS_KEPT = 400


@dataclass(frozen=True, slots=True)
class Listing:
    """The cases in reading order, and the files that were not analysed."""

    rows: list[Row]
    refused: int
    refusals: list[Refusal]


@dataclass(frozen=True, slots=True)
class OpenCase(Hanging):
    """A case with the reader's review, whose marks start as the model's."""

    review: Review
    assisted: bool


class Desk:
    def __init__(
        self, reader: Reader, catalogue: Catalogue, store: Store, workers: Workers, folder: Path
    ) -> None:
        self.reader, self.catalogue, self.store = reader, catalogue, store
        self.workers, self.folder = workers, folder
        self._preview = lru_cache(_PREVIEWS_KEPT)(self._make_preview)

    def listing(self) -> Listing:
        finished = self.store.finished(self.reader)
        rows = [
            case.row(finished.get(case.id, 0) >= len(case.analysed))
            for case in self.catalogue.cases.values()
        ]
        if self.reader.blind:
            rows = [replace(row, summary=None) for row in rows]
            rows.sort(key=lambda row: short_id(self.reader.name + row.id))
        return Listing(rows, len(self.catalogue.refusals), self.catalogue.refusals)

    def open(self, case_id: str) -> OpenCase:
        case = self.catalogue.case(case_id)
        saved = self.store.load(self.reader, case.id) or Saved(Review(images={}), {}, False)
        reviews = {}
        for image in case.analysed:
            entry = self.catalogue.entry(image)
            # Marks made on a file's earlier content say nothing about the present one.
            if image in saved.review.images and _agree(saved.digests[image], entry.digest):
                reviews[image] = saved.review.images[image]
            else:
                reviews[image] = unreviewed(self.shown(entry.result))
        review = saved.review.model_copy(update={"images": reviews})
        images = {key: self.shown(image) for key, image in case.images.items()}
        images = {key: replace(image, masses=None) for key, image in images.items()}
        assisted = self.store.is_assisted(self.reader, case.id)
        if self.reader.blind:
            return OpenCase(case.id, images, None, {}, review, assisted)
        self.store.note_seen(self.reader, case.id)
        return OpenCase(case.id, images, case.summary, case.breasts, review, assisted)

    def shown(self, result: Result) -> Result:
        """The result as this reader may see it. Kept tags can hold outcomes, so they go too."""
        if not self.reader.blind:
            return result
        return Result(
            result.source,
            result.status,
            result.message,
            result.width,
            result.height,
            side=result.side,
            view=result.view,
            spacing=result.spacing,
            study=result.study,
            flags=result.flags,
        )

    def save(self, case_id: str, review: Review) -> Review:
        """Store a review. Images that it leaves out keep what was saved for them."""
        case = self.catalogue.case(case_id)
        if not review.images.keys() <= case.analysed.keys():
            raise UsageError("the review names an image that is not an analysed one of this case.")
        before = self.store.load(self.reader, case.id)
        images, digests = (dict(before.review.images), before.digests) if before else ({}, {})
        for image, marks in review.images.items():
            entry = self.catalogue.unchanged(image)
            images[image] = checked(marks, self.shown(entry.brief))
            digests[image] = entry.digest or digests.get(image, "")
        whole = review.model_copy(update={"images": images})
        saved = self.store.save(self.reader, case.id, whole, digests)
        return saved.model_copy(update={"images": {key: images[key] for key in review.images}})

    def point_at(self, image: str, box: Box) -> Mark:
        """The reader's mark for a box, outlined and rated where the model can and may do that."""
        entry = self.catalogue.unchanged(image)
        drawn = Mark(found_by="reader", outlined_by="reader", decision="accepted", box=box)
        mark = measure(drawn, entry.brief)
        if self.reader.blind:
            return mark
        mass = self.workers.submit(jobs.examine, entry.path, entry.brief, box).result()
        if mass is None:
            return mark
        rated = {"score": mass.score, "malignancy": mass.malignancy}
        outlined = {"outline": mass.outline, "outlined_by": "model"} if mass.outline else {}
        return measure(mark.model_copy(update=rated | outlined), entry.brief)

    def preview(self, image: str) -> bytes:
        self.catalogue.unchanged(image)
        return self._preview(image)

    def _make_preview(self, image: str) -> bytes:
        entry = self.catalogue.entry(image)
        return self.workers.submit(jobs.preview, entry.path, entry.brief).result()

    def full_picture(self, image: str) -> bytes:
        entry = self.catalogue.unchanged(image)
        return self.workers.submit(jobs.full_picture, entry.path, entry.brief).result()


def _agree(saved: str, present: str) -> bool:
    """A file that is out of reach for now, as on a network drive, keeps its review."""
    return saved == present or not present
