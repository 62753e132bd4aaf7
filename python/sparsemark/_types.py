"""Type names that the package shares."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.int64]

#: A Polars or pandas frame, a LazyFrame, or anything that NumPy makes a matrix of.
Table: TypeAlias = Any
#: A column's name, or its values.
Column: TypeAlias = Any
#: Names, positions, or a Polars selector.
Columns: TypeAlias = str | int | pl.Expr | Sequence[str | int | pl.Expr] | None
Label: TypeAlias = str | int | float | bool
Grid: TypeAlias = float | Sequence[float] | Floats | None
