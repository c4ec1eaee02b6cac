PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest lint wheel-check bench constraints

demo: $(VENV)/.core
	$(BIN)/featsift demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile

# The same tests, on the oldest version of each dependency that pyproject.toml allows.
test-oldest: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --python .venv-oldest --editable ".[dev]"
	.venv-oldest/bin/pytest -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel into an empty environment outside the checkout and selects with it.
wheel-check: $(VENV)/.dev
	$(BIN)/python .ci/check_install.py $(INSTALL_OPTIONS)

# Set FEATSIFT_DATA to the folder of tables. ONLY=evaluator runs one script.
ONLY ?= evaluator rankers quality reading studies networks features
bench: .venv-peers/.ready
	set -e; for name in $(ONLY); do .venv-peers/bin/python benchmarks/$$name.py; done

# Rewrites the pins from the versions in the development environment. opfunu, which mealpy needs,
# is left out because its newest release does not install on Python 3.13.
constraints: $(VENV)/.dev
	$(BIN)/python -m pip freeze --exclude-editable --exclude uv --exclude opfunu > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.core

# The peers pin old libraries, so they get an environment of their own. They come second, since
# mafese needs an older plotly than featsift asks for.
.venv-peers/.ready: pyproject.toml benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --editable ".[neural,dask]"
	.venv-peers/bin/python -m pip install --quiet --no-warn-conflicts --requirement benchmarks/peers.txt
	touch $@
