"""One estimator, fitted and judged on one split."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from sparsemark._feedback._notices import collecting
from sparsemark._inputs import _frames, _outcome
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments, Sample
from sparsemark._types import Codes, Flags, Floats, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.foreign import fit_on, shares_matrix
from sparsemark.estimators.nesting import last_step
from sparsemark.estimators.preparing import Prepared
from sparsemark.validation.redaction import redacted
from sparsemark.validation.selection import Selection, selection_of
from sparsemark.validation.splits import Split
from sparsemark.validation.tasks import Binary, Columns, Measures, Said, Task


@dataclass
class Study:
    """All that a worker needs, so that a job is a function and a few small numbers."""

    estimators: list[Any]
    arguments: Arguments
    task: Task
    splits: list[Split]
    #: The positions of the study's rows among the user's.
    kept: Codes
    seed: int
    #: The caller's scikit-learn settings, which other threads and processes do not inherit.
    config: dict[str, Any]

    @cached_property
    def tables(self) -> list[Prepared | None]:
        """For each estimator that can share it among splits: the table, read and checked once."""
        return [_shared_table(estimator, self.arguments) for estimator in self.estimators]

    @cached_property
    def columns(self) -> list[str]:
        markers = self.arguments.markers
        return markers.columns if isinstance(markers, pl.DataFrame) else _frames.default_names(markers.shape[1])


@dataclass
class Trial:
    """What one fit gave. Measures are by stage, and then for the training and the held-out rows."""

    error: str | None = None
    #: The error without any value that it quotes, for notices and the report.
    redacted_error: str | None = None
    seconds: float = 0.0
    #: The held-out rows that the model could score, and what it said of them.
    rows: Codes = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    found: Columns = field(default_factory=dict)
    #: The scores and cut-offs in `found` are higher in cases. This puts them back on their own scale.
    sign: float = 1.0
    #: By stage, what is measured of the held-out rows.
    said: dict[str, Said] = field(default_factory=dict)
    measures: dict[str, tuple[Measures, Measures]] = field(default_factory=dict)
    curves: tuple[list[float], list[float]] | None = None
    selection: Selection = field(default_factory=Selection)
    #: Why the fit stopped before it converged, if it did.
    warnings: list[str] = field(default_factory=list)


def _shared_table(estimator: Any, arguments: Arguments) -> Prepared | None:
    if not shares_matrix(estimator):
        return None
    table: Prepared = estimator._prepare_arguments(arguments)
    matrix = table.sample.matrix
    if estimator._screens(matrix):
        return table
    # Each split would otherwise make such a copy for itself.
    by_columns = replace(matrix, values=arguments.conversions.by_columns(matrix.values))
    return replace(table, sample=replace(table.sample, matrix=by_columns))


@contextmanager
def quietly(study: Study) -> Iterator[None]:
    """The setting of a job. The fit to all rows has given the notices about the data already."""
    with collecting(), config_context(**study.config):
        yield


def fit(study: Study, estimator: Any, rows: Codes | None = None, table: Prepared | None = None) -> Any:
    """A fresh copy of the estimator, fitted to these rows, or to all."""
    is_whole = rows is None
    rows = np.arange(len(study.kept)) if rows is None else rows
    estimator = clone(estimator)
    last = last_step(estimator)[1]
    if isinstance(last, Estimator) and isinstance(last.cv, list | tuple | np.ndarray | pl.Series):
        if isinstance(last.cv[0], list | tuple | np.ndarray):
            raise ValueError("an estimator's cv cannot be index pairs here. Give it a count, labels or a splitter")
        last.set_params(cv=np.asarray(last.cv)[study.kept[rows]])
    if table is not None:
        return estimator._fit_rows(table, rows)
    return fit_on(estimator, study.arguments if is_whole else study.arguments.take(rows), study.seed)


def blank_sample(arguments: Arguments, task: Task, rows: Codes) -> Sample:
    """The outcome and groups of some rows, which are all that folds depend on."""
    return Sample.of(
        Arguments(arguments.markers, {}, {}, arguments.groups, {}),
        Matrix(np.zeros((len(rows), 1))),
        _outcome.of_rows(task.target, rows),
    )


def last_fit(fitted: Any, X: Table) -> tuple[Any, Table]:
    """The estimator inside any pipelines and searches, and what it sees of `X`."""
    while isinstance(fitted := getattr(fitted, "best_estimator_", fitted), Pipeline):
        for _, step in fitted.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.transform(X)
        fitted = fitted.steps[-1][1]
    return fitted, X


def _shortfalls(final: Any) -> list[str]:
    """Read from the fit, since catching another library's warnings would take the filters of every thread."""
    if isinstance(final, Estimator):
        return [notice for is_short, notice in final._fitted.result.notices if is_short]
    limit, iterations = getattr(final, "max_iter", None), getattr(final, "n_iter_", None)
    # Boosting, which has no coefficients, takes every iteration by design.
    is_solver = hasattr(final, "coef_") or hasattr(final, "coefs_")
    if is_solver and limit is not None and iterations is not None and 0 < limit <= np.max(iterations):
        return [f"{type(final).__name__} stopped at max_iter before it converged. Raise max_iter"]
    return []


