# Each target installs what it needs into .venv. Python 3.11 and Rust must be present.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(BIN)/python

.PHONY: build demo test lint test-data bench bench-width chart accuracy package test-package needs-data

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet --group dev
	touch $@

build: .venv/ready
	$(BIN)/maturin develop --release --quiet

demo: build
	$(BIN)/sparsemark demo

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --quiet -- --deny warnings
	RUSTDOCFLAGS="--deny warnings" cargo doc --workspace --no-deps --quiet
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# With --workspace, dependencies have the features that they were built with for Python, and are not built again.
test: lint
	cargo test --workspace --release --quiet
	$(BIN)/pytest --quiet --numprocesses 2

needs-data:
	@test -d "$(DATA)" || { echo "Give the folder of public data sets as DATA=…" >&2; exit 2; }

# The tests and examples on public data. Recorded values for those are read from DATA/../reference.
test-data: needs-data build
	SPARSEMARK_DATA="$(abspath $(DATA))" $(BIN)/pytest --quiet --numprocesses 2

# adelie needs NumPy 1, so the peers have their own environments.
.venv-peers/ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet abess adelie ipss skglm scikit-learn "numpy<2"
	touch $@

RSCRIPT ?= .venv-r/bin/Rscript
.venv-r/bin/Rscript:
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-r --channel conda-forge r-glmnet r-jsonlite

bench: export OPENBLAS_NUM_THREADS := 1
bench: needs-data build .venv-peers/ready $(RSCRIPT)
	$(BIN)/python benches/speed.py "$(DATA)" --rscript $(RSCRIPT) --python .venv-peers/bin/python \
		--output target/speed.jsonl $(if $(ONLY),--only $(ONLY))
	$(BIN)/python benches/scaling.py

# Every method through every interface, on tables that nothing was tuned on.
bench-width: export OPENBLAS_NUM_THREADS := 1
bench-width: needs-data build
	cargo bench --quiet
	$(BIN)/python benches/width.py "$(DATA)"
	$(BIN)/python benches/scoring.py

chart: build
	$(BIN)/python benches/chart.py target/speed.jsonl docs/speed.svg

accuracy: needs-data build
	$(BIN)/python benches/accuracy.py "$(DATA)"
	$(BIN)/python benches/floors.py "$(DATA)"
	$(BIN)/python benches/horizon.py
	$(BIN)/python benches/false_markers.py "$(DATA)"
	$(BIN)/python benches/quality.py

package: .venv/ready
	rm -rf dist
	$(BIN)/maturin build --release --strip --sdist --out dist
	cargo package

test-package: package
	PYTHON=$(PYTHON) tests/packaging.sh
