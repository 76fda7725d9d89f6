"""Changes to a recipe in the form key=value, such as detector.schedule.steps=200."""

import tomllib
from collections.abc import Iterable
from typing import Any

from mammolens.errors import UsageError


def override(recipe: dict[str, Any], changes: Iterable[str]) -> None:
    """A value is TOML, a bare word, or `none` for no value. A number picks an item of a list."""
    for change in changes:
        key, equals, text = (part.strip() for part in change.partition("="))
        if not (key and equals and text):
            raise UsageError(f"--set {change}: write it as key=value, such as framing.size=256.")
        *path, last = key.split(".")
        table: Any = recipe
        try:
            for name in path:
                table = table[int(name)] if isinstance(table, list) else table.setdefault(name, {})
            table[int(last) if isinstance(table, list) else last] = _value(text)
        except AttributeError, IndexError, TypeError, ValueError:
            raise UsageError(f"--set {change}: the recipe has no table that holds {key}.") from None


def _value(text: str) -> object:
    if text.lower() == "none":
        return None
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
