PYTHON ?= python3
DATA ?= data
FAIRSEQ ?= $(or $(MMTCHECK_FAIRSEQ),fairseq-env/bin/python)
BIN := .venv/bin
RUNNABLE := .venv/runnable
INSTALLED := .venv/installed

.PHONY: run test test-quick pins lint bench

run: $(RUNNABLE)
	$(BIN)/snakemake --cores all results/table2.tsv

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-quick: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -m "not slow"

# After a change to what a rule writes: raises that rule's version, and pins its output anew.
pins: $(INSTALLED)
	MMTCHECK_PIN=1 $(BIN)/pytest --capture=no -m pins tests/workflow

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakemake --lint

bench: $(INSTALLED)
	$(BIN)/python benchmarks/engines.py "$(DATA)" --fairseq-python "$(FAIRSEQ)"

# Without the tools for development, some of which need a C compiler.
$(RUNNABLE): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# uv unpacks PyTorch's gigabytes in less than half of pip's time.
$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --editable ".[dev]"
	touch $@ $(RUNNABLE)
