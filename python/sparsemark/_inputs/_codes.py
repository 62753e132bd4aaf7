"""Codes for missing that new rows have, and that a model was not fitted with."""

from typing import Any

import numpy as np
import polars as pl

from sparsemark._inputs import _frames
from sparsemark._inputs._reading import Reading
from sparsemark._types import Table


def without_codes(X: Table, codes: Any) -> Table:
    """With these `missing_values` made null."""
    reading = Reading.of(None, None, codes)
    if not (reading.missing_numbers or reading.missing_words):
        return X
    if not _frames.has_names(X):
        values = _frames.to_array(X)
        return np.where(np.isin(values, reading.missing_numbers), np.nan, values)

    def cleared(column: pl.Series) -> pl.Series:
        cells = column.alias("")
        is_code = [value for value in cells.drop_nulls().unique() if reading.means_missing(str(value))]
        return cells.set(cells.is_in(is_code), None).alias(column.name) if is_code else column

    return pl.DataFrame([cleared(column) for column in _frames.to_frame(X)])
