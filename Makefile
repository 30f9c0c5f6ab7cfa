# Needs only Python 3.14 and make. Without uv on the PATH, one is installed into .tools.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
RUN = $(UV) run --locked
# The tests start hundreds of processes, each of which would compile rocmon anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-cluster lint docs bench

demo: $(UV)
	$(RUN) --no-dev rocmon demo

test: $(UV)
	$(RUN) pytest -n auto --dist worksteal

test-slow: $(UV)
	$(RUN) pytest -n auto --dist worksteal -m 'slow and not cluster'

test-cluster: $(UV)
	$(RUN) pytest -m cluster

# mypy and import-linter do not follow the mapping of dashboards/ and migrations/ into the package, so they
# get a copy that is laid out as installed.
lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	rm -rf build/lint && mkdir -p build/lint
	cp -Rp rocmon pyproject.toml build/lint && cp -Rp dashboards migrations build/lint/rocmon
	$(RUN) sh -c 'cd build/lint && mypy --cache-dir ../../.mypy_cache rocmon && lint-imports --no-cache'

docs: $(UV)
	$(RUN) python -m docs.generate

bench: $(UV)
	$(RUN) python -m benchmarks.speed

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
