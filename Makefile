PYTHON ?= python3
BIN := .venv/bin
NAME ?= runtime

.PHONY: demo test lint wheel bench fuzz weights

demo: .venv/with-sim
	$(BIN)/tocsin sim --out out/demo

test: lint
	$(BIN)/pytest -n 2

lint: .venv/with-dev .venv/micropython-stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/mypy --config-file agents/sentinel/mypy.ini
	$(BIN)/lint-imports

wheel: | $(BIN)/pip
	rm -rf build dist
	$(BIN)/pip install --quiet build
	$(BIN)/python -m build --quiet

bench: .venv/with-bench
	$(BIN)/python -m bench.$(NAME)

fuzz: .venv/with-fuzz
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ)

weights: .venv/with-dev
	$(BIN)/tocsin train --out models/weights --force

# uv finds the Python that .python-version names, or fetches it.
$(BIN)/pip:
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/pip install --quiet 'uv>=0.14'
	.venv/uv/bin/uv run --no-project --python $(file < .python-version) python -m venv .venv

# They replace the standard library's, so they stay out of the environment proper.
.venv/micropython-stubs: | $(BIN)/pip
	$(BIN)/pip install --quiet --target $@ 'micropython-rp2-stubs==1.29.*'

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
