"""A model's formulas as native Polars expressions: the one mirror of the crate's `Model::predict`."""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

import polars as pl
import polars.selectors as cs

from sparsemark._inputs import _spelling, _text

T = TypeVar("T")
Content = dict[str, Any]

#: In the order of the crate's `Zone`.
ZONES = ("rule_out", "grey", "rule_in")

#: A chain of sums runs fastest, but planning a longer one takes quadratic time.
_LONGEST_CHAIN = 24
#: How a limit starts. Only a positive one may be multiplied.
_ANY_LIMIT = r"[+-]?[\d.]"
_POSITIVE_LIMIT = r"\+?[0.]*[1-9]"
_INFINITE = pl.lit(True).alias("a marker is infinite: replace that value")
_NUMBERS = cs.numeric() | cs.boolean() | cs.by_dtype(pl.Null)


@dataclass
class Outputs(Generic[T]):
    """A model's results, as values or as expressions."""

    scores: list[T]
    means: list[T]
    cutoff: T | None = None
    calls: T | None = None
    zones: T | None = None
    imputed: T | None = None

    def named(self, model: Content) -> dict[str, T]:
        """The result columns, in order."""
        output = model["output"]
        keys = output["labels"] if output["kind"] == "classes" else range(len(self.scores))

        def each(name: str, values: list[T]) -> dict[str, T]:
            if len(values) == 1:
                return {name: values[0]}
            return {f"{name}_{key}": value for key, value in zip(keys, values, strict=False)}

        columns = each("score", self.scores)
        if self.calls is None:
            columns |= each("prediction", self.means)
        else:
            probability = f"probability_{output['labels'][1]}" if output.get("is_case_assumed") else "probability"
            columns |= {"prediction": self.calls} | each(probability, self.means)
        if self.zones is not None:
            columns["zone"] = self.zones
        if self.cutoff is not None and output.get("cutoff", {}).get("terms"):
            columns["cutoff"] = self.cutoff
        if self.imputed is not None:
            columns["n_imputed"] = self.imputed
        return columns


def outputs(model: Content, *, allows_unseen: bool) -> dict[str, pl.Expr]:
    cells = [_cells(source, allows_unseen) for source in model["inputs"]]
    values = [_prepared(source, each) for source, each in zip(model["inputs"], cells, strict=True)]
    sums = [_formula(formula, values) for formula in model["predictors"]]
    imputed = None
    if model["limits_imputation"]:
        pairs = list(zip(model["inputs"], cells, strict=True))
        imputed = _count_missing([each for source, each in pairs if source["fill"] is not None])
        markers = [each for source, each in pairs if source["role"] == "marker"]
        sums = [pl.when(2 * _count_missing(markers) <= len(markers)).then(total) for total in sums]
    found = _outputs(model, sums, values)
    found.imputed = imputed
    return found.named(model)


def _outputs(model: Content, scores: list[pl.Expr], values: list[pl.Expr]) -> Outputs[pl.Expr]:
    """An infinite input that no step has refused makes its score infinite, and the prediction refuses that.

    Checking each column would double the time of a plain panel.
    """
    output = model["output"]
    checked = [_refusing_infinity(total) for total in scores]
    if output["kind"] == "binary":
        return _binary_outputs(output, scores[0], values)
    if output["kind"] == "classes":
        likeliest = pl.when(_total(checked).is_not_null()).then(pl.concat_list(scores).list.arg_max())
        calls = likeliest.replace_strict(
            dict(enumerate(output["labels"])), return_dtype=pl.Series(output["labels"]).dtype
        )
        means = [1 / (1 + _total([(other - own).exp() for other in scores if other is not own])) for own in scores]
        return Outputs(scores, means, calls=calls)
    return Outputs(scores, [total.exp() if output.get("log", True) else total for total in checked])


def _binary_outputs(output: Content, score: pl.Expr, values: list[pl.Expr]) -> Outputs[pl.Expr]:
    own = output["cutoff"]

    def cutoff_at(constant: float) -> pl.Expr:
        if not own["terms"]:
            return pl.lit(float(constant))
        return _refusing_infinity(_formula(own | {"intercept": constant}, values))

    def reaches(cutoff: pl.Expr) -> pl.Expr:
        checked = _refusing_infinity(score)
        return checked <= cutoff if output["low_is_positive"] else checked >= cutoff

    cutoff = cutoff_at(own["intercept"])
    is_case = reaches(cutoff)
    found = Outputs([score], [], cutoff, _call(is_case, *output["labels"]))
    if line := output["calibration"]:
        margin = score - cutoff_at(0.0) if own["terms"] and not output["log_odds"] else score
        if line["link"] == "log_odds":
            found.means = [1 / (1 + (margin * -line["slope"] - line["intercept"]).exp())]
        else:
            found.means = [1 - (-(margin * line["slope"] + line["intercept"]).exp()).exp()]
    elif output["log_odds"]:
        found.means = [1 / (1 + (-score).exp())]
    if output["rule_out"] is not None:
        is_kept = reaches(cutoff_at(output["rule_out"]))
        rule_out, grey, rule_in = map(pl.lit, ZONES)
        found.zones = pl.when(is_case).then(rule_in).when(is_kept).then(grey).when(~is_kept).then(rule_out)
    return found


def _refusing_infinity(value: pl.Expr) -> pl.Expr:
    """A failed cast is the only error that a native expression can raise."""
    return value.fill_null(pl.when(value.abs() == math.inf).then(_INFINITE).cast(pl.Null))


def _label(label: Any) -> pl.Expr:
    return pl.lit(label, dtype=pl.Series([label]).dtype)


def _call(is_case: pl.Expr, control: Any, case: Any) -> pl.Expr:
    if (control, case) == (0, 1):
        return is_case.cast(pl.Series([case]).dtype)
    return pl.when(is_case).then(_label(case)).when(~is_case).then(_label(control))


