# The tests need ONNX Runtime and `spaces`, which have no build for a later Python than this file names.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN = .venv/bin

.PHONY: demo test test-slow lint

demo: .venv/installed
	$(BIN)/tomatoscope demo

test: .venv/installed-dev
	$(BIN)/pytest -m "not slow"

# A process for each file: one that had run training, browsers and video in turn has crashed in native code.
SLOW_FILES = $(shell grep -rl --include="test_*.py" "mark.slow" tests | sort)

test-slow: .venv/installed-dev
	set -e; export TOMATOSCOPE_CACHE=$$(mktemp -d); trap 'rm -rf "$$TOMATOSCOPE_CACHE"' EXIT; \
	for file in $(SLOW_FILES); do $(BIN)/pytest -m slow $$file; done

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	$(BIN)/tomatoscope prepare
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[dev]"
	touch $@ .venv/installed
