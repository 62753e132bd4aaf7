# Each target installs what it needs into .venv. Python 3.11 and Rust must be present.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(BIN)/python

.PHONY: build demo test lint test-oldest test-data bench bench-width chart accuracy package test-package needs-data

.venv/ready: pyproject.toml
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	@$(BIN)/pip install --quiet --group dev
	@touch $@

# It speaks only if it fails.
build: .venv/ready
	@$(BIN)/maturin develop --release --quiet > .venv/build.log 2>&1 || { cat .venv/build.log >&2; exit 1; }

demo: build
	@$(BIN)/sparsemark demo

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

OLDEST := $(shell sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
.venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet $(OLDEST) pandas pytest pytest-xdist xlsxwriter mypy
	.venv-oldest/bin/python -c 'import site; open(site.getsitepackages()[0] + "/sparsemark.pth", "w").write("$(CURDIR)/python")'
	touch $@

# The Python tests, on the oldest version of each dependency that the package allows. Dask has its own bounds.
test-oldest: build .venv-oldest/ready
	.venv-oldest/bin/pytest --quiet --numprocesses 2 --ignore tests/python/test_dask.py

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
	$(BIN)/python benches/large.py

# Every method through every interface, on tables that nothing was tuned on.
bench-width: export OPENBLAS_NUM_THREADS := 1
bench-width: needs-data build
	cargo bench --quiet
	$(BIN)/python benches/width.py "$(DATA)"
	$(BIN)/python benches/features.py "$(DATA)"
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
