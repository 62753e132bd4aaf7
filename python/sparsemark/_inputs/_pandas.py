"""What pandas objects carry besides their values: names, an index and categories. pandas is never imported."""

from collections.abc import Mapping
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from sparsemark._types import Table


def is_frame(table: Table) -> bool:
    return hasattr(table, "iloc") and getattr(table, "ndim", 0) == 2


def is_category(values: Any) -> bool:
    return hasattr(getattr(values, "dtype", None), "categories") and hasattr(values, "isna")


def _is_default(labels: Any) -> bool:
    """Whether an index is pandas' own 0, 1, 2, …, which names nothing."""
    return all(isinstance(label, Integral) and label == at for at, label in enumerate(labels))


def has_names(table: Table) -> bool:
    """Whole numbers, such as Entrez ids, are names too."""
    if not is_frame(table) or _is_default(table.columns):
        return False
    return any(isinstance(name, str | Integral) for name in table.columns)


def cells(values: Any, name: str = "") -> pl.Series:
    """A column's values in their own type, with null where they are missing. The bins of `pd.cut` become text."""
    items = np.array(values.astype(object))
    items[np.asarray(values.isna())] = None
    return pl.Series(name, [str(item) if hasattr(item, "closed") else item for item in items], strict=False)


def to_enum(values: Any, name: str) -> pl.Series:
    """A category, with its levels in their declared order."""
    levels = cells(values.dtype.categories).cast(pl.String)
    codes = pl.Series(getattr(values, "array", values).codes).cast(pl.Int64).replace(-1, None)
    return levels.cast(pl.Enum(levels)).gather(codes).alias(name)


def require_same_order(arguments: Mapping[str, Any]) -> None:
    """Rows are paired by position, so indexes that pair them otherwise are refused. A tuple is several columns."""
    indexes = [
        (role, part.index)
        for role, given in arguments.items()
        for part in (given if isinstance(given, tuple) else [given])
        if hasattr(part, "iloc")
    ]
    for (role, index), (other_role, other) in combinations(indexes, 2):
        if len(index) != len(other) or index.equals(other):
            continue
        labels, other_labels = set(index), set(other)
        # A default index shares some numbers with any index of row numbers, and that says nothing.
        are_both_named = not (_is_default(index) or _is_default(other))
        if labels != other_labels and not (are_both_named and labels & other_labels):
            continue
        for row, (label, other_label) in enumerate(zip(index, other, strict=True), start=1):
            if str(label) != str(other_label):
                name = "" if index.name is None else f" {index.name!r}"
                raise ValueError(
                    f"the pandas index{name} is in one order in {role} and in another in {other_role} (row {row} is "
                    f"{label!r} and {other_label!r}). Align them with {other_role}.reindex({role}.index), or pair "
                    f"the rows by position with {other_role}.to_numpy()"
                )
