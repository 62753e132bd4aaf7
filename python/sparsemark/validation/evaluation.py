"""A locked model on new rows."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from sparsemark._bridge._settings import pick
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames, _outcome, _spelling
from sparsemark._inputs._codes import without_codes
from sparsemark._inputs._reading import Reading, denies_codes
from sparsemark._inputs._sample import Arguments
from sparsemark._model import Model, load
from sparsemark._types import Codes, Column, Flags, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.nesting import last_step
from sparsemark.estimators.preparing import all_rows, complete_rows
from sparsemark.validation import preparing, subgroups, trial
from sparsemark.validation.judged import Judged
from sparsemark.validation.locked import Locked
from sparsemark.validation.tables import ESTIMATES, aligned, title, with_limits
from sparsemark.validation.tasks import RATES, Binary, MultiClass, Regression, Task, survival_task, task_for
from sparsemark.validation.trial import Trial

_SHIFT = {
    "marker": pl.String,
    **dict.fromkeys(("training_median", "median", "shift", "below", "above"), pl.Float64),
    "n_missing": pl.Int64,
}
#: With this share of its rows on one side of its training range, a marker has moved by more than case mix explains.
_FAR_OUTSIDE = 0.4
#: A printed result lists no more markers than this, from those that have moved most.
_SHIFTS_SHOWN = 20


@dataclass(repr=False, eq=False, kw_only=True)
class Evaluation(Judged):
    """How a locked model did on new rows. `docs/clinical.md` describes each table."""

    #: The model, unless it is another library's.
    model: Model | None
    #: For each `marker`: its medians, their `shift` in training standard deviations, the shares of rows `below` and
    #: `above` its training range, and `n_missing`.
    shift: pl.DataFrame
    _trial: Trial

    def _judged(self) -> list[Trial]:
        return [self._trial]

    def _has_result(self) -> Flags:
        return np.isin(np.arange(self.n_rows), self._trial.rows)

    def _estimates(self) -> pl.DataFrame:
        return pl.DataFrame(self._pooled([self._trial.rows])[0], schema={"measure": pl.String} | ESTIMATES)

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """What the model said of each row. `row` is a position in `X`, from 0."""
        return self._said([self._trial])

    @property
    def confusion(self) -> pl.DataFrame:
        """The four counts of two classes, or a row for each `class` of more. With `sample_weight`, sums of weights."""
        return self._confusion({"evaluated": [self._trial]})

    @cached_property
    def roc(self) -> pl.DataFrame:
        """The `sensitivity` at each of 21 values of `false_positive_rate`."""
        curve = self._binary().curve(self._trial.rows, self._trial.found)
        return pl.DataFrame({"false_positive_rate": RATES, "sensitivity": curve}).fill_nan(None)

    def _shift_columns(self) -> dict[str, list[str]]:
        """The markers that have moved most, as text."""
        table = self.shift.sort(pl.col("shift").abs(), descending=True, nulls_last=True, maintain_order=True)
        table = table.head(_SHIFTS_SHOWN)

        def texts(name: str, form: str) -> list[str]:
            return ["" if value is None else format(value, form) for value in table[name]]

        return {
            "marker": table["marker"].to_list(),
            "training median": [text and f"{float(text):g}" for text in texts("training_median", ".3g")],
            "median here": [text and f"{float(text):g}" for text in texts("median", ".3g")],
            "shift in sds": texts("shift", "+.2f"),
            "below range": texts("below", ".1%"),
            "above range": texts("above", ".1%"),
            "missing": texts("n_missing", "d"),
        }

    def __repr__(self) -> str:
        heading = f"A locked model, evaluated on {self._rows_text()}{self._terms_text()}"
        columns = {"measure": self.summary["measure"].to_list(), title(self.level): with_limits(self.summary)}
        lines = [*filter(None, [self._task.counts]), heading, aligned(columns), *self._further_lines()]
        if self.shift.height:
            lines += ["", aligned(self._shift_columns())]
        return "\n".join(lines)


def evaluate(
    model: Any,
    X: Table,
    y: Column,
    *,
    by: Column = None,
    prevalence: float | None = None,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    horizon: float | None = None,
    positive: Label | None = None,
    missing: str = "error",
    missing_values: str | float | Sequence[str | float] | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Measures a locked model on new rows. Nothing is fitted, so on its own training rows the figures are flattered.

    `model` is a `Model`, the path of a saved one, or any fitted estimator or pipeline. A row that it cannot score is
    left out and counted.

    Parameters
    ----------
    by, sample_weight, level
        As in `validate`.
    prevalence
        As in `validate`. By default, any that the model's risks were moved to.
    horizon
        For survival: a case is an event by this time. By default, the model's. A Cox model takes any other
        too, and then calls a case at a risk of ½.
    groups
        Rows with the same value, such as a patient's visits, count once in the intervals.
    offset
        For an estimator that was fitted with the values of one. A model reads its own column.
    positive
        The status of an event, or the label of a case for another library's classifier.
    missing
        For a row without an outcome: `"error"`, or `"drop"` it.
    missing_values
        This cohort's own codes for missing, beside the model's. An empty list says that none, such as −999, is one.

    Examples
    --------
    >>> from sparsemark import YoudenClassifier, simulate
    >>> study = simulate.panel(200, 10, n_test=500)
    >>> model = YoudenClassifier(max_markers=4).fit(study.train, "y").model_
    >>> evaluate(model, study.test, "y").beats_chance
    True
    """
    fitted = _fitted(model)
    own = _model_of(fitted)
    X = without_codes(X, missing_values)
    has_strata = own is not None and _frames.has_names(X) and own.strata in _frames.to_frame(X).columns
    strata = own.strata if own is not None and has_strata else None
    arguments = _with_outcome_read(fitted, Arguments.of(X, y, sample_weight, groups, offset, strata))
    count = len(arguments.markers)
    complete = _rows_with_outcome(arguments, missing)
    kept = preparing.rows_with_weight(arguments, complete)
    columns = subgroups.columns_of(X, by, "by")
    final, table = trial.last_fit(fitted, _own_columns(fitted, X, arguments, list(columns)))
    notices: list[str] = []
    if own is not None and horizon not in (None, own.horizon):
        final = Locked(own._at_horizon(horizon))
        notices.append("the model has no cut-off for this horizon, so it calls a case at a risk of ½")
    elif own is None and horizon is not None:
        raise ValueError("horizon is for one of sparsemark's survival models. For scores, use metrics.time_auc")
    if own is not None and prevalence is None:
        prevalence = own._content["output"].get("population")
    rule = None
    shift = pl.DataFrame(schema=_SHIFT)
    is_scorable = np.ones(count, dtype=bool)
    offsets = trial.offsets_of(arguments)
    if isinstance(final, Locked | Estimator):
        # Every row is read, so that an error has the user's own row number.
        rule = final._rule()
        matrix = final._read(table, rule, offsets)
        is_scorable = rule._predict(matrix).is_given()
        # After a pipeline's other steps, the columns are not in the markers' own units.
        if not rule._earlier_steps:
            shift = pl.DataFrame(json.loads(rule._core.shifts(matrix)), schema=_SHIFT)
            notices += _about_shift(shift)
        if not denies_codes(missing_values):
            rule._core.refuse_codes(matrix)
        columns |= _covariates(rule, table)
    if isinstance(final, Estimator):
        # Codes have been dealt with, by this call's own `missing_values`.
        final = copy(final).set_params(missing_values=[])
    is_scorable &= np.isin(np.arange(count), kept)
    rows = np.flatnonzero(is_scorable[kept])
    if not len(rows):
        raise ValueError("no row has both an outcome and the markers that the model needs. Check the table's columns")
    if len(rows) < len(kept):
        notices.append(
            f"{len(kept) - len(rows)} of {len(kept)} rows lack a value that the model needs, and are left out"
        )

    arguments = arguments.without_markers().take(kept)
    task = _task(fitted, final, arguments, positive)
    task.ask(prevalence, [final])
    task.groups = trial.blank_sample(arguments, task, np.arange(len(kept))).groups
    found = trial.predicted(task, final, table, offsets, is_scorable)
    judged = Trial(rows=rows, found=found, sign=1.0 if rule is None else rule._sign)
    judged.said["final"] = task.said(rows, found)
    for notice in notices:
        notify(notice)
    result = Evaluation(
        model=final.model_ if isinstance(final, Locked | Estimator) else None,
        shift=shift,
        level=level,
        n_dropped=count - len(complete),
        n_weightless=len(complete) - len(kept),
        notices=notices,
        _task=task,
        _kept=kept,
        _subgroups=[part for name, own in columns.items() for part in subgroups.subgroups_of(name, own, kept)],
        _trial=judged,
    )
    # A bad level is refused here, and not when a table is first read.
    result.summary  # noqa: B018
    return result


