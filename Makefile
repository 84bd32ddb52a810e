# Needs Python 3.11 or later, with pip. Choose one with `make PYTHON=python3.12 ...`.
# ARGS goes to the target's program: `make run ARGS="--port 8080"`, `make test ARGS=tests/pool`.

BIN := .venv/bin
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name $(NEW_ENOUGH) 2>/dev/null && echo $$name && exit; done; echo python3)
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: install run test lint lock

install: .venv/.dev-installed

run: .venv/.runtime-installed
	@exec $(BIN)/vitrify serve $(ARGS)

test: install
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the pins that still fit. `make lock ARGS=--upgrade` moves them all to the newest.
lock: .venv/.created
	$(PIP_INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

.venv/.created:
	@$(PYTHON) $(NEW_ENOUGH) 2>/dev/null || { \
		echo "Vitrify needs Python 3.11 or later, but $(PYTHON) gives: $$($(PYTHON) -V 2>&1)"; \
		echo "Install a newer one, or name it: make PYTHON=/path/to/python3.11"; exit 1; } >&2
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.runtime-installed: pyproject.toml constraints.txt | .venv/.created
	@echo "Installing Vitrify into .venv"
	$(PIP_INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/.dev-installed: pyproject.toml constraints.txt | .venv/.created
	@echo "Installing Vitrify and its development tools into .venv"
	$(PIP_INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.runtime-installed
