PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test test-all lint

demo: $(VENV)/.installed
	$(VENV)/bin/polyspark demo --output runs/demo

test: $(VENV)/.installed
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-all: $(VENV)/.installed
	$(VENV)/bin/pytest

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
