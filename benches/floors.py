"""Whether floors and risks hold on new rows.

python benches/floors.py DATA
"""

import sys
import warnings
from pathlib import Path

import accuracy
import numpy as np
import polars as pl
import sparsemark as sm

FLOOR = 0.9
CONFIDENCE = 0.95
STUDIES = 500
CALIBRATED = ("pima", "pivus_sex", "alzheimer_csf", "ilpd")
CLASSIFIERS = {
    "youden": lambda **floors: sm.YoudenClassifier(max_markers=5, **floors),
    "logistic": lambda **floors: sm.GLMClassifier(max_markers=5, transform="auto", **floors),
}


def rates(fit, x, y):
    called = fit.predict(x)
    return {"sensitivity": called[y == 1].mean(), "specificity": 1 - called[y == 0].mean()}


def on_real_tables(data):
    for method, make in CLASSIFIERS.items():
        for measure in ("specificity", "sensitivity"):
            estimator, found = make(**{f"min_{measure}": FLOOR}), []
            for name in accuracy.real_sources(data):
                parts = accuracy.splits(name, data)
                found.append(pl.DataFrame([rates(estimator.fit(x, y), *new) for x, y, *new in parts]).mean())
            table = pl.concat(found)
            means = ", ".join(f"{name} {values.mean():.3f}" for name, values in table.to_dict().items())
            spread = f"{table[measure].min():.3f} to {table[measure].max():.3f}"
            print(f"{method}, {measure} {FLOOR} asked on {len(found)} tables: {means}; the floored one is {spread}")


def in_simulation():
    coef = np.r_[1.2, -1.0, 0.8, np.zeros(47)]
    fresh = sm.simulate.glm(50_000, coef, family="binomial", seed=10**6).table
    tables = [sm.simulate.glm(200, coef, family="binomial", seed=seed).table for seed in range(STUDIES)]
    for method, make in CLASSIFIERS.items():
        for measure in ("specificity", "sensitivity"):
            estimator = make(confidence=CONFIDENCE, **{f"min_{measure}": FLOOR})
            true = np.array([rates(estimator.fit(each, "y"), fresh, fresh["y"].to_numpy())[measure] for each in tables])
            print(f"{method}, {measure} {FLOOR} with confidence: held in {np.mean(true >= FLOOR):.1%} of {STUDIES}")


def screening(data):
    table = pl.read_parquet(data / "cancerseek.parquet").select(pl.nth(range(41)))
    check = sm.validate(sm.YoudenClassifier(max_markers=9, min_specificity=0.99, missing="impute"), table, "class")
    print("cancerseek:", *check.summary.filter(pl.col("measure").is_in(["sensitivity", "specificity"])).rows())


def risks(data):
    for name in CALIBRATED:
        x, y = accuracy.real_table(name, data)
        summary = sm.validate(sm.YoudenClassifier(max_markers=5, missing="impute"), x, y).summary
        print(f"{name}: calibration slope {summary.filter(measure='calibration_slope')['estimate'].item():.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sm.DataNotice)
    folder = Path(sys.argv[1])
    screening(folder)
    risks(folder)
    on_real_tables(folder)
    in_simulation()
