"""Drawn mammograms with known masses, for the demo and the tests. They show no real person."""

from mammolens.datasets.synthetic.dicom import to_dicom
from mammolens.datasets.synthetic.folders import write_data_set, write_study
from mammolens.datasets.synthetic.lesions import BENIGN, MALIGNANT, Lesion
from mammolens.datasets.synthetic.view import DrawnMass, SyntheticView, draw_view

__all__ = [
    "BENIGN",
    "MALIGNANT",
    "DrawnMass",
    "Lesion",
    "SyntheticView",
    "draw_view",
    "to_dicom",
    "write_data_set",
    "write_study",
]
