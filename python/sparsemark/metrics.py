"""Diagnostic measures, with confidence intervals.

A row is called a case when its score is at or above the cut-off. The direction is never chosen from the data:
if low values point to a case, say `direction="lower"`, and rows at or below the cut-off are called.
An ordered category can be a score. Its levels count as 0, 1, 2, …, unless they are rising numbers themselves.
`positive` is the label of a case, and must be given unless the labels are 0 and 1, or False and True.
A measure that is undefined is null, never 0. With `sample_weight`, intervals are for Kish's effective size.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _frames, _outcome, _pandas, _spelling, _survival
from sparsemark._inputs._scores import cases_of, name_of, ranks_of, scores_of, sign_of, weights_of
from sparsemark._types import Column, Flags, Floats, Label, Table

__all__ = [
    "BestCutoff",
    "adjusted_auc",
    "adjusted_roc_curve",
    "auc",
    "best_cutoff",
    "calibration",
    "compare_auc",
    "concordance",
    "confusion",
    "evaluate",
    "net_benefit",
    "partial_auc",
    "recovery",
    "roc_curve",
    "time_auc",
]

_ESTIMATES = {"measure": pl.String, "estimate": pl.Float64, "lower": pl.Float64, "upper": pl.Float64}
_COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives")


def auc(
    y: Column, score: Column, *, sample_weight: Column = None, positive: Label | None = None, direction: str = "higher"
) -> float:
    """The area under the ROC curve; a tied pair counts one half. `evaluate` gives its interval.

    >>> auc([0, 0, 1, 1], [0.1, 0.7, 0.7, 0.9])
    0.875
    """
    _pandas.require_same_order({"y": y, "score": score, "sample_weight": sample_weight})
    is_case = cases_of(y, positive)[0]
    return _core.auc(is_case, scores_of(score, direction), weights_of(sample_weight, len(is_case)))


def partial_auc(
    y: Column,
    score: Column,
    *,
    min_specificity: float,
    sample_weight: Column = None,
    positive: Label | None = None,
    direction: str = "higher",
) -> float:
    """The area under the ROC curve where specificity is at least this. It is not standardised, so at most 1 less that.

    >>> partial_auc([0, 0, 1, 1], [0.1, 0.7, 0.6, 0.9], min_specificity=0.5)
    0.25
    """
    _pandas.require_same_order({"y": y, "score": score, "sample_weight": sample_weight})
    is_case = cases_of(y, positive)[0]
    weights = weights_of(sample_weight, len(is_case))
    return _core.partial_auc(is_case, scores_of(score, direction), min_specificity, weights)


def _risks(
    y: Column, risk: Column, sample_weight: Column, positive: Label | None
) -> tuple[Flags, Floats, Floats | None]:
    _pandas.require_same_order({"y": y, "risk": risk, "sample_weight": sample_weight})
    is_case = cases_of(y, positive)[0]
    return is_case, scores_of(risk), weights_of(sample_weight, len(is_case))


def calibration(
    y: Column,
    risk: Column,
    *,
    sample_weight: Column = None,
    prevalence: float | None = None,
    level: float = 0.95,
    positive: Label | None = None,
) -> pl.DataFrame:
    """The calibration `slope`, the `intercept` with the slope held at 1, and the `brier` score, with Wald limits.

    A slope under 1 says that the risks are too extreme, and an intercept over 0 that they are too low. With
    `prevalence`, the rows are weighted to stand for the population that the risks are for.

    >>> calibration([0, 0, 1, 0, 1, 1], [1 / 3] * 3 + [2 / 3] * 3)["estimate"].round(3).abs().to_list()
    [1.0, 0.0, 0.222]
    """
    found = _core.calibration(*_risks(y, risk, sample_weight, positive), prevalence, level)
    return pl.DataFrame(json.loads(found), schema=_ESTIMATES)


def net_benefit(
    y: Column,
    risk: Column,
    thresholds: float | Sequence[float] | None = None,
    *,
    sample_weight: Column = None,
    prevalence: float | None = None,
    positive: Label | None = None,
) -> pl.DataFrame:
    """The decision curve: the `net_benefit` of treating rows whose risk reaches each `threshold`, and `treat_all`.

    Both are in true positives for each row, and treating nobody scores 0. The default thresholds are 0.01 to 0.99.

    >>> net_benefit([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9], 0.5).row(0)
    (0.5, 0.25, 0.0)
    """
    grid = np.arange(1, 100) / 100 if thresholds is None else np.ravel(_settings.numbers("thresholds", thresholds))
    found = _core.net_benefit(*_risks(y, risk, sample_weight, positive), prevalence, grid.tolist())
    return pl.DataFrame(json.loads(found), schema=dict.fromkeys(("threshold", "net_benefit", "treat_all"), pl.Float64))


@dataclass(frozen=True)
class BestCutoff:
    """The best cut-off, midway between two neighbouring scores."""

    cutoff: float
    #: Sensitivity plus specificity, minus one, whatever the `weight`.
    youden: float
    #: At a `weight` other than ½: the index that was maximised, and what calling every row or none would score.
    weighted_youden: float | None
    trivial_weighted_youden: float | None
    sensitivity: float
    specificity: float
    #: Every cut-off that does as well, this one included; `nearest_case` is the last score that it calls.
    ties: pl.DataFrame
    positive: Label
    #: How a case's score compares with the cut-off: `">="` or `"<="`.
    rule: str


def _points(points: Any, sign: float) -> pl.DataFrame:
    values = np.reshape(points, (-1, 4)) * [sign, sign, 1, 1]
    return pl.DataFrame(values, schema=["cutoff", "nearest_case", "sensitivity", "specificity"], orient="row")


def best_cutoff(
    y: Column,
    score: Column,
    *,
    weight: float = 0.5,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    sample_weight: Column = None,
    positive: Label | None = None,
    direction: str = "higher",
) -> BestCutoff:
    """The cut-off with the best weighted Youden index, or the best one under a floor.

    Of several that tie, it takes the middle one (the lower of two), and never their average.

    >>> best_cutoff([0, 0, 1, 1], [1.0, 2.0, 4.0, 5.0]).cutoff
    3.0
    """
    _pandas.require_same_order({"y": y, "score": score, "sample_weight": sample_weight})
    floors = {"min_sensitivity": min_sensitivity, "min_specificity": min_specificity}
    goal = {name: floor for name, floor in floors.items() if floor is not None} or {"youden": weight}
    if len(goal) > 1:
        raise ValueError("give min_sensitivity or min_specificity, not both")
    (is_case, label), sign = cases_of(y, positive), sign_of(direction)
    weights = weights_of(sample_weight, len(is_case))
    chosen, indices, ties = _core.best_cutoff(is_case, scores_of(score, direction), _settings.to_json(goal), weights)
    rule = ">=" if sign > 0 else "<="
    return BestCutoff(sign * chosen[0], *indices, chosen[2], chosen[3], _points(ties, sign), label, rule)


def _by_subgroup(
    y: Column,
    score: Column,
    cutoff: Column,
    by: Column,
    positive: Label | None,
    direction: str,
    sample_weight: Column,
    settings: tuple[float, float | None, float],
) -> list[tuple[dict[str, Any], list[float], str]]:
    """For each subgroup: its key, its 2 × 2 table and its measures. `settings` are weight, prevalence and level."""
    _pandas.require_same_order({"y": y, "score": score, "cutoff": cutoff, "by": by, "sample_weight": sample_weight})
    if isinstance(cutoff, str) and (ranks := ranks_of(score)):
        place = _spelling.position(cutoff, list(ranks))
        if place is None:
            raise ValueError(f"cutoff is {cutoff!r}, but the score has the levels {', '.join(map(repr, ranks))}")
        cutoff = list(ranks.values())[place]
    if isinstance(by, str) or isinstance(cutoff, str):
        raise TypeError("cutoff and by take values, not names: pass table[name], or best_cutoff(y, score).cutoff")
    is_case, scores = cases_of(y, positive)[0], scores_of(score, direction)
    cutoffs = scores_of(cutoff if np.ndim(cutoff) else pl.Series("cutoff", [float(cutoff)]), direction)
    keys = None if by is None else _frames.to_series(by).alias(name_of(by, "group"))
    for name, length in {"score": len(scores), "cutoff": len(cutoffs), "by": 1 if keys is None else len(keys)}.items():
        if length != len(is_case) and (length != 1 or name == "score" or (name == "by" and keys is not None)):
            raise ValueError(f"{name} has {length} rows and y has {len(is_case)}")
    margins = np.clip(scores - cutoffs, -1e100, 1e100)
    ranked = margins if len(cutoffs) > 1 else scores
    weights = weights_of(sample_weight, len(is_case))

    def measured(rows: Any) -> tuple[list[float], str]:
        own_weights = None if weights is None else weights[rows]
        return _core.estimates(is_case[rows], ranked[rows], margins[rows], *settings, own_weights)

    if keys is None:
        return [({}, *measured(slice(None)))]
    members = pl.DataFrame({"key": keys}).with_row_index().group_by("key").agg("index").sort("key", nulls_last=True)
    return [({keys.name: key}, *measured(rows)) for key, rows in members.iter_rows()]


def evaluate(
    y: Column,
    score: Column,
    cutoff: Column = None,
    *,
    by: Column = None,
    sample_weight: Column = None,
    prevalence: float | None = None,
    weight: float = 0.5,
    level: float = 0.95,
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """Every measure at a cut-off: `measure`, `estimate`, `lower`, `upper`, for each subgroup in `by`.

    `cutoff` is a number or one for each row; in that case the AUC is that of `score - cutoff`. Without one
    only the AUC is given, since a cut-off chosen on these rows would flatter the rest. Predictive values are
    those at `prevalence`, if given. The intervals hold for a rule that was fixed before these rows were seen.
    A `weight` other than ½ adds `weighted_youden`, and `trivial_weighted_youden` for calling every row or none.

    >>> evaluate([0, 0, 1, 1], [0.1, 0.7, 0.6, 0.9], 0.5).row(2)[:2]
    ('sensitivity', 1.0)
    """
    groups = _by_subgroup(
        y, score, 0.0 if cutoff is None else cutoff, by, positive, direction, sample_weight, (weight, prevalence, level)
    )
    rows = [key | row for key, _, found in groups for row in json.loads(found)]
    table = pl.DataFrame(rows, schema_overrides=_ESTIMATES, infer_schema_length=None)
    return table.filter(pl.col("measure") == "auc") if cutoff is None else table


def confusion(
    y: Column,
    score: Column,
    cutoff: Column,
    *,
    by: Column = None,
    sample_weight: Column = None,
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """The four counts of the 2 × 2 table, or sums of weights, in one row for each subgroup in `by`."""
    groups = _by_subgroup(y, score, cutoff, by, positive, direction, sample_weight, (0.5, None, 0.95))
    kind = int if sample_weight is None else float
    return pl.DataFrame([key | dict(zip(_COUNTS, map(kind, counts), strict=True)) for key, counts, _ in groups])


def _rates(grid: int | Sequence[float]) -> list[float]:
    rates = np.linspace(0, 1, grid) if isinstance(grid, int | np.integer) else np.asarray(grid, dtype=float)
    if not ((rates >= 0) & (rates <= 1)).all():
        raise ValueError("grid must be a number of points, or false-positive rates from 0 to 1")
    return list(rates.tolist())


def roc_curve(
    y: Column,
    score: Column,
    *,
    grid: int | Sequence[float] | None = None,
    sample_weight: Column = None,
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """`false_positive_rate` and `sensitivity` at every cut-off, or at the rates of `grid`."""
    _pandas.require_same_order({"y": y, "score": score, "sample_weight": sample_weight})
    is_case, scores = cases_of(y, positive)[0], scores_of(score, direction)
    weights = weights_of(sample_weight, len(is_case))
    if grid is not None:
        rates = _rates(grid)
        sensitivities = _core.sensitivities(is_case, scores, rates, weights)
        return pl.DataFrame({"false_positive_rate": rates, "sensitivity": sensitivities})
    points = _points(_core.roc_points(is_case, scores, weights), sign_of(direction)).reverse()
    return points.select(
        "cutoff", (1 - pl.col("specificity")).alias("false_positive_rate"), "sensitivity", "specificity"
    )


def compare_auc(
    y: Column,
    score: Column,
    other: Column,
    *,
    level: float = 0.95,
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """DeLong's paired test, in one row: both AUCs, their `difference` with its limits, `z` and `p_value`."""
    _pandas.require_same_order({"y": y, "score": score, "other": other})
    scores = scores_of(score, direction), scores_of(other, direction)
    found = json.loads(_core.compare_auc(cases_of(y, positive)[0], *scores, level))
    return pl.DataFrame([found], schema=dict.fromkeys(found, pl.Float64))


