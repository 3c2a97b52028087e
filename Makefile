# `make` sets up .venv and runs the workflow. Pass Snakemake's arguments as in: make ARGS="train --cores 4"
PYTHON ?= python3
BIN := .venv/bin
# uv installs TensorFlow several times faster than pip does.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode
# Each worker holds TensorFlow. A file's tests stay together and in order, since they share fixtures.
SIDE_BY_SIDE := --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: run test lint faithfulness blackbox bench

run: .venv/installed
	$(BIN)/mrin run $(ARGS)

faithfulness blackbox: .venv/installed
	$(BIN)/mrin run $@ $(ARGS)

bench: .venv/installed-peers .venv/installed-torch-peers
	$(BIN)/mrin run bench $(ARGS)

test: .venv/installed-test .venv/installed-backends
	$(BIN)/python -m pytest $(SIDE_BY_SIDE) $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "mrin needs Python 3.11 to 3.14: try make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable ".[serve]"
	$(BIN)/python -m compileall -q workflow/mrin
	touch $@

# Keras's other backends, in a folder of their own: TensorFlow imports JAX wherever it finds it, which slows every job.
# pip's settings can point it to a CPU build of torch.
APART := $(BIN)/python -m pip install --quiet --no-compile --no-warn-conflicts --upgrade --target

.venv/installed-backends: | $(BIN)/uv
	$(APART) .venv/backends jax torch==2.13.0 transformers
	touch $@

.venv/installed-torch-peers: .venv/installed-backends
	$(APART) .venv/torch-peers --no-deps accelerate bergson cleanlab dattri einconv einops kronfluence peft safetensors torchopt
	$(APART) .venv/torch-peers datasets graphviz huggingface_hub jaxtyping natsort petname simple-parsing
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable ".[$*]"
	touch $@
