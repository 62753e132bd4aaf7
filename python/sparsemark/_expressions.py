"""A model's formulas as native Polars expressions."""

import operator
from functools import reduce
from typing import Any, TypeVar

import polars as pl

from sparsemark import _text

T = TypeVar("T")
Content = dict[str, Any]


def name_outputs(model: Content, scores: list[T], means: list[T], cutoff: T | None, calls: T | None) -> dict[str, T]:
    """A model's result columns, in order, whether they are values or expressions."""
    output = model["output"]
    keys = output["labels"] if output["kind"] == "classes" else range(len(scores))

    def each(name: str, values: list[T]) -> dict[str, T]:
        return {name: values[0]} if len(values) == 1 else {f"{name}_{k}": v for k, v in zip(keys, values, strict=False)}

    if calls is None:
        return each("score", scores) | each("prediction", means)
    named = each("score", scores) | {"prediction": calls} | each("probability", means)
    return named | {"cutoff": cutoff} if cutoff is not None and output.get("cutoff", {}).get("terms") else named


def outputs(model: Content, *, strict: bool) -> dict[str, pl.Expr]:
    output = model["output"]
    scores = [_formula(model, formula, strict) for formula in model["predictors"]]
    if output["kind"] == "binary":
        own = output["cutoff"]
        cutoff = _formula(model, own, strict) if own["terms"] else pl.lit(float(own["intercept"]))
        means = [1 / (1 + (-scores[0]).exp())] if output["log_odds"] else []
        return name_outputs(model, scores, means, cutoff, _call(scores[0] >= cutoff, *output["labels"]))
    if output["kind"] == "classes":
        top = pl.when(_total(scores).is_not_null()).then(pl.max_horizontal(scores))
        odds = [(score - top).exp() for score in scores]
        first = pl.coalesce(
            pl.when(s == top).then(_label(label)) for s, label in zip(scores, output["labels"], strict=True)
        )
        return name_outputs(model, scores, [each / _total(odds) for each in odds], None, first)
    return name_outputs(model, scores, [s.exp() if output.get("log", True) else s for s in scores], None, None)


def _label(label: Any) -> pl.Expr:
    return pl.lit(label, dtype=pl.Series([label]).dtype)


def _call(is_case: pl.Expr, control: Any, case: Any) -> pl.Expr:
    if (control, case) == (0, 1):
        return is_case.cast(pl.Series([case]).dtype)
    return pl.when(is_case).then(_label(case)).when(~is_case).then(_label(control))


def _total(terms: list[pl.Expr]) -> pl.Expr:
    # A chain runs fastest, but planning a long one takes quadratic time.
    return reduce(operator.add, terms) if len(terms) <= 24 else pl.sum_horizontal(terms, ignore_nulls=False)


def _formula(model: Content, formula: Content, strict: bool) -> pl.Expr:
    intercept = float(formula["intercept"])
    if not formula["terms"]:
        return pl.repeat(intercept, pl.len(), dtype=pl.Float64)
    terms = [
        reduce(operator.mul, (_factor(model, factor, strict) for factor in term["factors"])) * term["coefficient"]
        for term in formula["terms"]
    ]
    total = _total([terms[0] + intercept if intercept else terms[0], *terms[1:]])
    # Polars takes NaN to be above any cut-off, and `fill_nan` would compute the sum twice.
    return total.replace(float("nan"), None)


def _factor(model: Content, factor: Content, strict: bool) -> pl.Expr:
    source = model["inputs"][factor["input"]]
    column, levels, share = _text.column(source["name"]), source["levels"], model["below_limit"]
    if levels is not None:
        values = factor.get("values") or [float(at == factor["level"]) for at in range(len(levels))]
        labels = column.cast(pl.String).cast(pl.Enum(levels), strict=strict)
        return labels.to_physical().replace_strict(range(len(levels)), values, return_dtype=pl.Float64)
    value = column.cast(pl.Float64) if share is None else _text.numbers(column, share)
    if source["fill"] is not None:
        value = value.replace(float("nan"), None).fill_null(source["fill"])
    return value if factor["kind"] == "value" else _curve(value, **factor["spline"])


def _curve(value: pl.Expr, low: float, high: float, knots: list[float], weights: list[float]) -> pl.Expr:
    position = ((value.replace(float("nan"), None) - low) / (high - low)).clip(0.0, 1.0)
    pairs, centred = list(zip(knots, weights, strict=True)), position - 0.5
    linear = sum(weight * (knot - 0.5) for knot, weight in pairs)
    square = sum(weight * ((knot - 0.5) ** 2 - 1 / 12) / 4 for knot, weight in pairs)
    gaps = [(((position - knot).abs() - 0.5) ** 2 - 0.25) ** 2 * (-weight / 24) for knot, weight in pairs]
    return _total([centred * linear, (centred**2 - 1 / 12) * square + sum(weights) / 720, *gaps])
