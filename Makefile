PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench faults schema

demo: .venv/.run
	@$(BIN)/adtarget demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These two need Java, Maven and Linux; bench also needs wrk.
bench: .venv/.dev
	$(BIN)/python -m bench.serving $(ARGS)

faults: .venv/.dev
	$(BIN)/python -m bench.faults $(ARGS)

# Writes schema/ afresh from the code.
schema: .venv/.run
	$(BIN)/python -m adtarget.cli.schema schema

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	@touch $@ .venv/.run
