PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench bytecode

demo: .venv/.installed
	$(BIN)/moot demo

test: bytecode
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bytecode .venv-bench/.installed
	$(BIN)/python -m benchmarks $(BENCH)

# Tests and benchmarks start many processes. Where Python may not write bytecode, each would compile Moot again.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q agents moot probes readouts scenarios world

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) -e '.[dev]'
	touch $@

.venv-bench/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