def _covariate_columns(covariates: Table) -> list[Floats]:
    if not _frames.has_names(covariates) and np.ndim(covariates) == 1:
        covariates = _frames.to_series(covariates, "covariate").to_frame()
    is_named = _frames.has_names(covariates)
    matrix = _frames.as_numbers(_frames.to_frame(covariates) if is_named else _frames.to_array(covariates))
    columns: list[Floats] = []
    for j, (name, values) in enumerate(zip(matrix.labels(), matrix.values.T, strict=True)):
        _outcome.require_complete(name, np.isnan(values))
        dummies = [values == code for code in range(1, len(matrix.levels[j]))] if j in matrix.levels else [values]
        columns += [np.ascontiguousarray(dummy, dtype=float) for dummy in dummies]
    return columns


def adjusted_auc(
    y: Column,
    score: Column,
    covariates: Table,
    *,
    placement: str = "normal",
    level: float = 0.95,
    draws: int = 500,
    random_state: int = 0,
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """The covariate-adjusted AUC and Youden index (Janes and Pepe), with bootstrap intervals.

    Each case is placed among controls with its covariates, by a linear model of the controls' scores with
    `"normal"` or `"empirical"` errors. `covariates` is a table, or one column such as a fitted cut-off.
    """
    _pandas.require_same_order({"y": y, "score": score, "covariates": covariates})
    bootstrap = level, _settings.count("draws", draws, least=0), _settings.seed(random_state)
    data = cases_of(y, positive)[0], scores_of(score, direction), _covariate_columns(covariates)
    return pl.DataFrame(json.loads(_core.adjusted(*data, json.dumps(placement), bootstrap, [])[0]), schema=_ESTIMATES)


def adjusted_roc_curve(
    y: Column,
    score: Column,
    covariates: Table,
    *,
    grid: int | Sequence[float] = 101,
    placement: str = "normal",
    positive: Label | None = None,
    direction: str = "higher",
) -> pl.DataFrame:
    """The curve of `adjusted_auc`, at the false-positive rates of `grid`."""
    _pandas.require_same_order({"y": y, "score": score, "covariates": covariates})
    data, rates = (cases_of(y, positive)[0], scores_of(score, direction), _covariate_columns(covariates)), _rates(grid)
    curve = _core.adjusted(*data, json.dumps(placement), (0.95, 0, 0), rates)[1]
    return pl.DataFrame({"false_positive_rate": rates, "sensitivity": pl.Series(curve, dtype=pl.Float64)})


def concordance(
    time: Column, status: Column, risk: Column, *, sample_weight: Column = None, positive: Label | None = None
) -> float | None:
    """Harrell's concordance: the share of ordered pairs in which the earlier event has the higher risk.

    `positive` is the status of an event, and is needed unless that is 1 and censoring is 0.
    """
    _pandas.require_same_order({"time": time, "status": status, "risk": risk, "sample_weight": sample_weight})
    times = _survival.times_of({"time": _outcome.to_values(time), "status": _outcome.to_values(status)}, positive)
    return _core.concordance(times, scores_of(risk), weights_of(sample_weight, len(times.time)))


def time_auc(
    time: Column,
    status: Column,
    risk: Column,
    horizon: float,
    *,
    sample_weight: Column = None,
    positive: Label | None = None,
) -> float:
    """The AUC for an event by the `horizon` against none by then, with Kaplan–Meier weights for censoring.

    >>> time_auc([1, 2, 3, 6, 7], [1, 0, 1, 1, 0], [0.9, 0.1, 0.4, 0.5, 0.2], 5)
    0.7142857142857143
    """
    _pandas.require_same_order({"time": time, "status": status, "risk": risk, "sample_weight": sample_weight})
    columns = {"time": _outcome.to_values(time), "status": _outcome.to_values(status)}
    times = _survival.times_of(columns, positive, horizon=horizon)
    is_case, weights = _core.at_horizon(times, weights_of(sample_weight, len(times.time)))
    return _core.auc(is_case, scores_of(risk), weights)


def recovery(estimate: Column, truth: Column) -> dict[str, int]:
    """How the non-zero entries of `estimate` match those of `truth`.

    >>> recovery([1.2, 0, 0.3, 0], [1, 1, 0, 0])
    {'true_selected': 1, 'false_selected': 1, 'true_missed': 1, 'true_zero': 1}
    """
    _pandas.require_same_order({"estimate": estimate, "truth": truth})
    chosen, real = np.ravel(estimate) != 0, np.ravel(truth) != 0
    if len(chosen) != len(real):
        raise ValueError(f"estimate has {len(chosen)} entries and truth has {len(real)}")
    cells = chosen & real, chosen & ~real, ~chosen & real, ~chosen & ~real
    names = "true_selected", "false_selected", "true_missed", "true_zero"
    return {name: int(cell.sum()) for name, cell in zip(names, cells, strict=True)}
