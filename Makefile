# The interpreter that .python-version names, or else python3. It is looked up outside the
# checkout, where a version manager would insist on that file's version.
find_python = $(shell cd / && $(1) -c 'import sys; print(sys.executable)' 2>/dev/null)
PYTHON ?= $(or $(call find_python,python$(shell cat .python-version)),$(call find_python,python3))
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint wheel-check bench constraints

demo: $(VENV)/.core
	$(BIN)/featsift demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel into an empty environment outside the checkout and selects with it, on
# the machine's own python3, as a user would.
wheel-check: $(VENV)/.dev
	$(BIN)/python .ci/check_install.py --python $(call find_python,python3) $(INSTALL_OPTIONS)

# Set FEATSIFT_DATA to the folder of tables. ONLY=evaluator runs one script.
ONLY ?= evaluator boosting rankers quality subsets own_models evidence relevant reading studies networks features
bench: .venv-peers/.ready
	set -e; for name in $(ONLY); do .venv-peers/bin/python benchmarks/$$name.py; done

# Rewrites the pins from the versions in the development environment.
constraints: $(VENV)/.dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(VENV)/.python: .python-version
	$(PYTHON) -m venv --clear $(VENV)
	touch $@

$(VENV)/.core: pyproject.toml constraints.txt $(VENV)/.python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt $(VENV)/.python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.core

# The peers pin old libraries, so they get an environment of their own. They come second, since
# mafese needs an older plotly than featsift asks for.
.venv-peers/.ready: .python-version pyproject.toml benchmarks/peers.txt
	$(PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/python -m pip install --quiet --editable ".[neural,dask,lightgbm,xgboost,catboost]"
	.venv-peers/bin/python -m pip install --quiet --no-warn-conflicts --requirement benchmarks/peers.txt
	touch $@
