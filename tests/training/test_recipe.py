import pytest
from tiny_recipe import TINY_RECIPE

from mammolens.errors import UsageError
from mammolens.training.recipe import read_recipe


def test_recipe_saved_by_a_windows_editor_reads_the_same(tmp_path):
    (tmp_path / "clean.toml").write_text(TINY_RECIPE)
    (tmp_path / "windows.toml").write_text(TINY_RECIPE, encoding="utf-8-sig", newline="\r\n")
    assert read_recipe(tmp_path / "windows.toml") == read_recipe(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TINY_RECIPE.replace("learning_rate", "learnig_rate").encode(), "learnig_rate"),
        (TINY_RECIPE.replace("rows = 64", "rows = 50").encode(), "multiple of 32"),
        (TINY_RECIPE.replace('"tiny"', "“tiny”").encode(), "line 2"),
        (TINY_RECIPE.encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=["misspelt", "size", "curly quotes", "utf-16"],
)
def test_faulty_recipe_names_the_cause(tmp_path, content, cause):
    (tmp_path / "recipe.toml").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_recipe(tmp_path / "recipe.toml")


def test_unknown_name_lists_the_built_in_recipes():
    with pytest.raises(UsageError, match=r"one of: .*mammolens"):
        read_recipe("mamolens")


def test_changes_reach_nested_tables_lists_and_defaults():
    changes = ["detector.patches.0.batch=3", "detector.inference.scale = 0.5", "examiner=none"]
    recipe = read_recipe("mammolens", [*changes, "name=my run", "framing={kind='whole'}"])
    assert (recipe.detector.patches[0].batch, recipe.detector.inference.scale) == (3, 0.5)
    assert (recipe.examiner, recipe.name, recipe.framing.size) == (None, "my run", 224)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("framing.size", "key=value"),
        ("framing.sise=256", "sise"),
        ("name.size=1", "no table that holds name.size"),
        ("detector.network.width=8", "pretrained = false"),
        ("framing.kind=breast", "square view"),
    ],
)
def test_faulty_change_names_the_cause(change, cause):
    with pytest.raises(UsageError, match=cause):
        read_recipe("vanilla-unet", [change])


def test_defaults_are_the_papers_own():
    first, second = read_recipe("vanilla-unet"), read_recipe("unet-cad")
    schedule = first.detector.schedule
    assert (first.framing.size, first.detector.augmentation.copies) == (512, 10)
    assert (schedule.learning_rate, schedule.batch, schedule.patience) == (1e-2, 4, 20)
    assert (second.framing.size, second.detector.inference.threshold) == (224, 0.3)
    assert (second.detector.network.width, second.detector.schedule.epochs) == (16, 100)
