PYTHON ?= python3
VENV ?= .venv
# Installed first and by exact version, so that pip takes a CPU build wherever one is on offer.
TORCH ?= torch==2.13.0
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --max-worker-restart 0 $(TESTS)

.PHONY: demo lab test lint docs wheel matrix lowest

demo: $(VENV)/.has-lab
	$(BIN)/celltransfer demo

lab: $(VENV)/.has-lab
	$(BIN)/jupyter lab tutorials/index.ipynb

test: $(VENV)/.has-test
	$(PYTEST)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes --package typescript@5.9.3 tsc

docs: $(VENV)/.has-dev
	$(BIN)/mkdocs build --strict --quiet

# Builds the wheel and runs its demo in an empty folder, where the checkout cannot stand in for it.
wheel: $(VENV)/.has-dev
	rm -rf dist
	$(BIN)/python -m build --wheel --quiet
	$(BIN)/python -m pip install --quiet --no-deps --target dist/installed dist/*.whl
	cd dist/installed && $(abspath $(BIN))/python -m celltransfer_nb demo

matrix: lowest
	for version in 3.11 3.12 3.13; do $(MAKE) test PYTHON=python$$version VENV=.venv-$$version || exit; done

# Every dependency at the lower bound that pyproject.toml declares.
lowest: VENV = .venv-lowest
lowest:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(VENV) --resolution lowest-direct --editable ".[test]"
	$(PYTEST)

$(VENV)/.has-%: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "$(TORCH)"
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
