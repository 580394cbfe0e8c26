PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH_VENV ?= .venv-bench

.PHONY: help demo weights test test-bounds lint check-wheel test-oldest bench bench-avx2 paper train-regions clean

help:  ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developer: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@

demo: $(VENV)/.installed  ## Segment and score the sample images into out/demo
	$(BIN)/colorseg segment sample_images/photos -o out/demo/classes
	$(BIN)/colorseg segment sample_images/photos -o out/demo/regions -c regions --set preview=boundaries
	$(BIN)/colorseg segment sample_images/scenes -o out/demo/scenes
	$(BIN)/colorseg evaluate out/demo/scenes --truth sample_images/truth -o out/demo/scores

weights: $(VENV)/.developer  ## Download DINOv2's weights (88 MB), without which some tests skip
	$(BIN)/python -c 'from colorseg_cli.labelers.pretrained.weights import find_weights; print(find_weights(download=True))'

test: $(VENV)/.developer  ## Run the tests
	$(BIN)/python -m compileall -q colorseg_cli
	$(BIN)/pytest --numprocesses auto --dist worksteal --quiet

# Numba's cache does not tell checked code from unchecked, so this run has its own.
test-bounds: $(VENV)/.developer  ## Run the kernels' tests with every index checked
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath out/checked-kernels) $(BIN)/pytest --numprocesses auto --quiet \
	    $(addprefix tests/,clustering features labelers measuring reading scoring spatial) -k 'not on_data'

node_modules/.package-lock.json: package.json
	npm install --silent --no-package-lock && touch $@

lint: $(VENV)/.developer node_modules/.package-lock.json  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	node_modules/.bin/tsc
	node_modules/.bin/biome check --error-on-warnings

check-wheel:  ## Build a wheel, and run it in a fresh environment outside the checkout
	scripts/check_wheel.sh $(PYTHON)

test-oldest: $(VENV)/.installed  ## Run the tests on the lowest versions that pyproject.toml allows
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable '.[test]'
	.venv-oldest/bin/pytest --numprocesses auto --quiet

$(BENCH_VENV)/.installed: bench/requirements.txt
	$(PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install --quiet --requirement $<
	touch $@

# The peers get an environment of their own, and colorseg one with nothing but its dependencies and the backbone.
bench: $(BENCH_VENV)/.installed  ## Race the peers; BSDS=, LEAVES= and NUCLEI= name data sets, ONLY=<words> picks rows
	$(MAKE) VENV=$(BENCH_VENV)/colorseg $(BENCH_VENV)/colorseg/.installed
	$(BENCH_VENV)/colorseg/bin/pip install --quiet --editable '.[pretrained]' pytest  # the tests' browser times the scroll
	BSDS="$(abspath $(BSDS))" LEAVES="$(abspath $(LEAVES))" NUCLEI="$(abspath $(NUCLEI))" \
	    $(BENCH_VENV)/bin/python bench/run.py --colorseg $(BENCH_VENV)/colorseg/bin $(ONLY)

bench-avx2:  ## Race on the headline rows as a processor without AVX-512 would
	$(MAKE) bench ONLY="--avx2 $(ONLY)"

paper: $(VENV)/.installed  ## Redo both papers' experiments; needs BSDS=<folder>
	$(BIN)/python scripts/paper.py "$(BSDS)" out/paper

train-regions: $(VENV)/.installed  ## Train the networks of the regions preset again; needs BSDS=<folder>
	OPENBLAS_NUM_THREADS=1 $(BIN)/python scripts/train_regions.py "$(BSDS)"

clean:  ## Delete outputs and compiled kernels
	rm -rf out dist
	find colorseg_cli scripts -name __pycache__ -prune -exec rm -rf {} +
