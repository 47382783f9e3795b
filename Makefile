PYTHON ?= python3
BIN := .venv/bin
# A strict editable install links each file, so it is repeated when a folder gains or loses one.
FOLDERS := $(shell find core gen filters flows -type d -not -name __pycache__)
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --config-settings editable_mode=strict

.PHONY: install demo test lint format

install: .venv/.linked

demo: install
	$(BIN)/crossworld demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p crossworld
	$(BIN)/lint-imports --no-cache

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Crossworld needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.linked

.venv/.linked: .venv/.installed $(FOLDERS)
	$(INSTALL) --no-deps --editable .
	touch $@
