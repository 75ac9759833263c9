PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
COLAB_PYTHON ?= python3.13
VENV := .venv
CONSTRAINTS := constraints.txt
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet --constraint $(CONSTRAINTS)
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
# XLA's compiling is most of a small fit. These flags make it hurry, and level 0 also slows large models.
HASTY_XLA := --xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,xla_cpu_disable_loop_unrolling=true \
	--xla_cpu_parallel_codegen_split_count=1 --xla_backend_optimization_level

# Notebooks ask for the kernel "python3"; this puts the environment's own ahead of any other.
export JUPYTER_PATH := $(CURDIR)/$(VENV)/share/jupyter

.PHONY: run test lint test-package test-notebooks test-colab lab bench accuracy reference setup
.NOTPARALLEL:

# For example: make run ARGS="03 --full"
run: setup
	$(BIN)/lstm-lab run $(ARGS)

test: lint test-package test-notebooks

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-package: export XLA_FLAGS := $(HASTY_XLA)=0
test-package: setup
	$(PYTEST) tests --ignore tests/notebook_results

# The last notebook is the slowest, so it starts first.
test-notebooks: export XLA_FLAGS := $(HASTY_XLA)=1
test-notebooks: setup
	LSTM_LAB_OUTPUT="$$(mktemp -d)" && export LSTM_LAB_OUTPUT && trap 'rm -rf "$$LSTM_LAB_OUTPUT"' EXIT && \
	export LSTM_LAB_THREADS=1 $(if $(LSTM_LAB_DOWNLOADS),,HF_HUB_OFFLINE=1) && \
	$(PYTEST) --nbmake --nbmake-timeout 900 --durations 0 $$(ls -r notebooks/*.ipynb) && \
	$(PYTEST) tests/notebook_results

# The same tests with Google Colab's versions of Python and of the libraries, in an environment of their own.
test-colab:
	$(MAKE) test-package test-notebooks VENV=.venv-colab CONSTRAINTS=constraints-colab.txt PYTHON=$(COLAB_PYTHON)

# JupyterLab starts kernels in notebooks/, so point them back at the folders that `make run` uses.
lab: setup
	LSTM_LAB_DATA="$${LSTM_LAB_DATA:-$$PWD/data}" LSTM_LAB_OUTPUT="$${LSTM_LAB_OUTPUT:-$$PWD/outputs}" \
	$(BIN)/jupyter-lab $(ARGS)

bench: $(VENV)/.bench-installed
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: setup
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

# Every notebook at its full size, into outputs/reference/. For one: make reference ARGS=04
reference: setup
	$(BIN)/python -m publishing $(ARGS)

setup: $(VENV)/.installed

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 13) <= sys.version_info < (3, 15) else "TensorFlow and lstm_lab need Python 3.13 or 3.14. Name one with: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.installed: $(VENV)/.created pyproject.toml $(CONSTRAINTS)
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(INSTALL) --editable ".[dev]"
	@touch $@

$(VENV)/.bench-installed: $(VENV)/.installed
	$(INSTALL) --editable ".[bench]"
	@touch $@
