"""Imports run downward only, and nothing below the command line prints or exits."""

import ast
from pathlib import Path

import pytest

import mammolens

SOURCE = Path(mammolens.__file__).parent
LAYERS = [
    {"imaging"},
    {"analysis"},
    {"networks", "datasets", "outputs"},
    {"training", "evaluation"},
    {"service", "batch"},
    {"cli", "__init__", "__main__", "api"},
]
NEEDS_TORCH = {"networks", "training"}


def height(package):
    return next((level for level, layer in enumerate(LAYERS, 1) if package in layer), 0)


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.fixture(scope="module")
def modules():
    return [
        (path, path.relative_to(SOURCE).parts[0].removesuffix(".py"), ast.parse(path.read_bytes()))
        for path in SOURCE.rglob("*.py")
    ]


def test_imports_run_downward(modules):
    upward = [
        (path.name, ".".join(name))
        for path, package, tree in modules
        for name in imported(tree)
        if name[0] == "mammolens" and len(name) > 1 and height(name[1]) > height(package)
    ]
    assert upward == []


def test_only_networks_and_training_import_pytorch(modules):
    users = {
        package
        for _, package, tree in modules
        for name in imported(tree)
        if name[0] in ("torch", "torchvision", "timm")
    }
    assert users == NEEDS_TORCH


def test_only_the_command_line_prints_or_exits(modules):
    calls = [
        (path.name, node.lineno)
        for path, package, tree in modules
        for node in ast.walk(tree)
        if package != "cli"
        and isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("print", "exit", "sys.exit")
    ]
    assert calls == []
