"""The detector's own marks on the training images, from which the examiner learns."""

from collections.abc import Iterable

from mammolens.analysis.analyser import Detector
from mammolens.analysis.candidate import sigmoid
from mammolens.mass import Box
from mammolens.training.examples import Example

Marks = list[list[tuple[float, Box]]]
"""For each example, the probability and the box of each mark."""


def mine(detector: Detector, examples: Iterable[Example]) -> Marks:
    return [
        [(float(sigmoid(found.score)), found.box) for found in detector.find(example.planes()[0])]
        for example in examples
    ]
