"""Every method through each interface, every penalty and kernel, and the other functions, on tables that nothing
was tuned on. `python width.py DATA`, after `cargo bench` for the crate's column. CPU milliseconds on one thread.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
import sparsemark as sm
from harness import milliseconds, print_table, seconds
from method_cases import arrays

SHAPES = [(150, 20), (120, 5000), (400, 400), (20_000, 30)]
METHODS = {
    "youden": sm.YoudenClassifier,
    "logistic": sm.GLMClassifier,
    "svm": sm.SVMClassifier,
    "auc": sm.AUCClassifier,
    "pliable": partial(sm.PliableClassifier, modifiers="x0"),
    "cosso": sm.CossoClassifier,
    "trimmed": sm.TrimmedClassifier,
}
PENALTIES = ["elastic_net", "ridge", "scad", "mcp"]
KERNELS = ["uniform", "triangular", "epanechnikov", "biweight", "triweight", "tricube", "parzen", "cosine", "optcosine"]


def sample(rows, columns):
    """The table of `fits.rs`: columns that correlate at 0.8."""

    def noise(seeds):
        return np.fmod(np.sin(seeds * 12.9898) * 43758.5453, 1)

    i = np.arange(rows)
    x = np.asfortranarray(noise(1 + columns * i[:, None] + np.arange(columns)) + 2 * noise(7_000_000 + i)[:, None])
    return x, (x[:, 1:4] @ [2, -1, -0.5] + 2 * noise(9_000_000 + i) > 0).astype(int)


def frame(x, y):
    return pl.DataFrame(x, schema=[f"x{j}" for j in range(x.shape[1])], orient="row").with_columns(y=y)


def command(*words):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = spent()
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return spent() - start


def crate(method, rows, columns):
    file = Path(__file__).parents[1] / f"target/criterion/{rows}x{columns}/{method}/new/estimates.json"
    return milliseconds(json.loads(file.read_text())["median"]["point_estimate"] / 1e9) if file.exists() else ""


def through_each(method, model, x, y, folder):
    table, saved, file = frame(x, y), folder / "model.json", folder / "table.parquet"
    table.write_parquet(file)
    yield seconds(lambda: model.fit(x, y))
    yield seconds(lambda: model.fit(table, "y"))
    own = ["--modifiers", "x0"] if method == "pliable" else []
    yield command(
        "-m", "sparsemark.cli", "fit", file, "--outcome=y", f"--method={method}", "--jobs=1", "--no-validate", *own
    )
    yield seconds(lambda: (model.coefficients_, model.path_, model.cv_results_))
    yield seconds(lambda: model.predict(table))
    yield seconds(lambda: table.select(model.model_.expr()))
    yield seconds(lambda: (model.model_.save(saved), sm.load(saved)))
    yield command("-m", "sparsemark.cli", "predict", saved, file)


def interfaces():
    with tempfile.TemporaryDirectory() as folder:
        for rows, columns in SHAPES:
            for method, kind in METHODS.items():
                times = through_each(method, kind(n_jobs=1), *sample(rows, columns), Path(folder))
                yield method, f"{rows:,} × {columns:,}", crate(method, rows, columns), *map(milliseconds, times)


def settings(tables):
    youden = [{}, {"max_markers": 5}, {"weight": 0.7}, {"covariates": [0, 1]}, {"penalty": "half"}]
    penalties = [{"penalty": penalty} for penalty in PENALTIES]
    models = [sm.YoudenClassifier(**each) for each in [*youden, *penalties, *({"kernel": k} for k in KERNELS)]]
    models += [
        kind(**each) for kind in (sm.GLMClassifier, sm.GLMRegressor, sm.SVMClassifier) for each in [{}, *penalties]
    ]
    models += [sm.AUCClassifier(penalty="elastic_net"), sm.AdjustedCutoff(1, covariates=[2, 3, 4]), sm.CoxRegressor()]
    for model in models:
        name, times = f"`{model!r}`", []
        for x, y in tables:
            outcome = np.c_[np.argsort(np.argsort(x[:, 1] - x[:, 2] + y)), y] if "Cox" in name else y
            times.append(seconds(partial(model.set_params(n_jobs=1).fit, x, outcome)))
        yield name, *map(milliseconds, times)


def functions(x, y):
    score, other, m = x[:, 1].copy(), x[:, 2].copy(), sm.metrics
    table = pl.DataFrame({"y": y, "score": score, "site": np.arange(len(y)) % 5})
    return {
        "metrics.auc": lambda: m.auc(y, score),
        "metrics.best_cutoff": lambda: m.best_cutoff(y, score),
        "metrics.evaluate": lambda: m.evaluate(y, score, 0),
        "metrics.roc_curve": lambda: m.roc_curve(y, score),
        "metrics.compare_auc": lambda: m.compare_auc(y, score, other),
        "metrics.adjusted_auc": lambda: m.adjusted_auc(y, score, other),
        "metrics.concordance": lambda: m.concordance(np.abs(other), y, score),
        "expr.auc, five groups": lambda: table.group_by("site").agg(sm.expr.auc("y", "score")),
        "smoothed_youden": lambda: sm.smoothed_youden(x, y, np.ones(x.shape[1]), 0),
        "huber_correlation": lambda: sm.huber_correlation(x, score, n_jobs=1),
        "penalties.SCAD.prox, every cell": lambda: sm.penalties.SCAD(0.5).prox(x),
        "validate, 25 Youden fits": lambda: sm.validate(sm.YoudenClassifier(), x, y, n_jobs=1),
    }


def main(data):
    heads = ["Crate", "Array", "Frame", "Command", "Tables", "Predict", "Expression", "Save, load", "Command: predict"]
    print_table(["Fit", "Table", *heads], interfaces())
    tables, names = [sample(*shape) for shape in SHAPES], [f"{rows:,} × {columns:,}" for rows, columns in SHAPES]
    print_table(["Tuned fit", *names, "lymphoma"], settings([*tables, arrays("lymphoma", data)]))
    calls = [functions(*table) for table in tables]
    print_table(["Function", *names], ([f"`{k}`", *(milliseconds(seconds(c[k])) for c in calls)] for k in calls[0]))
    imports = [
        "pass",
        "import polars",
        "import sklearn.base",
        "from sparsemark import load",
        "from sparsemark import YoudenClassifier",
    ]
    print_table(["Start-up", "ms"], ((f"`{line}`", milliseconds(command("-c", line))) for line in imports))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
