PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all test-brainscore lint figures bench footprint streams adapters features batteries reproduce api

demo: .venv/demo.ready
	$(BIN)/python examples/photographs.py
	$(BIN)/python examples/figures.py

test: .venv/test.ready
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

test-all: .venv/test.ready
	$(BIN)/python -m pytest -m ""

# Brain-Score pins NumPy below 2, and so has an environment of its own.
test-brainscore: .venv/brainscore/ready
	.venv/brainscore/bin/python -m pytest tests/hosts/test_brainscore.py

.venv/brainscore/ready: pyproject.toml
	$(PYTHON) -m venv .venv/brainscore
	.venv/brainscore/bin/python -m pip install --quiet --editable ".[brainscore,demo]" pytest
	touch $@

lint: .venv/test.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

figures: .venv/demo.ready
	$(BIN)/python examples/figures.py docs/figures

api: .venv/demo.ready
	$(BIN)/python -m scripts.reference docs/api.md

reproduce: .venv/reproduce.ready
	$(BIN)/python -m scripts.gallery docs $(ARGS)

# For example: make bench ARGS="resnet18 hmax --batch 1"
bench: .venv/bench.ready
	$(BIN)/python -m benchmarks $(ARGS)

footprint: .venv/bench.ready
	$(BIN)/python -m benchmarks.footprint

# pymoten stands on NumPy, whose BLAS must be free to choose its kernels.
streams: .venv/bench.ready
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.streams

adapters: .venv/bench.ready
	$(BIN)/python -m benchmarks.adapters

features: .venv/test.ready
	$(BIN)/python -m benchmarks.features $(ARGS)

batteries: .venv/test.ready
	$(BIN)/python -m benchmarks.batteries

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
