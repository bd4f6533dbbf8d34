PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
# DVC's stages call `python`, which must be this environment's.
export PATH := $(BIN):$(PATH)

.PHONY: install demo test test-all lint page page-check viewers plain-install

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[train,dev]'
	touch $@

# The viewer's page is committed as built, so that only those who change it need Node.js.
page: thyroseg/web/viewer/node_modules/.installed
	npm --prefix thyroseg/web/viewer run --silent build

page-check: page
	npm --prefix thyroseg/web/viewer run --silent lint
	git diff --exit-code --stat -- thyroseg/web/page

# OHIF's reader, for the tests of the DICOM objects. It needs Node.js.
viewers: tests/viewers/node_modules/.installed
	npm --prefix tests/viewers run --silent lint

%/node_modules/.installed: %/package.json
	npm --prefix $* install --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

# What a user gets today: the newest libraries, and no checkout to import from.
plain-install:
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && \
	$(PYTHON) -m venv venv && venv/bin/pip install --quiet --no-compile "$(CURDIR)" && \
	venv/bin/python "$(CURDIR)/.ci/plain_install.py"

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
