"""SciPy's sparse matrices. Importing SciPy takes a while, so this is loaded only when one is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from sparsemark._types import Codes, Floats


class SparseColumns(csc_array):  # type: ignore[misc]
    """With the length of an array, and the form that the crate reads."""

    def __len__(self) -> int:
        return int(self.shape[0])

    @property
    def compressed(self) -> tuple[Codes, NDArray[np.uint32], Floats, int]:
        rows = np.ascontiguousarray(self.indices, dtype=np.int32).view(np.uint32)
        return self.indptr.astype(np.int64), rows, np.ascontiguousarray(self.data), len(self)


def by_columns(table: Any) -> SparseColumns:
    """The user's own matrix is never changed."""
    if table.ndim != 2:
        raise ValueError(
            f"a sparse table needs rows and columns, not the shape {table.shape}. For one row, give X[[i]]"
        )
    if table.dtype.kind not in "biuf" or 0 in table.shape:
        raise ValueError(f"a sparse table needs real numbers in rows and columns, not {table.dtype} in {table.shape}")
    columns = SparseColumns(table.tocsc(), dtype=np.float64)
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return columns
