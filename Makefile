# Both commands make .venv and install what they need into it.
# The tests need the Python of .python-version, for Ray and ONNX Runtime. The demo takes a later one too.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable
# uv compiles no bytecode, so where this is set each process would compile NumPy and PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/plain-installed
	$(BIN)/mammolens demo

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/plain-installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) ".[dev]"
	touch $@
