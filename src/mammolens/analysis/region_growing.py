"""The classical baseline: seeds in the brightest tissue, grown while the grey level holds.

This is an interpretation of the method that Abdelhafiz et al. compare with. Its score ranks
regions by contrast, roundness and size, and is no probability until `calibrate` has fitted it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.analysis.candidate import Candidate, Region, logit, without_repeats
from mammolens.analysis.card import RegionGrowingSettings
from mammolens.imaging.geometry import Affine, mask_box
from mammolens.mammogram import Pixels

_NECK_OF_SIDE = 1 / 100
_LARGEST_OF_BREAST = 0.25
_SMALL_OF_BREAST = 0.004
_ALONG_EDGE_OF_SIDE = 0.15
_ROUNDS = 8


@dataclass(frozen=True, slots=True)
class RegionGrower:
    settings: RegionGrowingSettings

    def find(self, view: Pixels) -> list[Candidate]:
        neck = max(1, round(max(view.shape) * _NECK_OF_SIDE))
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * neck + 1, 2 * neck + 1))
        smooth, breast = cv2.GaussianBlur(view, (0, 0), neck / 2), view > 0
        grown = (self._grow(smooth, seed, disc) for seed in self._seeds(smooth, breast, disc))
        return without_repeats(
            self._candidate(smooth, region, breast, disc)
            for region in grown
            if 0 < region.sum() <= _LARGEST_OF_BREAST * breast.sum() and not _on_edge(region)
        )

    def _seeds(self, smooth: Pixels, breast: Pixels, disc: Pixels) -> list[tuple[int, int]]:
        """The innermost points of the bright zone's brightest and thickest regions."""
        # The pectoral muscle and a film's border take up the first bright zone, so it is cut again.
        tissue = breast.copy()
        for region in self._bright_zone(smooth, breast, disc):
            tissue &= ~region if _on_edge(region) else True
        ranked = []
        for region in self._bright_zone(smooth, tissue, disc):
            depth = cv2.distanceTransform(region.astype(np.uint8), cv2.DIST_L2, 5)
            row, column = divmod(int(depth.argmax()), smooth.shape[1])
            ranked.append((smooth[region].mean() * depth[row, column], row, column))
        return [(row, column) for _, row, column in sorted(ranked)[::-1][: self.settings.seeds]]

    def _bright_zone(self, smooth: Pixels, tissue: Pixels, disc: Pixels) -> Iterator[Pixels]:
        if tissue.any():
            bright = tissue & (
                smooth >= np.quantile(smooth[tissue], 1 - self.settings.bright_share)
            )
            count, labels = _label(bright, disc)
            yield from (labels == label for label in range(1, count))

    def _grow(self, smooth: Pixels, seed: tuple[int, int], disc: Pixels) -> Pixels:
        """Take in neighbours near the region's mean grey level."""
        region, mean = np.zeros(smooth.shape, bool), float(smooth[seed])
        for _ in range(_ROUNDS):
            _, labels = _label(smooth >= mean - 255 * self.settings.tolerance, disc)
            if not labels[seed] or np.array_equal(grown := labels == labels[seed], region):
                break
            region, mean = grown, float(smooth[grown].mean())
        return region

    def _candidate(self, smooth: Pixels, region: Pixels, breast: Pixels, disc: Pixels) -> Candidate:
        mask = region.astype(np.uint8)
        ring = (cv2.dilate(mask, disc, iterations=3) > mask) & breast
        step = smooth[region].mean() - smooth[ring].mean() if ring.any() else 0.0
        contrast = max(step, 0.0) / (max(step, 0.0) + 255 * self.settings.tolerance)
        _, radius = cv2.minEnclosingCircle(cv2.findNonZero(mask))
        roundness = min(1.0, region.sum() / (np.pi * (radius + 0.5) ** 2))
        size = region.sum() / (region.sum() + _SMALL_OF_BREAST * breast.sum())
        outline = Region(mask.astype(np.float32), Affine.shift(0, 0))
        return Candidate(logit(contrast * roundness * size), None, mask_box(mask), outline)


def _label(mask: Pixels, disc: Pixels) -> tuple[int, Pixels]:
    """The mask's parts, with the bridges that are thinner than the disc cut."""
    return cv2.connectedComponents(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc))


def _on_edge(region: Pixels) -> bool:
    """Whether it runs along the view's edge for longer than a mass would."""
    rim = max(1, len(region) // 32)
    strips = region[:rim], region[-rim:], region.T[:rim], region.T[-rim:]
    return any(strip.any(axis=0).mean() > _ALONG_EDGE_OF_SIDE for strip in strips)
