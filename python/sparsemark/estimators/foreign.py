"""Fitting and scoring any scikit-learn estimator or pipeline, sparsemark's own among them."""

from typing import Any

import numpy as np
import polars as pl

from sparsemark._inputs._frames import to_series
from sparsemark._inputs._sample import Arguments
from sparsemark._types import Floats, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.routing import fit_with


def is_own(estimator: Any) -> bool:
    """A subclass may have a `fit` of its own."""
    return isinstance(estimator, Estimator) and type(estimator).__module__.startswith("sparsemark.")


def shares_matrix(estimator: Any) -> bool:
    """Whether its fits to all rows and to some can use one converted table."""
    return is_own(estimator) and not estimator._rereads_table


def fit_on(estimator: Any, arguments: Arguments, seed: int = 0) -> Any:
    """Fits in place, with the weights, offsets and strata, and with groups whole in the folds of every part."""
    extras: dict[str, Any] = dict(zip(["sample_weight"], arguments.weights.values(), strict=False))
    if arguments.offsets:
        extras["offset"] = pl.DataFrame(arguments.offsets)
    if arguments.strata:
        extras["strata"] = pl.DataFrame({name: to_series(values) for name, values in arguments.strata.items()})
    y: Any = next(iter(arguments.y.values())) if len(arguments.y) == 1 else np.column_stack(list(arguments.y.values()))
    if isinstance(estimator, Estimator):
        y = pl.DataFrame({name: to_series(values) for name, values in arguments.y.items()})
    X = arguments if shares_matrix(estimator) else arguments.markers
    fit_with(estimator, X, y, extras, next(iter(arguments.groups.values()), None), seed)
    return estimator


def case_scores(fitted: Any, X: Table, positive: Label) -> Floats:
    """A binary classifier's score, higher for a case. sparsemark's own give their model's score."""
    if isinstance(fitted, Estimator):
        return fitted.model_._sign * fitted._predictions(X).scores[0]
    scores = fitted.decision_function(X) if hasattr(fitted, "decision_function") else fitted.predict_proba(X)[:, 1]
    return np.ascontiguousarray(scores if fitted.classes_[1] == positive else -scores, dtype=float)
