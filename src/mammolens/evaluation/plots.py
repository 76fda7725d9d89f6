"""The plots of the reports, as SVG."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from scipy.special import betaincinv

from mammolens.evaluation.bootstrap import Numbers, resample
from mammolens.evaluation.decisions import Decisions, read_off
from mammolens.evaluation.detection import Detection

_COLOURS = ("#1b6ca8", "#d9730d", "#1f9272", "#b5559b", "#6b7280", "#b89b00")
_STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--"]) * cycler(color=_COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mammolens",
    "text.parse_math": False,
}
_UNIT = (0, 1.02)
_BINS = np.linspace(0, 1, 11)


@contextmanager
def _plot(svg: io.BytesIO, **settings: Any) -> Iterator[Axes]:
    with rc_context(_STYLE):
        figure = Figure((4.9, 3.8), layout="constrained")
        axes = figure.subplots()
        yield axes
        axes.set(**settings)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


def froc(curves: Mapping[str, tuple[Detection, Sequence[int] | None]]) -> bytes:
    """A curve for each method or rule, with its band if its images' patients are given."""
    svg, lines, farthest = io.BytesIO(), [], 1.0
    with _plot(svg, xlabel="False marks per image", ylabel="Sensitivity", ylim=_UNIT) as axes:
        for detection, patients in curves.values():
            whole = np.ones((1, detection.images))
            (rates,), (found,) = detection.froc(whole)
            lines += axes.plot(rates, found, drawstyle="steps-post", zorder=3 if patients else 2)
            colour, own = lines[-1].get_color(), detection.figures(whole)
            axes.plot(own["fp_per_image"], own["sensitivity"], "o", color=colour, clip_on=False)
            farthest = max(farthest, min(rates[-1], 2), 1.1 * own["fp_per_image"][0])
            if patients:
                grid = np.linspace(0, min(rates[-1], farthest), 101)
                band = _band(detection, patients, grid)
                axes.fill_between(grid, *band, color=colour, alpha=0.15, linewidth=0)
        axes.set_xlim(0, farthest)
        axes.legend(lines, list(curves), loc="best")
    return svg.getvalue()


def _band(detection: Detection, patients: Sequence[int], grid: Numbers) -> Numbers:
    found = resample(lambda weights: {"": read_off(*detection.froc(weights), grid)}, patients)[""]
    return np.asarray(np.nanpercentile(found, (2.5, 97.5), axis=0))


def roc(curves: Mapping[str, Decisions]) -> bytes | None:
    """None unless some of the decisions hold both classes."""
    curves = {name: d for name, d in curves.items() if d.positive.any() and not d.positive.all()}
    if not curves:
        return None
    svg, lines = io.BytesIO(), []
    with _plot(
        svg, xlabel="1 - specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=_UNIT
    ) as axes:
        axes.plot((0, 1), (0, 1), ":", color="#9aa3ad")
        for decisions in curves.values():
            whole = np.ones((1, decisions.image.max() + 1))
            (negatives,), (positives,) = decisions.curve(whole)
            lines += axes.plot(negatives / negatives[-1], positives / positives[-1])
            tp, fp, fn, tn = decisions.confusion(whole)
            colour = lines[-1].get_color()
            axes.plot(fp / (fp + tn), tp / (tp + fn), "o", color=colour, clip_on=False)
        axes.legend(lines, list(curves), loc="lower right")
    return svg.getvalue()


def reliability(decisions: Decisions, stated: str, observed: str) -> bytes | None:
    """What came true of each tenth of the stated probabilities, with Jeffreys intervals."""
    if not len(decisions):
        return None
    bins = np.digitize(decisions.score, _BINS[1:-1])
    counts = np.bincount(bins)
    means, true = (np.bincount(bins, v)[counts > 0] for v in (decisions.score, decisions.positive))
    counts, svg = counts[counts > 0], io.BytesIO()
    with _plot(svg, xlabel=stated, ylabel=observed, xlim=(0, 1), ylim=_UNIT) as axes:
        axes.plot((0, 1), (0, 1), ":", color="#9aa3ad")
        low, high = betaincinv(true + 0.5, counts - true + 0.5, [[0.025], [0.975]])
        axes.vlines(means / counts, low, high, alpha=0.35, linewidth=3)
        axes.plot(means / counts, true / counts, "o-", linewidth=1, clip_on=False)
        for x, y, count in zip(means / counts, true / counts, counts, strict=True):
            axes.annotate(
                str(count), (x, y), (5, 4 if y < 0.1 else -10), textcoords="offset points", size=7
            )
    return svg.getvalue()


def histogram(values: Numbers, name: str) -> bytes | None:
    """Of values between 0 and 1, of which NaN is none."""
    if np.isnan(values).all():
        return None
    svg = io.BytesIO()
    with _plot(svg, xlabel=name, ylabel="Images", xlim=(0, 1)) as axes:
        axes.hist(values[~np.isnan(values)], bins=20, range=(0, 1), edgecolor="white")
        axes.locator_params("y", integer=True)
    return svg.getvalue()


def boxes(samples: Mapping[str, Sequence[float]], name: str) -> bytes | None:
    """A box for each method, in the colour of its curves. The triangle is the mean."""
    if not any(samples.values()):
        return None
    svg = io.BytesIO()
    with _plot(svg, ylabel=name) as axes:
        for place, values in enumerate(samples.values()):
            colour = _COLOURS[place % len(_COLOURS)]
            axes.boxplot(
                values,
                positions=[place],
                widths=0.5,
                showmeans=True,
                patch_artist=True,
                boxprops={"facecolor": f"{colour}40", "edgecolor": colour},
                medianprops={"color": colour, "linewidth": 2},
                meanprops={"markerfacecolor": "white", "markeredgecolor": colour},
                flierprops={"markersize": 3, "markeredgecolor": colour},
            )
        axes.set_xticks(range(len(samples)), list(samples), rotation=20 * (len(samples) > 3))
        axes.grid(False, axis="x")
    return svg.getvalue()
