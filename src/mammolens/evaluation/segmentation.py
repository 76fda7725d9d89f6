"""Outlining masses: means over images, and MATLAB's figures from one pooled confusion matrix."""

from collections.abc import Sequence

import numpy as np

from mammolens.evaluation.bootstrap import Numbers, total, weighted_mean
from mammolens.evaluation.tally import Tally
from mammolens.mass import box_iou


class Segmentation:
    """Pixel figures rest on the images whose masses all have masks; box IoU on every mass."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self._pixels = np.zeros((len(tallies), 4))
        by_image = np.full((len(tallies), 4), np.nan)
        for image, tally in enumerate(tallies):
            if one := tally.overlap:
                self._pixels[image] = one.both, one.only_marked, one.only_true, one.neither
                by_image[image] = one.dice, one.iou, one.mass_boundary, one.background_boundary
        self.dice, self.iou, self._mass_boundary, self._background_boundary = by_image.T
        self._masses = np.array([len(tally.targets) for tally in tallies], float)
        self._box_ious = np.array([_summed_box_iou(tally) for tally in tallies])

    def figures(self, weights: Numbers) -> dict[str, Numbers]:
        both, marked, true, neither = total(weights, self._pixels)
        wrong = marked + true
        missed_as_zero = np.where(self.dice >= 0, np.nan_to_num(self._mass_boundary), np.nan)
        by_class = {
            "pixel_dice": (2 * both / (2 * both + wrong), 2 * neither / (2 * neither + wrong)),
            "pixel_iou": (both / (both + wrong), neither / (neither + wrong)),
            "pixel_accuracy": (both / (both + true), neither / (neither + marked)),
            "boundary_f1": (
                weighted_mean(weights, self._mass_boundary),
                weighted_mean(weights, self._background_boundary),
            ),
        }
        figures = {
            "dice": weighted_mean(weights, self.dice),
            "iou": weighted_mean(weights, self.iou),
            "boundary_f1": weighted_mean(weights, missed_as_zero),
            "box_iou": total(weights, self._box_ious) / total(weights, self._masses),
        }
        share = (both + true) / (both + wrong + neither)
        for name, (mass, background) in by_class.items():
            figures[f"{name}_mass"] = mass
            figures[f"{name}_class_mean"] = (mass + background) / 2
            figures[f"{name}_weighted"] = share * mass + (1 - share) * background
        return figures


def _summed_box_iou(tally: Tally) -> float:
    """Each true mass's IoU with the shown mark that fits it best."""
    return sum(
        max((box_iou(mark.box, target.box) for mark in tally.shown), default=0.0)
        for target in tally.targets
    )
