PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
MLSERVER := $(VENV)/mlserver
CLIENT_VENV := openapi/python/.venv

PIP_INSTALL := -m pip install --quiet --disable-pip-version-check
INSTALL := $(BIN)/python $(PIP_INSTALL) --constraint constraints.txt
CLIENT_INSTALL := $(CLIENT_VENV)/bin/python $(PIP_INSTALL)
# Either variable would hold OpenBLAS to a slower kernel than the one it picks for the processor.
BENCH_PYTHON := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python

# Each stamp records a finished install, so an interrupted one is simply run again.
RUNTIME := $(VENV)/.runtime-installed
DEV := $(VENV)/.dev-installed
BROWSER_TOOLS := $(VENV)/.browser-installed

.PHONY: serve openapi clients
.PHONY: test lint test-clients test-browser test-s3 test-packaging
.PHONY: bench bench-sweep bench-http bench-stream

## Running and generating

serve: $(RUNTIME)
	$(BIN)/pcr-service serve

openapi: $(RUNTIME)
	$(BIN)/python -m pcr_service.api.openapi > openapi/openapi.json

# Needs Node.js 20 or later. All that it writes is ignored by git.
clients: $(CLIENT_VENV)/.generator-installed openapi/typescript/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(CLIENT_VENV)/bin:$$PATH" openapi-python-client generate \
		--path openapi/openapi.json --config openapi/python/config.yaml \
		--output-path openapi/python/pcr-service-client --overwrite --fail-on-warning
	npm --prefix openapi/typescript run --silent generate

## Checks

test: $(DEV)
	$(BIN)/pytest

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-clients: clients $(DEV) $(CLIENT_VENV)/.fuzzer-installed
	$(BIN)/pytest tests/service/clients

# Needs Chromium.
test-browser: $(BROWSER_TOOLS)
	$(BIN)/pytest tests/browser

# Needs SeaweedFS: `weed` on PATH.
test-s3: $(DEV)
	$(BIN)/pytest tests/s3

test-packaging: $(DEV)
	$(BIN)/pytest tests/packaging

## Benchmarks

bench: $(DEV)
	$(BENCH_PYTHON) -m benchmarks $(ROWS)
	$(if $(ROWS),,$(BIN)/python -m benchmarks.tables)
	$(if $(ROWS),,$(BENCH_PYTHON) -m benchmarks.routes)
	$(if $(ROWS),,$(BIN)/python -m benchmarks.busy)
	$(if $(ROWS),,$(MAKE) bench-http)

bench-sweep: $(DEV)
	$(BENCH_PYTHON) -m benchmarks.sweep $(CASES)

# Needs wrk on PATH.
bench-http: $(DEV) $(MLSERVER)/.installed
	$(BENCH_PYTHON) -m benchmarks.serving $(MLSERVER)/bin/mlserver

# Writes 4 GB under TMPDIR, and deletes it afterwards.
bench-stream: $(DEV)
	$(BENCH_PYTHON) -m benchmarks.stream

## Installs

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

# With our scikit-learn, which writes the model that it loads.
$(MLSERVER)/.installed: benchmarks/mlserver-requirements.txt constraints.txt
	$(PYTHON) -m venv $(MLSERVER)
	$(MLSERVER)/bin/python $(PIP_INSTALL) --requirement $< $$(grep -o '^scikit-learn==[^ ]*' constraints.txt)
	touch $@

$(CLIENT_VENV)/.generator-installed: openapi/python/requirements.txt
	$(PYTHON) -m venv $(CLIENT_VENV)
	$(CLIENT_INSTALL) --requirement $<
	touch $@

$(CLIENT_VENV)/.fuzzer-installed: tests/service/clients/requirements.txt $(CLIENT_VENV)/.generator-installed
	$(CLIENT_INSTALL) --requirement $<
	touch $@

openapi/typescript/node_modules/.package-lock.json: openapi/typescript/package-lock.json
	npm --prefix openapi/typescript ci --no-audit --no-fund
