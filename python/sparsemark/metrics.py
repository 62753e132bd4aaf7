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
from typing import Any, cast

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _frames, _outcome, _pandas, _spelling, _survival, _text
from sparsemark._types import Column, Flags, Floats, Label, Table

__all__ = [
    "BestCutoff",
    "adjusted_auc",
    "adjusted_roc_curve",
    "auc",
    "best_cutoff",
    "compare_auc",
    "concordance",
    "confusion",
    "evaluate",
    "recovery",
    "roc_curve",
]

_ESTIMATES = {"measure": pl.String, "estimate": pl.Float64, "lower": pl.Float64, "upper": pl.Float64}
_COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives")


def _name(values: Column, default: str) -> str:
    return str(getattr(values, "name", None) or default)


def _cases(y: Column, positive: Label | None) -> tuple[Flags, Label]:
    """Which rows are cases, and their label. One class alone is left for the measure to refuse."""
    values = _outcome.to_values(y)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"y must hold one label for each row, and has the shape {values.shape}")
    classes = _outcome.Classes.of(_name(y, "y"), values)
    if len(classes.labels) == 1 and (positive is not None or classes.labels[0] in (0, 1)):
        positive = 1 if positive is None else positive
        is_case = _spelling.position(positive, classes.labels.tolist()) is not None
        return np.full(len(values), is_case), positive
    case = classes.case(positive, must_be_clear=True)
    return classes.codes == case, classes.labels.tolist()[case]


def _sign(direction: str) -> float:
    return _settings.pick("direction", direction, {"higher": 1.0, "lower": -1.0})


def _ranks(score: Column) -> dict[str, float]:
    """The number that each level of an ordered category counts as. Any other score has none."""
    dtype = getattr(score, "dtype", None)
    if not (isinstance(dtype, pl.Enum) or getattr(dtype, "ordered", False)):
        return {}
    levels = cast(pl.Enum, _frames.to_series(score).dtype).categories
    numbers = levels.cast(pl.Float64, strict=False).to_numpy()
    are_rising = np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()
    return dict(zip(levels, map(float, numbers if are_rising else range(len(levels))), strict=True))


def _numbers(name: str, score: Column) -> Floats:
    if ranks := _ranks(score):
        return _frames.to_series(score).alias("").replace_strict(ranks, return_dtype=pl.Float64).to_numpy()
    values = _outcome.to_values(score)
    if values.dtype.kind in "OU" and not _text.looks_numeric(_frames.to_series(values).cast(pl.String)):
        raise ValueError(
            f"{name} holds text in no declared order. If its levels are grades, cast it to a pl.Enum or an ordered "
            "pandas category that lists them from the lowest"
        )
    return _outcome.to_floats(name, values)


def _scores(score: Column, direction: str = "higher") -> Floats:
    name = _name(score, "score")
    values = _numbers(name, score)
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one number for each row, and has the shape {values.shape}")
    _outcome.require_complete(name, np.isnan(values))
    return values if _sign(direction) > 0 else -values


def _weights(sample_weight: Column, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _outcome.to_floats("sample_weight", _outcome.to_values(sample_weight))
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must hold one number for each of {rows} rows, not the shape {weights.shape}")
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be finite and at least 0, and is not in row {is_valid.argmin() + 1}")
    return weights


def auc(
    y: Column, score: Column, *, sample_weight: Column = None, positive: Label | None = None, direction: str = "higher"
) -> float:
    """The area under the ROC curve; a tied pair counts one half. `evaluate` gives its interval.

    >>> auc([0, 0, 1, 1], [0.1, 0.7, 0.7, 0.9])
    0.875
    """
    _pandas.require_same_order({"y": y, "score": score, "sample_weight": sample_weight})
    is_case = _cases(y, positive)[0]
    return _core.auc(is_case, _scores(score, direction), _weights(sample_weight, len(is_case)))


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
    (is_case, label), sign = _cases(y, positive), _sign(direction)
    weights = _weights(sample_weight, len(is_case))
    chosen, indices, ties = _core.best_cutoff(is_case, _scores(score, direction), _settings.to_json(goal), weights)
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
    if isinstance(cutoff, str) and (ranks := _ranks(score)):
        place = _spelling.position(cutoff, list(ranks))
        if place is None:
            raise ValueError(f"cutoff is {cutoff!r}, but the score has the levels {', '.join(map(repr, ranks))}")
        cutoff = list(ranks.values())[place]
    if isinstance(by, str) or isinstance(cutoff, str):
        raise TypeError("cutoff and by take values, not names: pass table[name], or best_cutoff(y, score).cutoff")
    is_case, scores = _cases(y, positive)[0], _scores(score, direction)
    cutoffs = _scores(cutoff if np.ndim(cutoff) else pl.Series("cutoff", [float(cutoff)]), direction)
    keys = None if by is None else _frames.to_series(by).alias(_name(by, "group"))
    for name, length in {"score": len(scores), "cutoff": len(cutoffs), "by": 1 if keys is None else len(keys)}.items():
        if length != len(is_case) and (length != 1 or name == "score" or (name == "by" and keys is not None)):
            raise ValueError(f"{name} has {length} rows and y has {len(is_case)}")
    margins = np.clip(scores - cutoffs, -1e100, 1e100)
    ranked = margins if len(cutoffs) > 1 else scores
    weights = _weights(sample_weight, len(is_case))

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
    is_case, scores = _cases(y, positive)[0], _scores(score, direction)
    weights = _weights(sample_weight, len(is_case))
    if grid is not None:
        rates = _rates(grid)
        sensitivities = _core.sensitivities(is_case, scores, rates, weights)
        return pl.DataFrame({"false_positive_rate": rates, "sensitivity": sensitivities})
    points = _points(_core.roc_points(is_case, scores, weights), _sign(direction)).reverse()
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
    scores = _scores(score, direction), _scores(other, direction)
    found = json.loads(_core.compare_auc(_cases(y, positive)[0], *scores, level))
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
    data = _cases(y, positive)[0], _scores(score, direction), _covariate_columns(covariates)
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
    data, rates = (_cases(y, positive)[0], _scores(score, direction), _covariate_columns(covariates)), _rates(grid)
    curve = _core.adjusted(*data, json.dumps(placement), (0.95, 0, 0), rates)[1]
    return pl.DataFrame({"false_positive_rate": rates, "sensitivity": pl.Series(curve, dtype=pl.Float64)})


def concordance(
    time: Column, status: Column, risk: Column, *, sample_weight: Column = None, positive: Label | None = None
) -> float | None:
    """Harrell's concordance: the share of ordered pairs in which the earlier event has the higher risk.

    `positive` is the status of an event, and is needed unless that is 1 and censoring is 0.
    """
    _pandas.require_same_order({"time": time, "status": status, "risk": risk, "sample_weight": sample_weight})
    columns = {"time": _outcome.to_values(time), "status": _outcome.to_values(status)}
    times, events = _survival.times_and_events(columns, positive)
    return _core.concordance(times, events, _scores(risk), _weights(sample_weight, len(times)))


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
