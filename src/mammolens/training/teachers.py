"""The finished runs that a new model learns from, beside the labels."""

from dataclasses import dataclass
from pathlib import Path

from torch import nn

from mammolens.analysis.card import ModelCard
from mammolens.analysis.model_folder import find_model, model_version, read_card
from mammolens.errors import UsageError
from mammolens.training.examiner_task import examiner_network
from mammolens.training.export import load_weights
from mammolens.training.heatmap_task import detector_network
from mammolens.training.recipe import ExaminerStage, HeatmapStage, Recipe
from mammolens.training.run_folder import RECIPE

_SIGHT = {"scale", "side", "context", "margin"}


@dataclass(frozen=True, slots=True)
class Teacher:
    model: Path
    version: str
    card: ModelCard
    recipe: Recipe

    def network(self, name: str) -> nn.Module:
        stage = self.recipe.trained_stages[name]
        if isinstance(stage, ExaminerStage):
            network = examiner_network(stage, pretrained=False)
        else:
            assert isinstance(stage, HeatmapStage)
            network = detector_network(stage, pretrained=False)
        load_weights(network, self.model / f"{name}.onnx")
        return network


def read_teacher(run: Path, student: Recipe) -> Teacher:
    """A teacher is shown the student's batches, so it must have learnt from ones like them."""
    if not (run / RECIPE).is_file():
        raise UsageError(f"{run}: a teacher must be a finished run's folder, with its {RECIPE}.")
    model, recipe = find_model(run), Recipe.model_validate_json((run / RECIPE).read_bytes())
    if recipe.framing != student.framing:
        raise UsageError(f"{run}: this teacher has another framing than the recipe.")
    for name, own in student.trained_stages.items():
        other = recipe.trained_stages.get(name)
        if not isinstance(own, HeatmapStage | ExaminerStage):
            raise UsageError(f"the {name} of {student.name} cannot learn from a teacher.")
        if other is None or other.kind != own.kind:
            raise UsageError(f"{run}: this teacher has no {name} of the kind {own.kind}.")
        wanted = own.inference.model_dump(include=_SIGHT)
        if other.inference.model_dump(include=_SIGHT) != wanted:
            raise UsageError(f"{run}: this teacher's {name} was not trained with {wanted}.")
    return Teacher(model, model_version(model), read_card(model), recipe)
