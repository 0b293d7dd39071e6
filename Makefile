PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
EXAMPLES = $(basename $(notdir $(wildcard examples/*.py)))

.PHONY: demo test test-bounds docs pictures bench

demo: $(VENV)/.core
	$(BIN)/streamdens demo

test: $(VENV)/.dev docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n 2

docs: $(VENV)/.dev
	$(BIN)/mkdocs build

pictures: $(VENV)/.dev
	for name in $(EXAMPLES); do $(BIN)/python examples/$$name.py docs/images/$$name.png || exit; done

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
