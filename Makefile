PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-full test-lowest lint pictures lock clean

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cluster,deep,dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/kinetrace demo

# The kernel tests run twice: the second time, every array access is checked.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/boundscheck $(BIN)/pytest --numprocesses 2 --dist loadfile -m kernels

test-full: test
	$(BIN)/pytest -m slow

test-lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[cluster,deep]"
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable ".[dev]"
	NUMBA_CACHE_DIR=$(CURDIR)/.venv/lowest/kernels .venv/lowest/bin/pytest --numprocesses 2 --dist loadfile -m "not slow"

pictures: DEMO := kinetrace-demo/synthetic
pictures: demo
	$(BIN)/kinetrace explain $(DEMO)-model.safetensors $(DEMO)-new-clips/wave/wave-01.mp4 -o docs/pictures/explain.gif
	$(BIN)/kinetrace timeline $(DEMO)-model.safetensors $(DEMO)-new-recording.mp4 --truth $(DEMO)-new-recording.csv \
		--plot docs/pictures/timeline.png

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Pin what is installed now.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# Forget the compiled kernels.
clean:
	find src -name __pycache__ -prune -exec rm -r {} +
	rm -rf .venv/boundscheck
