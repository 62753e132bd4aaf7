"""New rows, read as the fit read its own."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sparsemark._inputs import _frames, _pandas, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._model import Model
from sparsemark._types import Column, Floats, Table


@dataclass(frozen=True)
class Inputs:
    """The table that a fit was given, without its rows."""

    #: The estimator's class, for messages.
    owner: str
    #: None for an array.
    names: list[str] | None
    width: int
    #: The columns that no model of this fit may use, and whose cells therefore do not matter.
    ignored: list[int]
    offsets: list[str]
    imputes: bool

    def labels(self) -> list[str]:
        return self.names or _frames.default_names(self.width)

    def checked(self, X: Table) -> Table:
        """A frame as it is, if its columns can be found by name. Anything else as an array of the fit's width."""
        if self.names is not None and _frames.has_names(X):
            return X
        values = _frames.to_cells(X.collect() if isinstance(X, pl.LazyFrame) else X)
        self.require_width(values.shape[1])
        if not self.imputes:
            self._require_finite(values)
        return values

    def require_width(self, width: int) -> None:
        if width != self.width:
            raise ValueError(f"X has {width} features, but {self.owner} is expecting {self.width} features as input")

    def _require_finite(self, values: Floats) -> None:
        if _storage.are_finite(values):
            return
        is_bad = ~np.isfinite(_storage.doubles(values))
        is_bad[:, self.ignored] = False
        if is_bad.any():
            row, j = np.argwhere(is_bad)[0]
            raise ValueError(f"X has NaN or infinity in column 'x{j}', row {row + 1}. Drop that row, or impute")

    def read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        """The model's columns of `X`: by name from a frame, and by position from an array."""
        _pandas.require_same_order({"X": X, "offset": offset})
        X = self.checked(X)
        if offset is not None and self.offsets:
            return self._read_with_offset(X, model, offset)
        if offset is not None or (self.offsets and not _frames.has_names(X)):
            raise ValueError("pass offset= to predict exactly when the fit had one")
        return model._read(X, self.names)

    def _read_with_offset(self, X: Table, model: Model, offset: Column) -> Matrix:
        given = np.asarray(_frames.unmasked(offset), dtype=float).reshape(-1, len(self.offsets))
        if _frames.has_names(X):
            offsets = pl.DataFrame(given, schema=self.offsets, orient="row")
            return model._read(_frames.to_frame(X).with_columns(offsets))
        return model._read(np.column_stack([_storage.doubles(X), given]), [*self.labels(), *self.offsets])
