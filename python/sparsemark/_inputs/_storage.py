"""Tables that are not doubles in a dense array: narrower numbers, and sparse columns."""

from collections import Counter
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from sparsemark._core import MOST_COPIED_CELLS
from sparsemark._types import Codes, Floats

#: An array of doubles. A large one may have any of the narrow types instead, and one of any size may be sparse.
Cells: TypeAlias = Any

_NARROW = tuple(map(np.dtype, (np.float32, np.int8, np.uint8, np.int16, np.uint16, np.int32)))
#: Any mixture of these becomes one of those, also with nulls.
_NARROW_COLUMNS: tuple[type[pl.DataType], ...] = (pl.Float32, pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16)
#: Beside a quarter more than the array, for the pieces that Polars makes it from.
_SPARE_BYTES = 64 << 20


def is_sparse(table: Any) -> bool:
    return hasattr(table, "tocsc")


def is_large(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] * shape[1] > MOST_COPIED_CELLS


def compact(table: Any) -> Cells | None:
    """A table as the crate reads it in place, unless it is to become doubles."""
    if is_sparse(table):
        return import_module("sparsemark._inputs._sparse").by_columns(table)
    if isinstance(table, np.ndarray) and is_large(table.shape):
        values = table.view(np.uint8) if table.dtype == bool else table
        return np.require(values, requirements=["A", "E"]) if values.dtype in _NARROW else None
    return None


def types_kept(shape: tuple[int, int], types: list[type[pl.DataType]]) -> set[type[pl.DataType]]:
    """The types that are converted as they are: the narrow ones, if the frame is large and has mostly those."""
    if is_large(shape):
        counts = Counter(types)
        # Beside single precision, whole numbers of 32 bits would make all doubles.
        allowed = _NARROW_COLUMNS + (pl.Int32,) * (counts[pl.Int32] > counts[pl.Float32])
        narrow = {dtype for dtype in allowed if dtype in counts}
        if 2 * sum(counts[dtype] for dtype in narrow) > len(types):
            return narrow
    return {pl.Float64}


def converted(frame: pl.DataFrame, types: set[type[pl.DataType]]) -> Cells:
    """A frame of numbers of these `types` as one array, in the least width that holds them."""
    if is_large(frame.shape):
        if pl.Boolean in types:
            frame = frame.cast({pl.Boolean: pl.UInt8})
        # Polars ends the process when it cannot allocate, and NumPy raises an error that gives the size.
        width = pl.DataFrame(schema={str(dtype): dtype for dtype in types}).to_numpy().itemsize
        np.empty(frame.height * frame.width * width * 5 // 4 + _SPARE_BYTES, dtype=np.uint8)
    return frame.to_numpy()


def doubles(values: Cells) -> Floats:
    return np.asarray(values.toarray(order="F") if is_sparse(values) else values, dtype=np.float64)


def columns_at(values: Cells, columns: list[int]) -> Floats:
    return doubles(values[:, columns]) if columns else np.empty((values.shape[0], 0))


def narrow_columns_at(values: Cells, columns: list[int]) -> Cells:
    """As `columns_at`, but a dense array keeps its width."""
    return columns_at(values, columns) if is_sparse(values) else values.T[columns].T


def rows_at(values: Cells, rows: Codes) -> Cells:
    """A column-major array stays so, as the crate wants it."""
    if is_sparse(values):
        return compact(values[rows])
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values[rows]


def are_finite(values: Cells) -> bool:
    """A quick test, which a sum that overflows also fails."""
    with np.errstate(all="ignore"):
        return values.dtype.kind != "f" or bool(np.isfinite(values.sum()))