def _fitted(model: Any) -> Any:
    if isinstance(model, str | PathLike):
        model = load(model)
    if isinstance(model, Model):
        return Locked(model)
    if not hasattr(model, "fit"):
        raise TypeError("evaluate takes a model, its path or a fitted estimator. For scores, use metrics.evaluate")
    check_is_fitted(model, msg="evaluate needs a fitted estimator. Fit it first, or use validate to judge its recipe")
    return model


def _model_of(fitted: Any) -> Model | None:
    last = last_step(fitted)[1]
    return last.model_ if isinstance(last, Locked | Estimator) else None


def _with_outcome_read(fitted: Any, arguments: Arguments) -> Arguments:
    """With the outcome read as the model's own was."""
    last = last_step(fitted)[1]
    if len(getattr(fitted, "classes_", ())) and len(arguments.y) == 1:
        arguments = arguments.with_labels()
    if isinstance(last, Locked | Estimator):
        return arguments.with_missing_outcomes(Reading.of(None, None, last.model_.missing_values or None))
    return arguments


def _rows_with_outcome(arguments: Arguments, missing: str) -> Codes:
    if pick("missing", missing, {"error": False, "drop": True}):
        return complete_rows(arguments, np.zeros(len(arguments.markers), dtype=bool))
    try:
        return all_rows(arguments)
    except ValueError as error:
        raise ValueError(f"{error}, or give missing='drop' (--missing drop)") from None


