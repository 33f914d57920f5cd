PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: serve test lint generate bench constraints

serve: $(VENV)/.has-base
	@$(BIN)/vicinal serve

test: $(VENV)/.has-test
	$(BIN)/python -m pytest

lint: $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto

# Rewrites the gRPC stubs and the async twin of the client.
generate: $(VENV)/.has-test
	$(BIN)/python -m tools.generate

# `make bench CASE=name` runs one case.
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(CASE)

# Pins the versions that are installed.
constraints: $(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-bench
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
