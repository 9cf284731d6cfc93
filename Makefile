PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all setup lint test

all: $(READY)
	$(BIN)/snakemake

setup: $(READY)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile pipeline/passlab/workflow
	$(BIN)/snakemake --lint

# The tests start passlab thousands of times, perhaps where Python may write no bytecode.
test: lint
	$(BIN)/python -m compileall -q pipeline
	$(BIN)/pytest --numprocesses=auto --dist=loadfile

$(READY): requirements.txt pyproject.toml
	@test "$$(uname -sm)" = "Linux x86_64" || \
		{ echo "passlab runs on x86-64 Linux only, and this is $$(uname -sm)" >&2; exit 2; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "passlab needs Python 3.11 or newer: try make PYTHON=python3.11" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@