def _own_columns(fitted: Any, X: Table, arguments: Arguments, by: list[str]) -> Table:
    """sparsemark's models find their columns among any. Another library's must be given just those."""
    if not _frames.has_names(X):
        return arguments.markers
    frame = _frames.to_frame(X)
    if isinstance(fitted, Locked | Estimator):
        return frame
    if hasattr(fitted, "feature_names_in_"):
        names = list(fitted.feature_names_in_)
        return _frames.to_frame(frame, names)[names]
    return subgroups.without(arguments, by).markers


def _covariates(rule: Model, table: Table) -> dict[str, pl.Series]:
    """The columns that move the cut-off."""
    if not (rule._has_cutoff and isinstance(table, pl.DataFrame)):
        return {}
    terms = rule._content["output"]["cutoff"]["terms"]
    names = [rule.columns[term["factors"][0]["input"]] for term in terms]
    return {name: table.get_column(name) for name in names if name in table}


def _about_shift(shift: pl.DataFrame) -> list[str]:
    known = shift.drop_nulls("below")
    moved = known.filter(pl.max_horizontal("below", "above") > _FAR_OUTSIDE)["marker"]
    if len(moved):
        names = ", ".join(map(repr, moved[:_SHIFTS_SHOWN]))
        return [f"many rows lie outside the training range of {names}. Check the units and the assay, and see shift"]
    # The medians of columns with few values agree by chance.
    varied = known.filter(pl.col("below") > 0, pl.col("above") > 0)
    if varied.height > 1 and (known["median"] == known["training_median"]).all():
        return ["these look like the model's own training rows, so the figures are flattered. For those, use validate"]
    return []


def _task(fitted: Any, final: Any, arguments: Arguments, positive: Label | None) -> Task:
    model = final.model_ if isinstance(final, Locked | Estimator) else None
    if model is not None and (model.horizon is not None or Locked(model).is_cox):
        event = model._content["event"] if positive is None else positive
        return survival_task(arguments, event, model.horizon, getattr(final, "weight", None))
    if len(getattr(final, "classes_", ())):
        return _classes(final, arguments, positive)
    if not isinstance(final, Locked):
        return task_for([fitted], arguments, positive, None)
    output = final.model_._content["output"]
    if len(arguments.y) != (wanted := len(final.model_._content["predictors"])):
        raise ValueError(f"the model predicts {_outcome.counted(wanted, 'response')}, and y has {len(arguments.y)}")
    return Regression.of(arguments, is_poisson=output["log"], quantile=None)


def _classes(final: Any, arguments: Arguments, positive: Label | None) -> Binary | MultiClass:
    """The classes are the model's, of which the new rows may lack some."""
    is_own = isinstance(final, Locked | Estimator)
    labels: list[Label] = final.model_.labels if is_own else np.asarray(final.classes_).tolist()
    name, values = arguments.single_outcome()
    found = _outcome.Classes.of(name, values)
    places = [_spelling.position(label, labels) for label in found.labels.tolist()]
    if None in places:
        at = places.index(None)
        raise ValueError(
            f"the outcome {name!r} has the label {found.labels.tolist()[at]!r} (first in row "
            f"{(found.codes == at).argmax() + 1}), and the model knows {', '.join(map(repr, labels))}. Recode it, or "
            "leave those rows out"
        )
    classes = _outcome.Classes(name, np.array(labels), np.array(places)[found.codes])
    observed = {"observed": classes.labels[classes.codes]}
    weights = arguments.row_weights()
    if len(labels) > 2:
        return MultiClass(observed, classes.target(), weights, classes.counts(None), labels)
    has_case = is_own and final.model_._has_cutoff
    is_clear = has_case and not final.model_._content["output"]["is_case_assumed"]
    case = classes.case(positive, must_be_clear=not is_clear)
    if has_case and case != 1:
        raise ValueError(
            f"positive is {positive!r}, and the model's case is {labels[1]!r}. Fit again with that positive"
        )
    pair = [labels[1 - case], labels[case]]
    return Binary(observed, classes.target(case), weights, classes.counts(case), pair, getattr(final, "weight", 0.5))
