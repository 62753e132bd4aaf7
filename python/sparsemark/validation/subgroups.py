"""The subgroups within which a rule is measured."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sparsemark._inputs import _frames, _pandas, _text
from sparsemark._inputs._sample import Arguments, columns_given, names_columns
from sparsemark._types import Codes, Column, Table

#: A numeric column with more values than this is cut into thirds.
_MOST_VALUES = 10
#: A limit between thirds has the fewest digits that part them well, so that it is no patient's own value.
_LIMIT_DIGITS = range(2, 18)
#: Rounding may move a limit past this share of the rows.
_MOST_MOVED = 0.03
MISSING = "(missing)"


class Subgroup(NamedTuple):
    by: str
    name: str
    rows: Codes


def columns_of(X: Table, given: Column, role: str) -> dict[str, pl.Series]:
    """Columns that are given by name or as values."""
    if given is None:
        return {}
    _pandas.require_same_order({"X": X, role: given})
    table = _frames.to_frame(X) if _frames.has_names(X) else _frames.to_cells(X)
    named = columns_given(X, table, given, role)
    if isinstance(table, pl.DataFrame) and names_columns(given, table):
        return {name: table.get_column(name) for name in named}
    if list(named) == [role]:
        # A series keeps its name, and the order of its levels.
        return {str(getattr(given, "name", None) or role): _frames.to_series(given)}
    return {name: _frames.to_series(values) for name, values in named.items()}


def without(arguments: Arguments, names: Collection[str]) -> Arguments:
    """With these columns no longer among the markers."""
    markers = arguments.markers
    if not isinstance(markers, pl.DataFrame) or not names:
        return arguments
    kept = [name for name in markers.columns if name not in names]
    if not kept:
        raise ValueError("the table has no column besides the outcome and the subgroups. Add a marker")
    return replace(arguments, markers=markers[kept])


def subgroups_of(by: str, values: pl.Series, kept: Codes, *, may_cut: bool = True) -> list[Subgroup]:
    """A subgroup for each value, in order, or for each third of a quantity. Its rows are counted among `kept`."""
    values = values.alias("key").gather(kept)
    values = values.fill_nan(None) if values.dtype.is_float() else values
    if may_cut and values.dtype.is_numeric() and values.drop_nulls().n_unique() > _MOST_VALUES:
        values = _thirds(values.cast(pl.Float64))
    members = values.to_frame().with_row_index().group_by("key").agg("index").sort("key", nulls_last=True)
    names = members.select(_text.labels(pl.col("key")).fill_null(MISSING)).to_series()
    rows = (np.asarray(each, dtype=np.int64) for each in members["index"])
    return [Subgroup(by, name, own) for name, own in zip(names, rows, strict=True)]


def _thirds(values: pl.Series) -> pl.Series:
    known = np.sort(values.drop_nulls().to_numpy())
    limits = sorted({_rounded(limit, known) for limit in np.quantile(known, [1 / 3, 2 / 3])})
    texts = [np.format_float_positional(limit, trim="-") for limit in limits]
    names = [f"up to {texts[0]}", *(f"over {low} to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    places = pl.Series("key", np.searchsorted(limits, values.to_numpy())).set(values.is_null(), None)
    return pl.Series("key", names, dtype=pl.Enum(names)).gather(places)


def _rounded(limit: float, rising: Any) -> float:
    def moved(other: float) -> int:
        return int(np.ptp(np.searchsorted(rising, [limit, other], side="right")))

    candidates = (float(f"{limit:.{digits}g}") for digits in _LIMIT_DIGITS)
    return next(each for each in candidates if moved(each) <= _MOST_MOVED * len(rising))