def has_covariates(final: Any) -> bool:
    return isinstance(final, Estimator) and getattr(final, "covariates", None) is not None


def with_strata(X: Table, arguments: Arguments) -> Table:
    """A rule at a horizon reads each row's stratum from the table."""
    if not (arguments.strata and isinstance(X, pl.DataFrame)):
        return X
    return X.with_columns(_frames.to_series(values).alias(name) for name, values in arguments.strata.items())


def offsets_of(arguments: Arguments) -> Floats | None:
    return np.column_stack(list(arguments.offsets.values())) if arguments.offsets else None


def predicted(task: Task, final: Any, X: Table, offsets: Floats | None, is_scorable: Flags) -> Columns:
    """What the last step of an estimator says of the rows that it can score."""
    if not is_scorable.all():
        X = _safe_indexing(X, np.flatnonzero(is_scorable))
    return task.predict(final, X, {} if offsets is None else {"offset": offsets[is_scorable]})


def judge(study: Study, fitted: Any, train: Codes, test: Codes) -> Trial:
    task, trial = study.task, Trial()
    final, X = last_fit(fitted, study.arguments.markers)
    X = with_strata(X, study.arguments)
    offsets = offsets_of(study.arguments)
    is_scorable = np.ones(X.shape[0], dtype=bool)
    if isinstance(final, Estimator):
        # Some rows get no call, as they would in use.
        is_scorable = final._scorable(X, offsets)
        trial.sign = final.model_._sign
    found = predicted(task, final, X, offsets, is_scorable)
    places = np.cumsum(is_scorable) - 1
    parts = [rows[is_scorable[rows]] for rows in (train, test)]
    said = [{name: values[places[rows]] for name, values in found.items()} for rows in parts]
    trial.rows, trial.found = parts[1], said[1]
    stages = {"final": said}
    if isinstance(task, Binary):
        trial.curves = task.curve(parts[0], said[0]), task.curve(parts[1], said[1])
        if has_covariates(final):
            stages["before"] = [task.with_one_cutoff(parts[0], said[0]["score"], each["score"]) for each in said]
    for stage, (of_train, of_test) in stages.items():
        trial.said[stage] = task.said(parts[1], of_test)
        apparent = task.measure(task.said(parts[0], of_train))
        trial.said[stage].apparent = {name: value for name, value in apparent.items() if value is not None}
        trial.measures[stage] = apparent, task.measure(trial.said[stage])
    trial.selection = selection_of(fitted, study.columns)
    trial.warnings = _shortfalls(final)
    return trial


def run(study: Study, method: int, at: int) -> Trial:
    """An error is returned, not raised, so that the other repeats finish and every failure is seen."""
    split = study.splits[at]
    with quietly(study):
        try:
            start = time.perf_counter()
            fitted = fit(study, study.estimators[method], split.train, study.tables[method])
            seconds = time.perf_counter() - start
            trial = judge(study, fitted, split.train, split.test)
        except Exception as error:
            kind = type(error).__name__
            return Trial(f"{kind}: {error}", f"{kind}: {redacted(str(error), study.arguments)}")
    trial.seconds = seconds
    return trial
