PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Each stamp records a finished install, so an interrupted one is simply run again.
RUNTIME := $(VENV)/.runtime-installed
DEV := $(VENV)/.dev-installed
BROWSER_TOOLS := $(VENV)/.browser-installed

.PHONY: serve test test-browser test-packaging test-s3 lint bench openapi

serve: $(RUNTIME)
	$(BIN)/pcr-service serve

test: $(DEV)
	$(BIN)/pytest

test-browser: $(BROWSER_TOOLS)
	$(BIN)/pytest tests/browser

test-packaging: $(DEV)
	$(BIN)/pytest tests/packaging

# Needs SeaweedFS: `weed` on PATH.
test-s3: $(DEV)
	$(BIN)/pytest tests/s3

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Either variable would hold OpenBLAS to a slower kernel than the one it picks for the processor.
bench: $(DEV)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ROWS)
	$(if $(ROWS),,$(BIN)/python -m benchmarks.upload)
	$(if $(ROWS),,$(BIN)/python -m benchmarks.busy)

# Writes 4 GB under TMPDIR, and deletes it afterwards.
.PHONY: bench-stream
bench-stream: $(DEV)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.stream

openapi: $(RUNTIME)
	$(BIN)/python -m pcr_service.api.openapi > openapi/openapi.json

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed; name one with PYTHON=, as in: make serve PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $@ $(RUNTIME)

$(BROWSER_TOOLS): $(DEV)
	$(INSTALL) --editable '.[browser]'
	touch $@
