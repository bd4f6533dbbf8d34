PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# DVC's stages call `python`, which must be this environment's.
export PATH := $(BIN):$(PATH)

.PHONY: install demo test test-all lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[train,dev]'
	touch $@

demo: install
	rm -rf build/demo
	.venv/bin/thyroseg init --demo build/demo
	cd build/demo && dvc repro
	@echo "Phantoms, not real scans. Charts are in build/demo/plots; test metrics:"
	@cat build/demo/metrics/test.json

PYTEST := OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadgroup

test: install
	$(PYTEST) -m 'not slow'

test-all: install
	$(PYTEST)

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache --no-logo
	.venv/bin/mypy
