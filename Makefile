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
	$(if $(ROWS),,$(MAKE) bench-http)

# Needs wrk on PATH.
.PHONY: bench-http
MLSERVER := $(VENV)/mlserver
bench-http: $(DEV) $(MLSERVER)/.installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.serving $(MLSERVER)/bin/mlserver

# With our scikit-learn, which writes the model that it loads.
$(MLSERVER)/.installed: benchmarks/mlserver-requirements.txt constraints.txt
	$(PYTHON) -m venv $(MLSERVER)
	$(MLSERVER)/bin/pip install --quiet --disable-pip-version-check --requirement $< $$(grep -o '^scikit-learn==[^ ]*' constraints.txt)
	touch $@

# Writes 4 GB under TMPDIR, and deletes it afterwards.
.PHONY: bench-stream
bench-stream: $(DEV)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.stream

openapi: $(RUNTIME)
	$(BIN)/python -m pcr_service.api.openapi > openapi/openapi.json

# These two need Node.js 20 or later. All that they write is ignored by git.
CLIENT_VENV := openapi/python/.venv
CLIENT_INSTALL := $(CLIENT_VENV)/bin/python -m pip install --quiet --disable-pip-version-check

.PHONY: clients test-clients
clients: $(CLIENT_VENV)/.generator-installed openapi/typescript/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(CLIENT_VENV)/bin:$$PATH" openapi-python-client generate \
		--path openapi/openapi.json --config openapi/python/config.yaml \
		--output-path openapi/python/pcr-service-client --overwrite --fail-on-warning
	npm --prefix openapi/typescript run --silent generate

test-clients: clients $(DEV) $(CLIENT_VENV)/.fuzzer-installed
	$(BIN)/pytest tests/service/clients

$(CLIENT_VENV)/.generator-installed: openapi/python/requirements.txt
	$(PYTHON) -m venv $(CLIENT_VENV)
	$(CLIENT_INSTALL) --requirement $<
	touch $@

$(CLIENT_VENV)/.fuzzer-installed: tests/service/clients/requirements.txt $(CLIENT_VENV)/.generator-installed
	$(CLIENT_INSTALL) --requirement $<
	touch $@

openapi/typescript/node_modules/.package-lock.json: openapi/typescript/package-lock.json
	npm --prefix openapi/typescript ci --no-audit --no-fund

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
