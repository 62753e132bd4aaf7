"""Fitting and scoring any scikit-learn estimator or pipeline, sparsemark's own among them."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from sparsemark._sample import Arguments
from sparsemark._types import Floats, Label, Table
from sparsemark.estimators.base import Estimator


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_on(estimator: Any, arguments: Arguments) -> Any:
    """Fits, passing on the weights and offsets, and the groups if the estimator has folds to keep them in."""
    prefix, last = last_step(estimator)
    extras: dict[str, Any] = dict(zip(["sample_weight"], arguments.weights.values(), strict=False))
    if has_fit_parameter(last, "groups") or hasattr(getattr(last, "cv", None), "split"):
        extras |= dict(zip(["groups"], arguments.groups.values(), strict=False))
    if arguments.offsets:
        extras["offset"] = pl.DataFrame(arguments.offsets)
    y: Any = next(iter(arguments.y.values())) if len(arguments.y) == 1 else np.column_stack(list(arguments.y.values()))
    if (
        estimator is last
        and isinstance(last, Estimator)
        and all(values.dtype != object for values in arguments.y.values())
    ):
        y = pl.DataFrame(arguments.y)
    estimator.fit(arguments.markers, y, **{prefix + name: value for name, value in extras.items()})
    return estimator


def case_scores(fitted: Any, X: Table, positive: Label) -> Floats:
    """A binary classifier's score, higher for a case. sparsemark's own give their model's score."""
    if isinstance(fitted, Estimator):
        return fitted._predictions(X).scores[0]
    scores = fitted.decision_function(X) if hasattr(fitted, "decision_function") else fitted.predict_proba(X)[:, 1]
    return np.ascontiguousarray(scores if fitted.classes_[1] == positive else -scores, dtype=float)
