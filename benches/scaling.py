"""Memory and growth of tuned linear fits, and what each interface adds to a fit. It needs Linux."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import sparsemark as sm
from harness import seconds


def sample(rows, columns):
    """Strongly correlated columns, made in place so that the matrix is the only large allocation."""
    rng = np.random.default_rng(7)
    x = rng.standard_normal((columns, rows)).T
    x += rng.standard_normal((rows, 1))
    return x, (x[:, :5] @ [1, -1, 1, -1, 0.5] + rng.logistic(size=rows) > 0).astype(int)


def megabytes(field):
    return (
        int(
            next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field)).split()[
                1
            ]
        )
        / 1024
    )


def measure(kind, rows, columns, folds):
    model, (x, y) = getattr(sm, kind)(cv=folds), sample(rows, columns)
    before, start = megabytes("VmRSS"), time.process_time()
    model.fit(x, y)
    cells = kind, f"{rows:,} × {columns:,}", folds, f"{time.process_time() - start:.2f}"
    print(
        "|", " | ".join(map(str, cells)), f"| {megabytes('VmHWM') - before:.0f} | {2.5 * x.nbytes / 2**20 + 100:.0f} |"
    )


def growth():
    print("| Fit | Table | Folds | CPU s | MB beyond the input | Bound, MB |", "| --- " * 6 + "|", sep="\n", flush=True)
    for kind in ("YoudenClassifier", "GLMClassifier"):
        for shape in (
            (200, 10_000, 5),
            (200, 100_000, 5),
            (200, 100_000, 20),
            (20_000, 50, 5),
            (200_000, 50, 5),
            (200_000, 50, 20),
        ):
            subprocess.run([sys.executable, __file__, kind, *map(str, shape)], check=True)


def interfaces():
    print(
        "\n| Fit, ms | Table | Array | Frame | Its tables | Predict | Expression | Save and load | Command |",
        "| --- " * 9 + "|",
        sep="\n",
    )
    methods = {
        "youden": sm.YoudenClassifier,
        "logistic": sm.GLMClassifier,
        "svm": sm.SVMClassifier,
        "auc": sm.AUCClassifier,
    }
    others = {
        "cosso": sm.CossoClassifier,
        "trimmed": sm.TrimmedClassifier,
        "pliable": lambda: sm.PliableClassifier(modifiers="x0"),
    }
    for shape, chosen in (
        ((150, 20), methods | others),
        ((120, 8000), methods),
        ((600, 600), methods),
        ((30_000, 40), methods),
    ):
        for method, kind in chosen.items():
            times = through_each(method, kind().set_params(n_jobs=1), *sample(*shape))
            print(
                f"| {method} | {shape[0]:,} × {shape[1]:,} |",
                " | ".join(f"{1e3 * each:,.1f}" for each in times),
                "|",
                flush=True,
            )


def through_each(method, model, x, y):
    table = pl.DataFrame(x, schema=[f"x{j}" for j in range(x.shape[1])]).with_columns(y=y)
    with tempfile.TemporaryDirectory() as name:
        saved, file = Path(name) / "model.json", Path(name) / "table.parquet"
        table.write_parquet(file)
        command = [Path(sys.executable).with_name("sparsemark"), "fit", file, "--outcome", "y", "--method", method]
        command += ["--jobs", "1", "--no-validate", *(["--modifiers", "x0"] if method == "pliable" else [])]
        calls = (
            lambda: model.fit(x, y),
            lambda: model.fit(table, "y"),
            lambda: (model.coefficients_, model.path_, model.cv_results_),
            lambda: model.predict(table),
            lambda: table.select(model.model_.expr()),
            lambda: (model.model_.save(saved), sm.load(saved)),
        )
        times, start = [seconds(call) for call in calls], time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return [*times, time.perf_counter() - start]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        measure(sys.argv[1], *map(int, sys.argv[2:]))
    else:
        growth()
        interfaces()
