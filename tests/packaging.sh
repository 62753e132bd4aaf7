#!/bin/sh
# Installs the wheel, the sdist and the last commit outside the checkout, runs the main job from each, and
# swaps panels with a Rust project that depends on the packaged crate. `make test-package` runs it.
set -eu
checkout=$(pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Only compiled dependencies are shared between the builds.
export CARGO_TARGET_DIR="$checkout/target/packaging"
unset VIRTUAL_ENV PYO3_PYTHON
cd "$work"

for source in "$checkout"/dist/*.tar.gz "git+file://$checkout" "$checkout"/dist/*.whl; do
    "${PYTHON:-python3}" -m venv --clear env
    env/bin/pip install --quiet "$source"
    env/bin/sparsemark demo | grep youden
    env/bin/python - <<'PYTHON'
from importlib.resources import files

import sparsemark as sm

assert all((files(sm) / name).is_file() for name in ("py.typed", "_core.pyi"))
sm.report(sm.validate(sm.YoudenClassifier(), sm.simulate.panel(60, 8).train, "y", repeats=3), "report.html")
PYTHON
done

tar --extract --file "$checkout"/target/package/sparsemark-*.crate
cargo new --quiet --vcs none user
cargo add --quiet --manifest-path user/Cargo.toml --path sparsemark-*/
cp "$checkout/examples/exchange.rs" user/src/main.rs
env/bin/python - <<'PYTHON'
import subprocess

import numpy as np
import sparsemark as sm

i, j = np.indices((90, 6))
x = ((i + 1) * (j + 3) * (i + j + 7) % 23).astype(float)
panel = sm.YoudenClassifier(max_markers=2).fit(x, x[:, 1] > x[:, 4]).model_
panel.save("python.json")
command = ["cargo", "run", "--quiet", "--release", "--manifest-path", "user/Cargo.toml", "rust.json", "python.json"]
scores = np.loadtxt(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines())
for model, printed in zip((sm.load("rust.json"), panel), scores.T, strict=True):
    assert printed.any() and np.array_equal(model.predict(x)["score"], printed)
print("Rust and Python give each other's panels the same scores")
PYTHON
