PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
NEWEST_PYTHON ?= 3.15
NEWEST := $(CURDIR)/.venv/newest
VIDEO_TESTS := tests/video tests/live/test_sources.py tests/timelines/test_rates.py tests/explanation/test_explanation.py tests/test_kernel_cache.py

.PHONY: install demo test test-full test-newest test-lowest lint pictures lock clean

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cluster,deep,dev,export]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/kinetrace demo

# The kernel tests run twice: the second time, every array access is checked.
test: $(INSTALLED) .venv/mediamtx
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/boundscheck $(BIN)/pytest --numprocesses 2 --dist loadfile -m kernels

# An RTSP server. Its settings change between versions.
.venv/mediamtx: | $(INSTALLED)
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge mediamtx=1.17.1

test-full: test .venv/boris
	KINETRACE_TEST_BORIS=.venv/boris/bin/python $(BIN)/pytest -m slow

# BORIS reads our projects back. It pins its libraries, so it has an environment of its own.
.venv/boris:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.12 pip
	$@/bin/python -m pip install --quiet --root-user-action ignore boris-behav-obs==9.15.0

# What a new user gets: no pins, and no extras. Any warning is an error, in the workers too.
test-newest: $(INSTALLED)
	rm -rf $(NEWEST)
	micromamba create --yes --quiet --prefix $(NEWEST) --channel conda-forge python=$(NEWEST_PYTHON) pip
	$(NEWEST)/bin/python -m pip install --quiet --root-user-action ignore . hypothesis psutil pytest pytest-xdist
	PYTHONWARNINGS=error $(NEWEST)/bin/kinetrace demo --output $(NEWEST)/demo --cache $(NEWEST)/cache --quiet
	PYTHONWARNINGS=error $(NEWEST)/bin/pytest --numprocesses 2 --dist loadfile -W error -m "not deep" $(VIDEO_TESTS)

test-lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[cluster,deep,export]"
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable ".[dev]"
	NUMBA_CACHE_DIR=$(CURDIR)/.venv/lowest/kernels .venv/lowest/bin/pytest --numprocesses 2 --dist loadfile -m "not slow"

pictures: DEMO := kinetrace-demo/synthetic
pictures: demo
	$(BIN)/kinetrace explain $(DEMO)-model.safetensors $(DEMO)-new-clips/wave/wave-01.mp4 -o docs/pictures/explain.gif
	$(BIN)/kinetrace timeline $(DEMO)-model.safetensors $(DEMO)-new-recording.mp4 --truth $(DEMO)-new-recording.csv \
		--plot docs/pictures/timeline.png
	$(BIN)/python docs/pictures/labelling.py kinetrace-demo

# The labelling page's linter and type checker. Users need neither.
node_modules: package.json package-lock.json
	npm ci --silent --no-audit --no-fund
	touch $@

lint: $(INSTALLED) node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx biome ci --error-on-warnings
	npx tsc

# Pin what is installed now.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# Forget the compiled kernels.
clean:
	find src -name __pycache__ -prune -exec rm -r {} +
	rm -rf .venv/boundscheck
