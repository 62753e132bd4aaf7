"""Scoring against Polars written by hand, memory while scoring a growing file, and reading a wide CSV.

    python benches/scoring.py

Times are the least CPU time of several runs, with Polars on one thread.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import reduce
from operator import add
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
import sparsemark as sm

MARKERS = 8
#: A process's own peak memory, which unlike getrusage's leaves out the parent's.
PEAK = """print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))"""
MEASURED_COMMAND = f"from sparsemark.cli import main; main(standalone_mode=False); {PEAK}"
MEASURED_READING = f"import sys, sparsemark as sm; sm.read_table(sys.argv[1], markers_in_rows=True); {PEAK}"


def least_seconds(*works, runs=5):
    """Runs alternate, so that a busy spell falls on all alike."""

    def seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    return np.min([[seconds(work) for work in works] for _ in range(runs)], axis=0)


def markers(rows):
    return sm.simulate.glm(rows, np.ones(MARKERS), family="binomial").table


def scoring(fit):
    table, panel = markers(10**7), fit.model_
    terms = fit.coefficients_.select("term", "coefficient").iter_rows()
    score = reduce(add, (pl.col(name) * value for name, value in terms))
    by_hand = [score.alias("score"), (score >= panel.cutoff).cast(pl.Int64).alias("prediction")]
    own, peer = least_seconds(
        lambda: table.lazy().select(panel.expr()).collect(), lambda: table.lazy().select(by_hand).collect(), runs=9
    )
    print(f"scoring 10⁷ rows: expr() {own:.3f} s, by hand {peer:.3f} s, ratio {own / peer:.2f} (target 1.2)")
    return own <= 1.2 * peer


def memory(fit, folder):
    fit.model_.save(folder / "panel.json")
    block, peaks = markers(500_000).lazy(), []
    # Polars' buffers fill over the first few million rows.
    for copies in (1, 10, 100):
        pl.concat([block] * copies).sink_parquet(folder / "new.parquet")
        words = ["predict", "panel.json", "new.parquet", "--output", "calls.parquet"]
        done = subprocess.run(
            [sys.executable, "-c", MEASURED_COMMAND, *words], cwd=folder, capture_output=True, check=True
        )
        peaks.append(int(done.stdout) / 1024)
        size = (folder / "new.parquet").stat().st_size / 2**20
        print(f"predict on {copies / 2:g} million rows ({size:.0f} MB of Parquet): peak {peaks[-1]:.0f} MB")
    return peaks[2] <= 1.5 * peaks[1]


def reading(folder, quote_style):
    path = folder / "wide.csv"
    sm.simulate.panel(200, 20_000, n_test=0).table.cast({"y": pl.String}).write_csv(path, quote_style=quote_style)

    def until_the_fit():
        sm.YoudenClassifier()._prepare(sm.read_table(path, outcome="y"), "y", None, None)

    own, peer = least_seconds(until_the_fit, lambda: pl.read_csv(path), runs=3)
    print(f"200 × 20,000 CSV, quoting {quote_style}:", end=" ")
    print(f"{own:.2f} s to the fit, pl.read_csv {peer:.2f} s, ratio {own / peer:.2f} (target 2)")
    return own <= 2 * peer


def genes(folder):
    """The memory that reading adds to the interpreter's, which is read from a tiny file of the same kind."""
    peaks = []
    for count in (10, 50_000):
        values = np.random.default_rng(0).normal(7, 2, (count, 400)).round(4)
        table = pl.DataFrame(values).insert_column(0, pl.Series("gene", [f"G{at}" for at in range(count)]))
        table.write_csv(path := folder / "genes.tsv", separator="\t")
        done = subprocess.run([sys.executable, "-c", MEASURED_READING, path], capture_output=True, check=True)
        peaks.append(int(done.stdout) / 1024)
    size = path.stat().st_size / 2**20
    print(
        f"50,000 markers in rows ({size:.0f} MB): peak {peaks[1]:.0f} MB, of which {peaks[0]:.0f} MB is Python's,",
        end=" ",
    )
    print(f"{peaks[1] / size:.1f} times the file (target 5)")
    return peaks[1] <= 5 * size


def main():
    fit = sm.YoudenClassifier(lam=0.05).fit(markers(2000), "y")
    with tempfile.TemporaryDirectory() as folder:
        met = [
            scoring(fit),
            memory(fit, Path(folder)),
            genes(Path(folder)),
            *(reading(Path(folder), style) for style in ("never", "non_numeric")),
        ]
    sys.exit(int(not all(met)))


if __name__ == "__main__":
    main()
