PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: serve test test-inputs lint generate api-baseline bench bench-wide constraints soak

serve: $(VENV)/.has-base
	@$(BIN)/vicinal serve

test: $(VENV)/.has-test $(VENV)/.has-bench
	$(BIN)/python -m pytest

# What the tests of the image, the thin client and the Node example install from, so that no test downloads.
test-inputs: build/wheels examples/node/node_modules

build/wheels: pyproject.toml constraints.txt | $(BIN)/python
	rm -rf $@ $@.partial
	$(BIN)/pip download --quiet --constraint constraints.txt --dest $@.partial '.[ray]' hatchling
	mv $@.partial $@

examples/node/node_modules: examples/node/package-lock.json
	cd examples/node && npm ci --ignore-scripts --no-audit --no-fund

lint: $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against proto/baseline.binpb

# Makes today's fields part of what callers can count on. Run it for each release.
api-baseline: lint
	$(BIN)/buf build proto --exclude-source-info --output proto/baseline.binpb

# Rewrites the gRPC stubs and the async twin of the client.
generate: $(VENV)/.has-test
	$(BIN)/python -m tools.generate

# `make bench CASE=name` runs one case.
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(CASE)

# Times every public call, through every interface, at three sizes. It takes CASE too.
bench-wide: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.wide $(CASE)

# Mixed load against one server. `make soak MINUTES=5` is shorter.
MINUTES ?= 60
soak: $(VENV)/.has-test
	$(BIN)/python -m soak --minutes $(MINUTES)

# Pins the versions that are installed.
constraints: $(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-bench
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
