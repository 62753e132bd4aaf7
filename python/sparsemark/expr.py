"""Measures as Polars expressions, for `select`, `group_by().agg` and `over`.

A group that lacks a class gives null. The keywords are those of `sparsemark.metrics`.

>>> table = pl.DataFrame({"site": ["a", "a", "b", "b"], "y": [0, 1, 0, 1], "score": [1, 2, 2, 1]})
>>> table.group_by("site", maintain_order=True).agg(auc("y", "score"))["auc"].to_list()
[1.0, 0.0]
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from sparsemark import metrics
from sparsemark._inputs import _text

__all__ = ["auc", "best_cutoff", "trivial_weighted_youden", "weighted_youden", "youden"]


def _measure(
    name: str, y: str | pl.Expr, score: str | pl.Expr, compute: Callable[[pl.Series, pl.Series], float | None]
) -> pl.Expr:
    def of_group(columns: Sequence[pl.Series]) -> pl.Series:
        labels, scores = columns
        return pl.Series([compute(labels, scores) if labels.n_unique() > 1 else None], dtype=pl.Float64)

    columns = [_text.column(given) if isinstance(given, str) else given for given in (y, score)]
    return pl.map_batches(columns, of_group, return_dtype=pl.Float64, returns_scalar=True).alias(name)


def auc(y: str | pl.Expr, score: str | pl.Expr, **keywords: Any) -> pl.Expr:
    """The area under the ROC curve."""
    return _measure("auc", y, score, lambda labels, scores: metrics.auc(labels, scores, **keywords))


def _index(measure: str, cutoff: float | None, **keywords: Any) -> Callable[[pl.Series, pl.Series], float | None]:
    def compute(labels: pl.Series, scores: pl.Series) -> float | None:
        if cutoff is None:
            index = getattr(metrics.best_cutoff(labels, scores, **keywords), measure)
        else:
            index = metrics.evaluate(labels, scores, cutoff, **keywords).filter(measure=measure)["estimate"].item()
        return None if index is None else float(index)

    return compute


def youden(y: str | pl.Expr, score: str | pl.Expr, cutoff: float | None = None, **keywords: Any) -> pl.Expr:
    """The plain Youden index at `cutoff`; without one, at the group's own best cut-off, which flatters it."""
    return _measure("youden", y, score, _index("youden", cutoff, **keywords))


def weighted_youden(
    y: str | pl.Expr, score: str | pl.Expr, cutoff: float | None = None, *, weight: float, **keywords: Any
) -> pl.Expr:
    """As `youden`, with this `weight` on sensitivity. Read it beside `trivial_weighted_youden`."""
    measure = "youden" if weight == 0.5 else "weighted_youden"
    return _measure("weighted_youden", y, score, _index(measure, cutoff, weight=weight, **keywords))


def trivial_weighted_youden(weight: float) -> pl.Expr:
    """The weighted index of calling every row or none, whichever is better."""
    if not 0 <= weight <= 1:
        raise ValueError(f"weight must be from 0 to 1, not {weight!r}")
    return pl.lit(abs(2.0 * weight - 1)).alias("trivial_weighted_youden")


def best_cutoff(y: str | pl.Expr, score: str | pl.Expr, **keywords: Any) -> pl.Expr:
    """The best cut-off."""
    return _measure(
        "best_cutoff", y, score, lambda labels, scores: metrics.best_cutoff(labels, scores, **keywords).cutoff
    )
