# Each target installs what it needs into .venv first. `make PYTHON=python3.13 test` chooses the
# Python from which a new .venv is made, and ARGS are passed on to the target's last command.
PYTHON ?= python3
VENV := .venv
BIN = $(VENV)/bin

# With the environment first for programs and kernels, it need not be activated.
RUN = PATH="$(CURDIR)/$(BIN):$$PATH" JUPYTER_PREFER_ENV_PATH=1
# The tests start hundreds of Pythons, so bytecode is kept even where a container says not to.
PYTEST = $(RUN) PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --nbval -n auto
# Jupyter refuses root unless told, and a container often has no other user.
AS_ROOT = $(if $(filter 0,$(shell id -u)),--allow-root)
EXTENSIONS = $(BIN)/python tools/extensions.py
# Runs the rest of its line on a compiled build, and then removes that, since it would hide edits.
COMPILED = trap '$(EXTENSIONS) clean' EXIT; trap 'exit 130' INT TERM; $(EXTENSIONS) build &&
CORE := tests/core tests/sync tests/agents tests/policies tests/load tests/stackless tests/oracles \
	$(addprefix tests/experiments/test_,old_tokens.py threads_tokens.py executors.py)
MATRIX := matrix-lowest matrix-colab matrix-3.11 matrix-3.12 matrix-3.13 matrix-3.14

.PHONY: help lab test test-interpreted test-grading compile clean lint lint-js docs notebooks bench package matrix $(MATRIX)
.NOTPARALLEL:

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 18

lab: $(VENV)/lab.installed ## open the course in JupyterLab
	$(EXTENSIONS) check
	$(RUN) $(BIN)/python -m jupyterlab $(AS_ROOT) --LabApp.default_url=/lab/tree/notebooks/index.ipynb $(ARGS)

test: $(VENV)/test.installed ## run the tests and strict nbval, compiled; ARGS=-n0 uses one core
	$(COMPILED) $(PYTEST) $(ARGS)

test-interpreted: $(VENV)/test.installed clean ## run the core's tests, not compiled
	$(PYTEST) $(CORE) $(ARGS)

test-grading: $(VENV)/test.installed ## grade the guide's assignment with nbgrader, installed apart
	$(PYTEST) -n0 -m install tests/course/test_grading.py $(ARGS)

compile: $(VENV)/compile.installed ## compile in place; edits then need this again, or `make clean`
	$(EXTENSIONS) build

clean: | $(VENV)/bin/pip ## remove what was compiled in place
	$(EXTENSIONS) clean

lint: $(VENV)/lint.installed ## check the Python: style, format, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: ## check the dashboard's JavaScript and CSS; needs Node.js
	npm ci && npm run check

docs: $(VENV)/docs.installed clean ## build the manual as a site, in build/site; a broken link fails
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env -c docs/site -d build/doctrees . build/site $(ARGS)

notebooks: $(VENV)/lab.installed ## run the course and store its outputs
	$(EXTENSIONS) check
	$(RUN) $(BIN)/python notebooks/refresh.py $(ARGS)

bench: $(VENV)/bench.installed ## run the benchmarks, compiled
	$(COMPILED) $(RUN) $(BIN)/python benchmarks/main.py $(ARGS)

package: $(VENV)/test.installed ## install a wheel, an sdist, a git URL and binder/, each afresh
	$(PYTEST) -m install tests/packaging $(ARGS)

matrix: $(MATRIX) ## run the tests on each Python, at Colab's versions, and at the lowest

# The others take the newest of everything. uv looks for each Python on PATH.
matrix-3.12: CHOICE = "ipykernel<7" "ipython<9" "pandas<3"
matrix-colab: CHOICE = ipython==7.34.0 ipykernel==6.17.1 ipywidgets==7.7.1 $(WIDGETS_7)
matrix-lowest: CHOICE = --resolution lowest-direct $(WIDGETS_7)
# ipywidgets 7.7.1 does not bound its JupyterLab extension, whose version 3 cannot show its controls.
WIDGETS_7 := "jupyterlab_widgets~=1.1.11"
$(MATRIX): BIN = .venv-$*/bin
$(MATRIX): matrix-%: $(VENV)/matrix.installed
	$(VENV)/bin/uv venv --clear --python $(or $(filter 3.%,$*),3.11) .venv-$*
	$(VENV)/bin/uv pip install --python .venv-$* --editable ".[test]" $(CHOICE)
	$(COMPILED) $(PYTEST) $(ARGS)

# One mark for each extra in pyproject.toml.
$(VENV)/%.installed: pyproject.toml kernel/kernel.json | $(VENV)/bin/pip
	$(VENV)/bin/python -m pip install --editable ".[$*]"
	touch $@

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ipysched needs Python 3.11 or later. Name one: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv $(VENV)
