PYTHON ?= python3
RELEASE ?= outputs/demo/release
BIN := .venv/bin
# A strict editable install links each file, so it is repeated when a folder gains or loses one.
FOLDERS := $(shell find core gen filters flows app -type d -not -name __pycache__)
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --config-settings editable_mode=strict

.PHONY: install demo test lint format check-verl gpu-check

install: .venv/.linked

demo: install
	$(BIN)/crossworld demo

# Three, as a quarter of a test's time goes on waiting for servers.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal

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

# This installs nothing, as a GPU machine may have no network. It takes PYTHON if given, else .venv's if there is one.
GPU_PYTHON := $(or $(if $(filter file,$(origin PYTHON)),$(wildcard $(BIN)/python)),$(PYTHON))
gpu-check:
	@$(GPU_PYTHON) benchmarks/gpu_check.py $(PARTS) $(if $(DATA),--data "$(DATA)") $(if $(TINY),--tiny)

# verl needs an older transformers, so it gets an environment of its own.
check-verl: install .venv-verl/.installed
	test -d $(RELEASE) || $(BIN)/crossworld demo
	rm -rf .venv-verl/export
	$(BIN)/crossworld export $(RELEASE) --format verl --out .venv-verl/export/verl
	$(BIN)/crossworld export $(RELEASE) --format verl-worlds --out .venv-verl/export/verl-worlds
	.venv-verl/bin/python tests/verl_check.py $(RELEASE) .venv-verl/export

.venv-verl/.installed:
	$(PYTHON) -m venv .venv-verl
	.venv-verl/bin/pip install --quiet verl==0.9.1 pillow
	touch $@
