"""Time and memory on tables of narrow numbers, each in a process of its own. Linux only."""

import subprocess
import sys
import time
import warnings

import numpy as np
import polars as pl
import sparsemark as sm
from harness import print_table, seconds
from scaling import megabytes

SPARE_MEGABYTES = 200
#: The work, the table, and the share of its bytes that the work may add.
CASES = [
    ("panel", "methylation", 0.5),
    ("panel", "methylation by rows", 0.5),
    ("panel", "methylation frame", 1.5),
    ("validation", "methylation", 0.5),
    ("panel", "genotypes", 0.5),
    ("logistic", "genotypes", 1.0),
    ("logistic", "biobank", 1.0),
]
SHAPES = {"methylation": (1000, 450_000), "genotypes": (5000, 40_000), "biobank": (50_000, 1500)}


def sample(name):
    rng = np.random.default_rng(3)
    rows, columns = SHAPES[name.split()[0]]
    shape = (rows, columns) if name.endswith("by rows") else (columns, rows)
    x = rng.integers(3, size=shape, dtype=np.int8) if name == "genotypes" else rng.random(shape, dtype=np.float32)
    x = x if name.endswith("by rows") else x.T
    if name.startswith("methylation"):
        x **= 2
    score = (x[:, :10] - x[:, :10].mean(axis=0)) / x[:, :10].std(axis=0) @ np.resize([0.6, -0.6], 10)
    return x, (score + rng.logistic(size=rows) > 0).astype(int)


def measure(work, name):
    x, y = sample(name)
    table = pl.DataFrame(x, orient="row") if name.endswith("frame") else x
    model = sm.GLMClassifier(n_jobs=1) if work == "logistic" else sm.YoudenClassifier(max_markers=5, n_jobs=1)
    before, start = megabytes("VmRSS"), time.process_time()
    sm.validate(model, table, y, repeats=2, n_jobs=2) if work == "validation" else model.fit(table, y)
    taken, added = time.process_time() - start, megabytes("VmHWM") - before
    print(x.nbytes / 2**20, taken, seconds(lambda: np.log(x)), added)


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
