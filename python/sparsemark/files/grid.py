"""A sheet once every cell has been read, as columns and rows that a layout can rearrange without a copy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from sparsemark._types import Codes, Flags, Floats
from sparsemark.files import spelling
from sparsemark.files.sheet import Sheet
from sparsemark.files.spelling import Kinds


@dataclass(frozen=True)
class Grid:
    """`columns` and `rows` pick from the sheet's own, or if `is_transposed` from its rows and its columns."""

    sheet: Sheet
    #: Every cell of the sheet, by column and then row of the grid before any was picked.
    all_numbers: Floats
    all_kinds: Kinds
    names: list[str]
    columns: Codes
    rows: Codes
    is_transposed: bool = False

    @classmethod
    def of(cls, sheet: Sheet, missing_words: list[str], *, will_transpose: bool = False) -> Self:
        """The numbers are stored so that each final column lies together."""
        shape = len(sheet.names), sheet.height
        numbers = np.empty(shape, order="F" if will_transpose else "C")
        kinds = np.empty(shape, dtype=np.uint8, order="F" if will_transpose else "C")
        for batch in sheet.batches():
            values, found = spelling.classify(sheet.rows(batch), missing_words)
            if sheet.typed is not None:
                typed = sheet.typed[batch].ravel()
                is_typed = ~np.isnan(typed)
                values[is_typed], found[is_typed] = typed[is_typed], spelling.NUMBER
            numbers[:, batch] = values.reshape(-1, shape[0]).T
            kinds[:, batch] = found.reshape(-1, shape[0]).T
        return cls(sheet, numbers, kinds, sheet.names, np.arange(shape[0]), np.arange(shape[1]))

    @property
    def height(self) -> int:
        return len(self.rows)

    @cached_property
    def _picked_rows(self) -> slice | Codes:
        """A slice where one will do, since it makes no copy."""
        is_run = self.height > 0 and self.rows[-1] - self.rows[0] + 1 == self.height
        return slice(self.rows[0], self.rows[-1] + 1) if is_run else self.rows

    @cached_property
    def kinds(self) -> Kinds:
        """By column and row."""
        return self.all_kinds[:, self._picked_rows][self.columns]

    @cached_property
    def flags(self) -> Kinds:
        """Every flag that a cell of each column has."""
        return np.asarray(np.bitwise_or.reduce(self.kinds, axis=1))

    def numbers(self, at: int) -> Floats:
        return self.all_numbers[self.columns[at], self._picked_rows]

    def _places(self, columns: Codes, rows: Codes) -> Codes:
        width = len(self.sheet.names)
        return columns * width + rows if self.is_transposed else rows * width + columns

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        """The cells of these columns as the file spells them. Asking for all at once reads the sheet once."""
        cells = self.sheet.text(self._places(self.columns[list(columns), None], self.rows).ravel())
        return [cells.slice(at * self.height, self.height) for at in range(len(columns))]

    def cell(self, column: int, row: int) -> str:
        return str(self.sheet.text(self._places(self.columns[[column]], self.rows[[row]]))[0])

    def place(self, column: int, flag: int) -> str:
        """The column's first cell with this flag, for a message."""
        row = int(np.argmax(self.kinds[column] & flag != 0))
        return f"column {self.names[column]!r} has {self.cell(column, row)!r} in row {row + 1}"

    def keep_columns(self, is_kept: Sequence[bool] | Flags) -> Self:
        names = [name for name, kept in zip(self.names, is_kept, strict=True) if kept]
        return replace(self, names=names, columns=self.columns[np.asarray(is_kept, dtype=bool)])

    def keep_rows(self, is_kept: Flags) -> Self:
        return replace(self, rows=self.rows[is_kept])

    def transposed(self, names: list[str]) -> Self:
        return type(self)(self.sheet, self.all_numbers.T, self.all_kinds.T, names, self.rows, self.columns, True)
