PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST ?= .venv-lowest
KAFKA_TESTS = tests/cli/apache_kafka
KAFKA_JARS = $(CURDIR)/build/kafka
EXAMPLES = $(basename $(notdir $(wildcard examples/*.py)))
LIST_DEPENDENCIES = import sys, tomllib; \
	print(*tomllib.load(sys.stdin.buffer)['project']['dependencies'], sep='\n')
# Tests of Python code alone, which reach no compiled code that the others do not.
UNCOMPILED = cli test_compiling.py test_contract_interrupts.py test_dask.py test_manual.py \
	test_packaging.py test_per_key.py test_plot.py test_warnings.py

.PHONY: demo test test-bounds test-kafka test-lowest docs pictures bench
.PHONY: install-dependencies install-package

demo: $(VENV)/.core
	PYTHONDONTWRITEBYTECODE= $(BIN)/streamdens demo

test: $(VENV)/.dev docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n 2 tests $(addprefix --ignore=tests/,$(UNCOMPILED))

test-kafka: $(VENV)/.dev build/kafka/.fetched
	KAFKA_JARS='$(KAFKA_JARS)' $(BIN)/pytest $(KAFKA_TESTS)

test-lowest: $(LOWEST)/.lowest
	$(LOWEST)/bin/pytest -n 2

docs: $(VENV)/.dev
	$(BIN)/zensical build --clean

pictures: $(VENV)/.dev
	for name in $(EXAMPLES); do $(BIN)/python examples/$$name.py docs/images/$$name.png || exit; done

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(MAKE) --no-print-directory --jobs 2 install-dependencies install-package
	touch $@

# Bytecode for all of SciPy and Numba would take longer than the rest. The demo writes what it needs.
install-dependencies:
	$(BIN)/python -c "$(LIST_DEPENDENCIES)" < pyproject.toml > $(VENV)/requirements.txt
	$(BIN)/pip install --quiet --no-compile --requirement $(VENV)/requirements.txt

install-package:
	$(BIN)/pip install --quiet --no-deps --editable .

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[dev]'
	-$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib
	touch $@

$(LOWEST)/.lowest: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[dev]'
	touch $@

build/kafka/.fetched: $(KAFKA_TESTS)/pom.xml
	rm -rf build/kafka
	mvn --batch-mode --quiet --file $< -DoutputDirectory='$(KAFKA_JARS)' \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
	touch $@
