# Each target does its own set-up, in .venv and .tools. docs/development.md describes them.

PYTHON ?= python3
VENV := .venv/bin/python

.PHONY: build wheel

build: .venv/.created
	$(VENV) setup.py --quiet build_ext --inplace
	@$(MAKE) --no-print-directory --silent .venv/.installed

wheel: .venv/.created
	rm -rf build/lib.* build/bdist.*
	$(VENV) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir dist .

.venv/.created:
	$(PYTHON) -m venv .venv
	$(VENV) -m pip install --quiet "setuptools>=77"
	touch $@

.venv/.installed: pyproject.toml
	$(VENV) -m pip install --quiet --no-build-isolation --editable .
	touch $@
