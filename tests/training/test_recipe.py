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
