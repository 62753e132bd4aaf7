"""Measures as Polars expressions, for `select`, `group_by().agg` and `over`.

A group that lacks a class gives null. The keywords are those of `sparsemark.metrics`.

>>> table = pl.DataFrame({"site": ["a", "a", "b", "b"], "y": [0, 1, 0, 1], "score": [1, 2, 2, 1]})
>>> table.group_by("site", maintain_order=True).agg(auc("y", "score"))["auc"].to_list()
[1.0, 0.0]
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from sparsemark import _text, metrics

__all__ = ["auc", "best_cutoff", "youden"]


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


def youden(y: str | pl.Expr, score: str | pl.Expr, cutoff: float | None = None, **keywords: Any) -> pl.Expr:
    """The Youden index at `cutoff`; without one, at the group's own best cut-off, which flatters it."""

    def compute(labels: pl.Series, scores: pl.Series) -> float | None:
        if cutoff is None:
            return metrics.best_cutoff(labels, scores, **keywords).youden
        return float(metrics.evaluate(labels, scores, cutoff, **keywords)["estimate"][0])

    return _measure("youden", y, score, compute)


def best_cutoff(y: str | pl.Expr, score: str | pl.Expr, **keywords: Any) -> pl.Expr:
    """The best cut-off."""
    return _measure(
        "best_cutoff", y, score, lambda labels, scores: metrics.best_cutoff(labels, scores, **keywords).cutoff
    )
