PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
NATIVE := $(shell find crnn/ext -name '*.cpp' -o -name '*.h' -o -name CMakeLists.txt)

.PHONY: setup quickstart lint test

setup: .venv/installed

.venv/installed: pyproject.toml $(NATIVE)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

quickstart: setup
	run=runs/quickstart-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/python -m crnn.train +experiment=quickstart out=$$run && \
	$(BIN)/crnn predict data/samples --model $$run

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/python -m pytest --numprocesses 2
