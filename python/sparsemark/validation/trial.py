"""One estimator, fitted and judged on one split."""

import time
import warnings
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sparsemark import _frames, _text
from sparsemark._frames import Matrix
from sparsemark._notices import DataNotice
from sparsemark._sample import Arguments, Sample
from sparsemark._types import Codes, Flags, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.foreign import fit_on, last_step
from sparsemark.validation.splits import Split, deal
from sparsemark.validation.tasks import Binary, Columns, Measures, Task


@dataclass
class Study:
    """All that a worker needs, so that a job is two small numbers."""

    estimators: list[Any]
    arguments: Arguments
    task: Task
    splits: list[Split]
    #: The positions of the study's rows among the user's.
    kept: Codes
    seed: int


@dataclass
class Trial:
    """What one fit gave. Measures are by stage, and then for the training and the held-out rows."""

    error: str | None = None
    seconds: float = 0.0
    lam: float | None = None
    #: The held-out rows that the model could score, and what it said of them.
    rows: Codes = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    found: Columns = field(default_factory=dict)
    calls_before: Flags | None = None
    measures: dict[str, tuple[Measures, Measures]] = field(default_factory=dict)
    curves: tuple[list[float], list[float]] | None = None
    markers: list[str] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    #: Each term's name, its role and its coefficient.
    coefficients: list[tuple[str, str, float]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fit(study: Study, estimator: Any, rows: Codes | None = None) -> Any:
    """A fresh copy of the estimator, fitted to these rows, or to all."""
    arguments = study.arguments if rows is None else study.arguments.take(rows)
    rows = np.arange(len(study.kept)) if rows is None else rows
    estimator = clone(estimator)
    last = last_step(estimator)[1]
    cv = getattr(last, "cv", "absent")
    if isinstance(last, Estimator):
        if isinstance(cv, list | tuple | np.ndarray | pl.Series):
            if isinstance(cv[0], list | tuple | np.ndarray):
                raise ValueError("an estimator's cv cannot be index pairs here. Give it a count, labels or a splitter")
            last.set_params(cv=np.asarray(cv)[study.kept[rows]])
    elif arguments.groups and (cv is None or isinstance(cv, Integral)):
        # scikit-learn's own folds would part a patient's rows.
        last.set_params(cv=deal(blank_sample(arguments, study.task, rows), {"count": cv or 5}, study.seed)[0])
    return fit_on(estimator, arguments)


def blank_sample(arguments: Arguments, task: Task, rows: Codes) -> Sample:
    """The outcome and groups of some rows, which are all that folds depend on."""
    parts: Any = [part if isinstance(part, str) else part[rows] for part in task.target]
    target = parts if isinstance(task.target, list) else tuple(parts)
    return Sample.of(
        Arguments(arguments.markers, {}, {}, arguments.groups, {}), Matrix(np.zeros((len(rows), 1))), target
    )


def _final(fitted: Any, X: Table) -> tuple[Any, Table, list[str]]:
    """The estimator inside any pipelines and searches, what it sees of `X`, and those columns' names."""
    names = X.columns if isinstance(X, pl.DataFrame) else _frames.default_names(X.shape[1])
    while isinstance(fitted := getattr(fitted, "best_estimator_", fitted), Pipeline):
        for label, step in fitted.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.transform(X)
                is_known = hasattr(step, "get_feature_names_out")
                names = (
                    list(step.get_feature_names_out(names)) if is_known else [f"{label}{j}" for j in range(X.shape[1])]
                )
        fitted = fitted.steps[-1][1]
    return fitted, X, names


def _scorable(final: Any, X: Table) -> Flags:
    """A row with a level that the training rows lack gets no call, as it would in use."""
    is_scorable = np.ones(X.shape[0], dtype=bool)
    if isinstance(final, Estimator) and isinstance(X, pl.DataFrame):
        for name, levels in final.model_.levels.items():
            is_scorable &= (
                X.select(_text.column(name).cast(pl.String).is_in(levels).fill_null(False)).to_numpy().ravel()
            )
    return is_scorable


def _describe(trial: Trial, final: Any, names: list[str]) -> None:
    """Records which columns the fit uses, under the names that they had before any pipeline."""
    if not isinstance(final, Estimator):
        coef = getattr(final, "coef_", None)
        if coef is None:
            trial.markers = names
            return
        coef = np.atleast_2d(coef)
        trial.markers = [names[j] for j in np.flatnonzero(coef.any(axis=0))]
        trial.coefficients = [(names[j], "marker", float(coef[k, j])) for k, j in zip(*np.nonzero(coef), strict=True)]
        return
    is_unnamed = not hasattr(final, "feature_names_in_")
    given = dict(zip(_frames.default_names(len(names)), names, strict=True)) if is_unnamed else {}
    trial.lam = final.lam_
    trial.markers = [given.get(name, name) for name in final.selected_]
    trial.covariates = [given.get(name, name) for name in getattr(final, "selected_covariates_", ())]
    tables = {"marker": getattr(final, "coefficients_", None)}
    if has_covariates(final):
        tables["covariate"] = final.cutoff_coefficients_
        if not isinstance(getattr(final, "estimator_", None), Estimator) and hasattr(final, "estimator"):
            del tables["marker"]
    for role, table in tables.items():
        if table is not None and "coefficient" in table:
            outputs = [f" ({output})" for output in table["output"]] if "output" in table else [""] * table.height
            rows = zip(table["term"].to_list(), outputs, table["coefficient"].to_list(), strict=True)
            trial.coefficients += [(given.get(term, term) + output, role, value) for term, output, value in rows]
    trial.warnings = [notice for is_short, notice in final._fitted.notices if is_short]


def has_covariates(final: Any) -> bool:
    return isinstance(final, Estimator) and getattr(final, "covariates", None) is not None


def judge(study: Study, fitted: Any, train: Codes, test: Codes) -> Trial:
    task, trial = study.task, Trial()
    final, X, names = _final(fitted, study.arguments.markers)
    is_scorable = _scorable(final, X)
    offsets = [values[is_scorable] for values in study.arguments.offsets.values()]
    found = task.predict(
        final,
        X if is_scorable.all() else X.filter(is_scorable),
        {"offset": np.column_stack(offsets)} if offsets else {},
    )
    places = np.cumsum(is_scorable) - 1
    parts = [rows[is_scorable[rows]] for rows in (train, test)]
    said = [{name: values[places[rows]] for name, values in found.items()} for rows in parts]
    trial.rows, trial.found = parts[1], said[1]
    trial.measures["final"] = task.measure(parts[0], said[0]), task.measure(parts[1], said[1])
    if isinstance(task, Binary):
        trial.curves = task.curve(parts[0], said[0]), task.curve(parts[1], said[1])
        if has_covariates(final):
            plain = [task.with_one_cutoff(parts[0], said[0]["score"], each["score"]) for each in said]
            trial.measures["before"] = task.measure(parts[0], plain[0]), task.measure(parts[1], plain[1])
            trial.calls_before = plain[1]["prediction"] == task.labels[1]
    _describe(trial, final, names)
    return trial


def run(study: Study, method: int, at: int) -> Trial:
    """An error is returned, not raised, so that the other repeats finish and every failure is seen."""
    split = study.splits[at]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            start = time.perf_counter()
            fitted = fit(study, study.estimators[method], split.train)
            seconds = time.perf_counter() - start
            trial = judge(study, fitted, split.train, split.test)
        except Exception as error:
            return Trial(error=f"{type(error).__name__}: {error}")
    trial.seconds = seconds
    # sparsemark's own warnings are read from the fit, since threads share the record of caught ones.
    if not isinstance(last_step(fitted)[1], Estimator):
        trial.warnings += [str(each.message) for each in caught if each.category is not DataNotice]
    return trial
