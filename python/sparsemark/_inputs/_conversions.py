"""What a table has been converted to, so that the fits and checks of one call convert it once."""

from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from sparsemark._inputs import _frames, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._storage import Cells


class Conversions:
    def __init__(self) -> None:
        self._known: list[tuple[pl.DataFrame, Reading, Matrix]] = []
        self._transposed: list[tuple[Cells, Cells]] = []
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process converts for itself, which is quicker than being sent both."""
        return Conversions, ()

    def of(self, frame: pl.DataFrame, reading: Reading) -> Matrix:
        for known, rules, matrix in self._known:
            if known is frame and rules == reading:
                return matrix
        self._known.append((frame, reading, matrix := _frames.to_matrix(frame, reading)))
        return matrix

    def by_columns(self, values: Cells) -> Cells:
        """A large array with each column in one piece. Threads that ask at once get the same copy."""
        if _storage.is_sparse(values) or values.flags.f_contiguous or not _storage.is_large(values.shape):
            return values
        with self._lock:
            for known, copy in self._transposed:
                if known is values:
                    return copy
            self._transposed.append((values, copy := np.asfortranarray(values)))
        return copy
