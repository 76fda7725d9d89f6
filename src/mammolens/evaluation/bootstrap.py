"""Intervals by resampling patients.

A statistic takes weights of resamples x images, and gives one value (or row) for each resample.
So each image is counted once, and a thousand resamples are a few matrix products.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]
Statistic = Callable[[Numbers], Mapping[str, Numbers]]

RESAMPLES = 1000
_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95 % interval. One patient alone gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None


def resample(statistic: Statistic, patients: Sequence[int]) -> dict[str, Numbers]:
    """Each figure on the images as they are, followed by its resamples. NaN is undefined."""
    distinct, of_image = np.unique(patients, return_inverse=True)
    count, random = len(distinct), np.random.default_rng(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        parts = [statistic(np.ones((1, len(patients))))]
        for _ in range(RESAMPLES // _AT_ONCE if count > 1 else 0):
            drawn = random.multinomial(count, np.full(count, 1 / count), _AT_ONCE)
            parts.append(statistic(drawn[:, of_image].astype(float)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def estimate(statistic: Statistic, patients: Sequence[int]) -> dict[str, Estimate]:
    """The figures that these images define, with percentile intervals."""
    estimates = {}
    for name, values in resample(statistic, patients).items():
        if np.isfinite(values[0]):
            others = values[1:][np.isfinite(values[1:])]
            interval = np.percentile(others, (2.5, 97.5)) if len(others) else ()
            estimates[name] = Estimate(*(round(float(v), 5) for v in (values[0], *interval)))
    return estimates


def total(weights: Numbers, values: ArrayLike) -> Numbers:
    """The weighted sums of `values`, whose first axis runs along a row of `weights`.

    Not `@`: BLAS would start threads for each small product, and they spin while they wait.
    """
    sums: Numbers = np.einsum("ri,i...->...r", weights, np.asarray(values, float))
    return sums


def weighted_mean(weights: Numbers, values: Numbers) -> Numbers:
    """The mean over the columns whose value is not NaN."""
    known = ~np.isnan(values)
    return total(weights, np.where(known, values, 0)) / total(weights, known)
