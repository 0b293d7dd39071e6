PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST ?= .venv-lowest
KAFKA_TESTS = tests/cli/apache_kafka
KAFKA_JARS = $(CURDIR)/build/kafka
EXAMPLES = $(basename $(notdir $(wildcard examples/*.py)))
# Tests of Python code alone, which reach no compiled code that the others do not.
UNCOMPILED = cli service test_compiling.py test_contract_interrupts.py test_dask.py test_manual.py \
	test_packaging.py test_per_key.py test_plot.py test_warnings.py

# Most of the contract that all models keep, the exact formulas, the formats and the command's core.
QUICK = contract_forgetting contract_input contract_merging contract_saving formats public imports \
	times wrong_times dates warnings histogram parzen knn binned
QUICK_CLI = classify commands

.PHONY: demo quick test test-bounds test-kafka test-lowest docs pictures bench wheel

demo: $(VENV)/.core
	PYTHONDONTWRITEBYTECODE= $(BIN)/streamdens demo

quick: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 streamdens $(QUICK:%=tests/test_%.py) $(QUICK_CLI:%=tests/cli/test_%.py)

# Compiling comes first, so that no test's wait for a process has to cover it.
test: $(VENV)/.dev docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/streamdens compile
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

wheel: $(VENV)/.wheel
	$(BIN)/python .ci/build_wheel.py dist

# uv takes a third of pip's time, but only pip reads pip's settings, such as a mirror.
$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv && $(BIN)/uv pip install --quiet --python $(VENV) --editable . \
		|| $(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[dev]'
	-$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib
	touch $@

$(VENV)/.wheel: $(VENV)/.core
	$(BIN)/pip install --quiet build hatchling wheel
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
