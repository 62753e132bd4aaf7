"""Small seeded tables with the columns that real ones have, and every estimator that can be fitted to them."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
import sparsemark as sm

GRADES = ["low", "mid", "high"]


def awkward(rows=160, seed=0):
    """Skewed, capped, zero-inflated, 0/1, Boolean, integer, text and Enum markers, and every kind of outcome."""
    rng = np.random.default_rng(seed)
    level = rng.normal(size=(rows, 6))
    site, grade = rng.choice(4, rows, p=[0.15, 0.2, 0.4, 0.25]), rng.choice(3, rows)
    mutation, smoker = rng.random(rows) < 0.2, rng.random(rows) < 0.4
    signal = level[:, :5] @ [1.0, -0.8, 0.8, 0.8, 0.5] + np.array([2.0, -1.5, 0, 0.5])[site] + 0.7 * grade
    signal += 1.2 * mutation + smoker - 1.6
    event, censoring = rng.exponential(np.exp(-0.6 * signal)), rng.exponential(3, rows)
    normal = level[:, 1].copy()
    normal[7] = -400
    return pl.DataFrame(
        {
            "skewed": np.exp(level[:, 0]),
            "normal": normal,
            "capped": np.minimum(40, 41 - 3 * level[:, 2]),
            "zeros": np.where(level[:, 3] > 0, np.exp(2 * level[:, 3]), 0),
            "count": rng.poisson(np.exp(1 + 0.7 * level[:, 4])),
            "mutation": mutation.astype(np.int8),
            "smoker": smoker,
            "site": np.array(["oslo", "lima", "pune", "kobe"])[site],
            "grade": pl.Series(np.array(GRADES)[grade], dtype=pl.Enum(GRADES)),
            "age": 60 + 10 * level[:, 5],
            "case": (signal + rng.logistic(size=rows) > 0).astype(int),
            "kind": np.digitize(signal + rng.logistic(size=rows), [-1, 1]),
            "amount": signal + rng.normal(size=rows),
            "time": np.minimum(event, censoring),
            "status": (event <= censoring).astype(int),
        }
    )


OUTCOMES = ["case", "kind", "amount", "time", "status"]


@dataclass(eq=False)
class Recipe:
    kind: type
    outcome: str | tuple
    keywords: dict

    def make(self, **keywords):
        return self.kind(**self.keywords | {"n_jobs": 1} | keywords)

    def fit(self, table, **keywords):
        others = [name for name in OUTCOMES if name not in np.atleast_1d(self.outcome)]
        return self.make(**keywords).fit(table.drop(others), self.outcome)

    def takes(self, keyword):
        return keyword in self.make().get_params()


SURVIVAL = ("time", "status")
RECIPES = {
    "youden": Recipe(sm.YoudenClassifier, "case", {}),
    "youden-capped": Recipe(sm.YoudenClassifier, "case", {"max_markers": 4}),
    "youden-covariates": Recipe(sm.YoudenClassifier, "case", {"covariates": ["age", "site"], "lam": 0.2, "tau": 0.02}),
    "cutoff": Recipe(sm.AdjustedCutoff, "case", {"estimator": "skewed", "covariates": ["age", "site"], "tau": 0.0}),
    "cutoff-lower": Recipe(
        sm.AdjustedCutoff, "case", {"estimator": "capped", "direction": "lower", "covariates": "grade", "tau": 0.0}
    ),
    "logistic": Recipe(sm.GLMClassifier, "case", {"cv": 3, "cutoff": "youden"}),
    "logistic-capped": Recipe(sm.GLMClassifier, "case", {"lam": 0.01, "max_markers": 4}),
    "multinomial": Recipe(sm.GLMClassifier, "kind", {"cv": 3}),
    "elastic-net": Recipe(sm.GLMRegressor, "amount", {"cv": 3, "penalty": "elastic_net"}),
    "ridge": Recipe(sm.GLMRegressor, "amount", {"cv": 3, "penalty": "ridge"}),
    "cox": Recipe(sm.CoxRegressor, SURVIVAL, {"cv": 3}),
    "svm": Recipe(sm.SVMClassifier, "case", {"lam": 0.02}),
    "auc": Recipe(sm.AUCClassifier, "case", {"lam": 0.01}),
    "pliable": Recipe(sm.PliableClassifier, "case", {"modifiers": ["age", "site"], "lam": 0.02}),
    "pliable-numbers": Recipe(sm.PliableRegressor, "amount", {"modifiers": ["smoker"], "cv": 3}),
    "cosso": Recipe(sm.CossoRegressor, "amount", {"cv": 3}),
    "trimmed": Recipe(sm.TrimmedRegressor, "amount", {"n_starts": 30, "l1_ratio": 0.5, "cv": 3}),
}


def by_hand(model, table):
    """A linear model's `score` and `cutoff` on complete rows, from its printed text alone."""
    names = {name: table[name].to_numpy() for name in model.columns}
    functions = {"log": np.log, "max": np.maximum, "min": np.minimum}
    found = {}
    for name, formula in re.findall(r"^(score|cutoff) =(.*(?:\n +[+-].*)*)", str(model), re.MULTILINE):
        arithmetic = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", " ".join(formula.split()))
        found[name] = eval(arithmetic, functions, names)
    constant = re.search(r"when score [<>]= (\S+),", str(model))
    return found if "cutoff" in found or not constant else found | {"cutoff": float(constant[1])}
