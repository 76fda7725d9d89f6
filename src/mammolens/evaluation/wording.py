"""Figures as people read them, in a terminal and in a report."""

from mammolens.evaluation.bootstrap import Estimate
from mammolens.evaluation.matching import PROTOCOL
from mammolens.evaluation.metrics import under

HEADLINE = ("dice", "sens@0.5", "mass_auc", "image_auc", "marks_per_clear_image")

LABELS = {
    "dice": "Dice",
    "iou": "IoU",
    "boundary_f1": "Boundary F1",
    "box_iou": "Box IoU",
    "sens@0.1": "Found at 0.1 false marks",
    "sens@0.25": "Found at 0.25 false marks",
    "sens@0.5": "Found at 0.5 false marks",
    "sens@1.0": "Found at 1 false mark",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "f1": "F1",
    "fpr": "False positive rate",
    "mcc": "MCC",
    "kappa": "Kappa",
    "auc": "AUC",
    "fp_per_image": "False marks per image",
    "marks_per_clear_image": "Marks per clear image",
    "mass_auc": "AUC by mass",
    "image_auc": "AUC by image",
    "breast_auc": "AUC by breast",
    "study_auc": "AUC by study",
    "mass_sensitivity": "Malignant masses called so",
    "mass_specificity": "Benign masses called so",
    "mass_accuracy": "Accuracy by mass",
    "seconds_per_image": "Seconds per image",
}

AT_THRESHOLD = ("sensitivity", "precision", "f1", "fp_per_image")
AT_RATES = ("sens@0.1", "sens@0.25", "sens@0.5", "sens@1.0")


def main_figures(hit_rule: str = PROTOCOL) -> dict[str, str]:
    """The names in metrics.json that a summary shows, each with its label."""
    outlines = "dice", "iou", "boundary_f1"
    masses = "mass_auc", "mass_sensitivity", "mass_specificity", "mass_accuracy"
    rest = "marks_per_clear_image", *masses, "image_auc", "breast_auc", "study_auc"
    return {
        **{name: LABELS[name] for name in outlines},
        **{under(hit_rule, name): LABELS[name] for name in (*AT_RATES, *AT_THRESHOLD)},
        **{name: LABELS[name] for name in (*rest, "seconds_per_image")},
    }


def figure(estimate: Estimate | None, sign: str = "") -> str:
    """Such as "0.612 (0.570 to 0.650)". A `sign` of "+" suits a difference."""
    if estimate is None:
        return "-"
    bounds = interval(estimate, sign)
    return f"{estimate.value:{sign}.3f}" + (f" ({bounds})" if bounds else "")


def interval(estimate: Estimate, sign: str = "") -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{estimate.low:{sign}.3f} to {estimate.high:{sign}.3f}"
