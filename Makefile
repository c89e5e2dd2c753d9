# Each target installs what it needs in a virtual environment. ARGS goes to pytest or to the benchmarks.
PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
KERNELS := src/fastslda/_kernels
CYTHON := $(wildcard $(KERNELS)/*.pyx $(KERNELS)/*.pxi $(KERNELS)/*.pxd bench/*.pyx)
# The install is editable, so only a change to one of these calls for another.
BUILT_FROM := pyproject.toml setup.py $(filter src/%,$(CYTHON)) $(wildcard $(KERNELS)/*.h)

.PHONY: demo test lint bench clean
.NOTPARALLEL:

demo: $(VENV)/has-package
	$(BIN)/fastslda demo

test: $(VENV)/has-tools
	$(BIN)/python -m pytest $(ARGS)

# cython-lint looks for pycodestyle on the path.
lint: $(VENV)/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/has-peers
	$(BIN)/python -m bench $(or $(ARGS),peers)

clean:
	rm -rf $(VENV) build dist src/*.egg-info $(KERNELS)/*.so

$(VENV)/has-tools: EXTRAS := [test,lint,firefox]
# pyLDAvis asks for gensim, which has no build for Python 3.15, and works without it.
$(VENV)/has-tools: ALSO = $(BIN)/pip install --quiet --no-deps 'pyLDAvis>=3.4.1'
$(VENV)/has-peers: EXTRAS := [bench]
$(VENV)/has-package $(VENV)/has-tools $(VENV)/has-peers: $(BUILT_FROM) | $(BIN)/pip
	@echo "Installing fastslda$(EXTRAS) in $(VENV) and compiling its kernels; this takes a minute or two."
	$(BIN)/pip install --quiet --editable ".$(EXTRAS)"
	$(ALSO)
	@touch $@ $(VENV)/has-package

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
