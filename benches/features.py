"""The clinical features through each interface, on small, wide, long, skewed and zero-inflated tables.

`python features.py DATA`, after `cargo bench` for the crate's column. CPU milliseconds on one thread.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

# It holds Polars to one thread, so it comes first.
import width

# isort: split
import accuracy
import numpy as np
import polars as pl
import sparsemark as sm
from harness import milliseconds, print_table, seconds

SHAPES = [(150, 20), (120, 5000), (20_000, 30)]
PANEL = partial(sm.YoudenClassifier, max_markers=5, n_jobs=1)
#: Each with its options in the command.
FITS = {
    "panel": (PANEL(), "--max-markers=5"),
    "floor": (PANEL(min_specificity=0.9), "--max-markers=5 --min-specificity=0.9"),
    "zones": (
        PANEL(min_specificity=0.8, min_sensitivity=0.8, confidence=0.9),
        "--max-markers=5 --min-specificity=0.8 --min-sensitivity=0.8 --confidence=0.9",
    ),
    "signs": (PANEL(signs={"x1": 1}), "--max-markers=5 --signs=x1=1"),
    "assays": (PANEL(assays={"a": ["x1", "x2"]}), "--max-markers=5 --assays=a=x1,x2"),
    "balance": (PANEL(covariates="x0", balance=True), "--max-markers=5 --covariates=x0 --balance"),
    "horizon": (PANEL(horizon=1), "--max-markers=5 --horizon=1"),
    "capped logistic": (sm.GLMClassifier(max_markers=5, n_jobs=1), "--method=logistic --max-markers=5"),
    "relaxed": (sm.GLMClassifier(relax=True, n_jobs=1), "--method=logistic --relax"),
    "strata": (sm.CoxRegressor(n_jobs=1), "--method=cox --strata=strata"),
}


def tables(data):
    found = {f"{rows:,} × {columns:,}": width.sample(rows, columns) for rows, columns in SHAPES}
    skewed = pl.read_parquet(data / "cancerseek.parquet")
    markers = skewed[:, : skewed.columns.index("omega") + 1].drop("class", strict=False).fill_null(strategy="mean")
    found["cancerseek"] = markers.to_numpy(), (skewed["class"] == skewed["class"].min()).to_numpy().astype(int)
    found["t2d_metagenome"] = accuracy.real_table("t2d_metagenome", data)
    return found


def through_each(name, x, y, folder):
    model, options = FITS[name]
    rng = np.random.default_rng(0)
    roles = {"y": y}
    if name in ("horizon", "strata"):
        roles = {"time": rng.exponential(2.0 - 1.5 * y), "status": (rng.random(len(y)) < 0.8).astype(int)}
    outcome = list(roles)
    sites = {"strata": rng.integers(4, size=len(y))} if name == "strata" else {}
    table = width.frame(x, y).drop("y").with_columns(**roles, **sites)
    table.write_parquet(file := folder / "table.parquet")
    yield seconds(lambda: model.fit(x, np.column_stack(list(roles.values())).squeeze(), **sites))
    yield seconds(lambda: model.fit(table, outcome, **{role: role for role in sites}))
    words = [file, f"--outcome={','.join(outcome)}", "--jobs=1", "--no-validate", *options.split()]
    yield width.command("-m", "sparsemark.cli", "fit", *words)
    yield seconds(lambda: model.model_.predict(table))
    yield seconds(lambda: table.select(model.model_.expr()))


def fits(named, folder):
    for name in FITS:
        for label, (x, y) in named.items():
            times = map(milliseconds, through_each(name, x, y, folder))
            yield name, label, width.crate(name, *x.shape), *times


def studies(x, y, folder):
    table = width.frame(x, y)
    fit = PANEL().fit(table, "y")
    validate = partial(sm.validate, fit, table, "y", n_jobs=1)
    check, risk, m = validate(), fit.predict_risk(table), sm.metrics
    sites = np.arange(len(y)) % 4
    with_text = table.with_columns(site=pl.Series(sites).cast(pl.String) + "a")
    return {
        "validate, an array": lambda: sm.validate(PANEL(), x, y, n_jobs=1).summary,
        "validate, a frame": lambda: validate().summary,
        "validate, with text": lambda: sm.validate(PANEL(), with_text, "y", n_jobs=1).summary,
        "by, prevalence": lambda: validate(by=sites, prevalence=0.01).by_subgroup,
        "baseline": lambda: validate(baseline="x0").added_value,
        "19 permutations": lambda: validate(permutations=19),
        "evaluate": lambda: sm.evaluate(fit.model_, table, "y", by=sites).by_subgroup,
        "stability": lambda: sm.stability(fit, table, "y", n_jobs=1),
        "substitutes": lambda: sm.substitutes(fit, table, "y", n_jobs=1),
        "report": lambda: sm.report(check, folder / "report.html"),
        "partial_auc": lambda: m.partial_auc(y, risk, min_specificity=0.9),
        "calibration": lambda: m.calibration(y, risk),
        "net_benefit": lambda: m.net_benefit(y, risk),
        "time_auc": lambda: m.time_auc(1.0 + sites, y, risk, 2),
    }


def main(data, folder):
    named = tables(data)
    heads = ["Feature", "Table", "Crate", "Array", "Frame", "Command", "Predict", "Expression"]
    print_table(heads, fits(named, folder))
    calls = [studies(x, y, folder) for x, y in named.values()]
    print_table(["Study", *named], ([k, *(milliseconds(seconds(c[k])) for c in calls)] for k in calls[0]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