def _total(terms: list[pl.Expr]) -> pl.Expr:
    return reduce(operator.add, terms) if len(terms) <= _LONGEST_CHAIN else pl.sum_horizontal(terms, ignore_nulls=False)


def _count_missing(cells: list[pl.Expr]) -> pl.Expr:
    if not cells:
        return pl.repeat(0, pl.len(), dtype=pl.Int64)
    return _total([each.is_null().cast(pl.Int64) for each in cells])


def _cells(source: Content, allows_unseen: bool) -> pl.Expr:
    """An input as numbers, or as positions among its levels. A level that is new, if allowed, is NaN."""
    name, reading = source["name"], source["reading"]
    column = _text.column(name)
    if source["levels"] is not None:
        return _positions(column, source["levels"], reading, allows_unseen)
    kind = pl.dtype_of(column)
    # Polars picks the branch as it plans. A date has none, and fails as text.
    numbers = column.cast(pl.Float64, strict=False)
    for code in {*reading["missing_numbers"], *pl.Series(reading["missing_numbers"], dtype=pl.Float32)}:
        numbers = numbers.replace(code, None)
    value = pl.when(kind.matches(_NUMBERS)).then(numbers).otherwise(_from_text(column.cast(pl.String), reading))
    is_plain = source["fill"] is None and not _has_scale(source)
    return value if is_plain else _refusing_infinity(value.replace(math.nan, None))


def _missing_words(reading: Content) -> list[str]:
    return list({"", *(word.strip().lower() for word in reading["missing_words"])})


def _is_code(text: pl.Expr, reading: Content) -> pl.Expr:
    return text.cast(pl.Float64, strict=False).is_in(reading["missing_numbers"]).fill_null(False)


def _positions(column: pl.Expr, levels: list[str], reading: Content, allows_unseen: bool) -> pl.Expr:
    labels = _text.labels(column)
    is_missing = labels.str.strip_chars().str.to_lowercase().is_in(_missing_words(reading))
    if reading["missing_numbers"]:
        is_missing |= _is_code(labels.str.strip_chars(), reading)
    labels = _spelling.as_levels(labels, levels)
    if allows_unseen:
        positions = labels.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Float64)
        return pl.when(~is_missing).then(positions.fill_null(math.nan))
    return pl.when(~is_missing).then(labels).cast(pl.Enum(levels)).to_physical().cast(pl.Float64)


def _from_text(text: pl.Expr, reading: Content) -> pl.Expr:
    """Text that no rule reads is left to fail in the cast."""
    stripped = text.str.strip_chars()
    number = stripped.str.to_lowercase().replace(_missing_words(reading), None)
    factor = pl.lit(1.0)
    for signs, multiple in ((r"(?:<=?|≤)", reading["below_limit"]), (r"(?:>=?|≥)", reading["above_limit"])):
        if multiple is not None:
            number = number.str.replace(rf"^{signs}\s*({_ANY_LIMIT if multiple == 1 else _POSITIVE_LIMIT})", "$1")
            factor = pl.when(stripped.str.contains(f"^{signs}")).then(multiple).otherwise(factor)
    if reading["missing_numbers"]:
        factor = pl.when(~_is_code(stripped, reading)).then(factor)
    return number.cast(pl.Float64) * factor


def _has_scale(source: Content) -> bool:
    return source["scale"]["floor"] is not None or source["scale"]["ceiling"] is not None


def _prepared(source: Content, cells: pl.Expr) -> pl.Expr:
    value = cells if source["fill"] is None else cells.fill_null(source["fill"])
    if source["levels"] is not None:
        return value.replace(math.nan, None)
    scale = source["scale"]
    if _has_scale(source):
        value = value.clip(scale["floor"], scale["ceiling"])
    return value.log() if scale["log"] else value


def _formula(formula: Content, values: list[pl.Expr]) -> pl.Expr:
    intercept = float(formula["intercept"])
    if not formula["terms"]:
        return pl.repeat(intercept, pl.len(), dtype=pl.Float64)
    terms = [
        reduce(operator.mul, (_factor(factor, values[factor["input"]]) for factor in term["factors"]))
        * term["coefficient"]
        for term in formula["terms"]
    ]
    total = _total([terms[0] + intercept if intercept else terms[0], *terms[1:]])
    # Polars takes NaN to be above any cut-off, and `fill_nan` would compute the sum twice.
    return total.replace(math.nan, None)


def _factor(factor: Content, value: pl.Expr) -> pl.Expr:
    if factor["kind"] == "level":
        return value.eq(factor["level"]).cast(pl.Float64)
    if factor["kind"] == "effects":
        return value.cast(pl.Int64).replace_strict(dict(enumerate(factor["values"])), return_dtype=pl.Float64)
    if factor["kind"] == "curve":
        return _curve(value.replace(math.nan, None), **factor["spline"])
    return value


def _curve(value: pl.Expr, low: float, high: float, knots: list[float], weights: list[float]) -> pl.Expr:
    position = ((value - low) / (high - low)).clip(0.0, 1.0)
    pairs, centred = list(zip(knots, weights, strict=True)), position - 0.5
    linear = sum(weight * (knot - 0.5) for knot, weight in pairs)
    square = sum(weight * ((knot - 0.5) ** 2 - 1 / 12) / 4 for knot, weight in pairs)
    gaps = [(((position - knot).abs() - 0.5) ** 2 - 0.25) ** 2 * (-weight / 24) for knot, weight in pairs]
    # The clip would hide an infinite value.
    zero = _refusing_infinity(value) * 0
    return _total([zero + centred * linear, (centred**2 - 1 / 12) * square + sum(weights) / 720, *gaps])
