"""How well the covariate cut-offs, COSSO and the trimmed fits do on new rows of their workloads."""

import sys
import warnings

import numpy as np
import polars.selectors as cs
import sparsemark as sm
import workloads
from method_cases import arrays, cosso, trimmed


def covariates():
    z = cs.starts_with("z")
    models = {
        "joint": sm.YoudenClassifier(covariates=z),
        "two steps": sm.AdjustedCutoff(sm.YoudenClassifier(), covariates=z),
    }
    for label, model in models.items():
        found = []
        for seed in range(1, 16):
            table = workloads.panel_with_covariates(np.random.RandomState(seed), 2200, 40, 12)
            called, y = model.fit(table[:200], "y").predict(table[200:]), table["y"].to_numpy()[200:]
            found.append(called[y == 1].mean() - called[y == 0].mean())
        print(f"panel-covariates, {label}: held-out J {np.mean(found):.3f}")


def additive():
    for family in ("gaussian", "binomial", "cox", "heavy"):
        found, name = [], f"additive-{family}-small"
        for seed in range(21, 121):
            fit, new = cosso(family).fit(*arrays(name, None, seed)), arrays(name, None, seed + 100)[0]
            error = fit.model_.predict(new)["score"].to_numpy() - (
                new[:, 0] + np.sin(2 * np.pi * new[:, 1]) + 5 * (new[:, 3] - 0.4) ** 2 - 1.2
            )
            true = len({"x0", "x1", "x3"} & set(fit.selected_))
            found.append([error.var() if family == "cox" else np.mean(error**2), true, len(fit.selected_) - true])
        print(
            name,
            "error in η, true and false components:",
            np.mean(found, axis=0).round(3),
        )


def _error(family, predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) if family == "gaussian" else np.mean(predicted != truth)


def robust():
    for family in ("gaussian", "binomial", "multinomial"):
        found, name = [], f"robust-{family}"
        for seed in range(1, 11):
            (x, y), (new, truth) = arrays(name, None, seed), arrays(name, None, seed + 100)
            fit, clean = trimmed(family).fit(x, y), trimmed(family).fit(x[10:], y[10:])
            lasso = (sm.GLMRegressor if family == "gaussian" else sm.GLMClassifier)().fit(x[10:], y[10:])
            errors = [_error(family, each.predict(new[10:]), truth[10:]) for each in (fit, lasso)]
            found.append([fit.outliers_[:10].sum(), fit.outliers_[10:].sum(), *errors, clean.outliers_.mean()])
        print(
            name,
            "caught, clean flagged, error, error of a lasso given the clean rows, share flagged without planted rows:",
            np.mean(found, axis=0).round(3),
            "seed 1:",
            round(found[0][2], 3),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for suite in sys.argv[1:] or ["covariates", "additive", "robust"]:
        globals()[suite]()
