"""Which columns a fitted estimator uses, through any wrappers."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import ensemble, multiclass, multioutput
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE, SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from sparsemark.estimators.base import Estimator
from sparsemark.estimators.nesting import earlier_steps, last_step, wrapped_by

#: Each of their `estimators_` sees all of their columns.
_COMMITTEES = (
    ensemble.AdaBoostClassifier,
    ensemble.AdaBoostRegressor,
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    multioutput.MultiOutputRegressor,
)


@dataclass
class Selection:
    """The columns of one fit, under the names that they had before any pipeline."""

    #: None if the estimator does not say.
    markers: list[str] | None = None
    covariates: list[str] = field(default_factory=list)
    #: Each term's name, its role and its coefficient.
    coefficients: list[tuple[str, str, float]] = field(default_factory=list)
    lam: float | None = None

    @property
    def size(self) -> int | None:
        return None if self.markers is None else len(self.markers)


def selection_of(fitted: Any, names: list[str]) -> Selection:
    """`names` are those of the columns that `fitted` was given."""
    if isinstance(fitted, Estimator):
        return _of_own(fitted, names)
    if isinstance(fitted, FrozenEstimator):
        return selection_of(fitted.estimator, names)
    if isinstance(fitted, Pipeline):
        return _of_pipeline(fitted, names)
    if isinstance(fitted, RFE):
        return _after_narrowing(fitted.estimator_, _among(names, fitted.get_support()), names)
    members = _members(fitted, names)
    if members is None:
        return _of_foreign(fitted, names)
    return _union([selection_of(*member) for member in members])


def _among(names: list[str], is_used: Any) -> list[str]:
    return [names[j] for j in np.flatnonzero(is_used)]


def _members(fitted: Any, names: list[str]) -> list[tuple[Any, list[str]]] | None:
    """The fits that a known wrapper predicts with, each with the columns that it sees."""
    if isinstance(fitted, ensemble.BaggingClassifier | ensemble.BaggingRegressor):
        pairs = zip(fitted.estimators_, fitted.estimators_features_, strict=True)
        return [(member, [names[j] for j in columns]) for member, columns in pairs]
    if hasattr(fitted, "best_estimator_"):
        members = [fitted.best_estimator_]
    elif isinstance(fitted, CalibratedClassifierCV):
        members = [each.estimator for each in fitted.calibrated_classifiers_]
    elif isinstance(fitted, FixedThresholdClassifier | TunedThresholdClassifierCV):
        members = [fitted.estimator_]
    elif isinstance(fitted, TransformedTargetRegressor):
        members = [fitted.regressor_]
    elif isinstance(fitted, _COMMITTEES) and not getattr(fitted, "passthrough", False):
        members = fitted.estimators_
    else:
        return None
    return [(member, names) for member in members]


def _union(parts: list[Selection]) -> Selection:
    """Several fits use what any of them does, and have no one set of coefficients."""
    if len(parts) == 1:
        return parts[0]
    covariates = list(dict.fromkeys(name for part in parts for name in part.covariates))
    if any(part.markers is None for part in parts):
        return Selection(None, covariates)
    return Selection(list(dict.fromkeys(name for part in parts for name in part.markers or ())), covariates)


def _of_pipeline(pipeline: Pipeline, given: list[str]) -> Selection:
    steps, last = earlier_steps(pipeline), last_step(pipeline)[1]
    readers = [*(step for _, step in steps), last][1:]
    names = given
    for (label, step), reader in zip(steps, readers, strict=True):
        if isinstance(step, SelectorMixin):
            names = _among(names, step.get_support())
        elif hasattr(step, "get_feature_names_out"):
            names = list(step.get_feature_names_out(getattr(step, "feature_names_in_", names)))
        elif hasattr(reader, "feature_names_in_"):
            names = list(reader.feature_names_in_)
        elif hasattr(reader, "n_features_in_"):
            names = [f"{label}{j}" for j in range(reader.n_features_in_)]
        else:
            return Selection()
    return _after_narrowing(last, names, given)


def _after_narrowing(fitted: Any, kept: list[str], given: list[str]) -> Selection:
    """One of scikit-learn's that names no columns, such as nearest neighbours, reads all that a selector left it."""
    selection = selection_of(fitted, kept)
    is_plain = type(fitted).__module__.startswith("sklearn.") and not wrapped_by(fitted)
    if selection.markers is None and is_plain and set(kept) < set(given):
        return replace(selection, markers=kept)
    return selection


def _of_foreign(fitted: Any, names: list[str]) -> Selection:
    coef = np.atleast_2d(getattr(fitted, "coef_", []))
    if coef.shape[1] == len(names):
        terms = [(names[j], "marker", float(coef[k, j])) for k, j in zip(*np.nonzero(coef), strict=True)]
        return Selection(_among(names, coef.any(axis=0)), coefficients=terms)
    importances = getattr(fitted, "feature_importances_", [])
    if np.shape(importances) == (len(names),):
        return Selection(_among(names, importances))
    return Selection()


def _in_table(name: str, names: list[str]) -> str:
    """What the table calls a column that a fit to an array knows as x0, x1, …"""
    return names[int(name[1:])] if re.fullmatch("x[0-9]+", name) else name


def _of_own(fitted: Any, names: list[str]) -> Selection:
    is_unnamed = not hasattr(fitted, "feature_names_in_")

    def named(columns: list[str]) -> list[str]:
        return [_in_table(name, names) for name in columns] if is_unnamed else columns

    def terms(table: Any, role: str) -> list[tuple[str, str, float]]:
        if table is None or "coefficient" not in table:
            return []
        outputs = [f" ({output})" for output in table["output"]] if "output" in table else [""] * table.height
        rows = zip(named(table["term"].to_list()), outputs, table["coefficient"].to_list(), strict=True)
        return [(term + output, role, value) for term, output, value in rows]

    inner = getattr(fitted, "estimator_", None)
    if inner is not None and not isinstance(inner, Estimator):
        score = selection_of(inner, named(fitted._fitted.inner.columns))
    elif inner is None and hasattr(fitted, "estimator"):
        # One marker is its own score, with no coefficient.
        score = Selection(named(fitted.selected_))
    else:
        score = Selection(named(fitted.selected_), coefficients=terms(getattr(fitted, "coefficients_", None), "marker"))
    has_covariates = getattr(fitted, "covariates", None) is not None
    cutoff_terms = terms(fitted.cutoff_coefficients_, "covariate") if has_covariates else []
    covariates = named(getattr(fitted, "selected_covariates_", []))
    return Selection(score.markers, covariates, score.coefficients + cutoff_terms, fitted.lam_)
