"""Time and memory on tables of narrow numbers, each in a process of its own. Linux only."""

import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import sparsemark as sm
from harness import print_table, seconds
from scaling import megabytes
from scipy.sparse import issparse, random_array

SPARE_MEGABYTES = 200
#: The work, the table, and the share of its bytes that the work may add. A frame is converted once, on top of that.
CASES = [
    ("panel", "methylation", 0.5),
    ("panel", "methylation by rows", 0.5),
    ("panel", "methylation with gaps", 0.5),
    ("panel", "methylation frame", 1.5),
    ("validation", "methylation", 0.5),
    ("validation", "methylation frame", 1.5),
    ("panel", "genotypes", 0.5),
    ("validation", "genotypes", 0.5),
    ("logistic", "genotypes", 1.0),
    ("panel", "biobank", 0.5),
    ("uncapped panel", "biobank", 0.5),
    ("validation", "biobank", 0.5),
    ("logistic", "biobank", 1.0),
    ("gaussian", "biobank", 1.0),
    ("panel", "variants", 0.5),
    ("validation", "variants", 0.5),
    ("logistic", "variants", 1.0),
]
SHAPES = {
    "methylation": (1000, 450_000),
    "genotypes": (5000, 40_000),
    "biobank": (50_000, 1500),
    "variants": (20_000, 100_000),
}
PANEL = partial(sm.YoudenClassifier, max_markers=5)
MODELS = {"logistic": sm.GLMClassifier, "gaussian": sm.GLMRegressor, "uncapped panel": sm.YoudenClassifier}


def cells(name, rng):
    rows, columns = SHAPES[name.split()[0]]
    if name == "variants":
        return random_array(
            (rows, columns), density=0.005, format="csc", rng=rng, data_sampler=lambda size: np.ones(size)
        )
    shape = (rows, columns) if name.endswith("by rows") else (columns, rows)
    x = rng.integers(3, size=shape, dtype=np.int8) if name == "genotypes" else rng.random(shape, dtype=np.float32)
    if name.startswith("methylation"):
        x **= 2
    return x if name.endswith("by rows") else x.T


def sample(name):
    rng = np.random.default_rng(3)
    x = cells(name, rng)
    true = x[:, :10].toarray() if issparse(x) else x[:, :10]
    score = (true - true.mean(axis=0)) / true.std(axis=0) @ np.resize([0.6, -0.6], 10)
    if name.endswith("with gaps"):
        x[::50, ::20] = np.nan
    return x, (score + rng.logistic(size=len(score)) > 0).astype(int)


def as_frame(x):
    """With the age and the sex that such a table comes with."""
    rows = np.arange(len(x))
    return pl.DataFrame(x, orient="row").with_columns(age=50.0 + rows % 31, sex=np.where(rows % 2, "f", "m"))


def measure(work, name):
    x, y = sample(name)
    table = as_frame(x) if name.endswith("frame") else x
    model = MODELS.get(work, PANEL)(n_jobs=1, missing="impute" if name.endswith("with gaps") else "error")
    # This forgets the peak of making the table.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.process_time()
    sm.validate(model, table, y, repeats=2, n_jobs=2) if work == "validation" else model.fit(table, y)
    taken, added = time.process_time() - start, megabytes("VmHWM") - before
    parts = [x.data, x.indices] if issparse(x) else [x]
    # A first pass can spend ten times as long on getting pages for its result as on the logarithms.
    logged = min(seconds(lambda: np.log(parts[0])) for _ in range(3))
    print(sum(part.nbytes for part in parts) / 2**20, taken, logged, added)


def rows():
    for work, name, share in CASES:
        done = subprocess.run([sys.executable, __file__, work, name], check=True, capture_output=True)
        size, taken, logged, added = map(float, done.stdout.split())
        bound = share * size + SPARE_MEGABYTES
        yield work, name, f"{size:.0f}", f"{taken:.1f}", f"{taken / logged:.1f}", f"{added:.0f}", f"{bound:.0f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        measure(*sys.argv[1:])
    else:
        print_table(["Work", "Table", "MB", "CPU s", "NumPy log passes", "MB added", "Bound, MB"], rows())
