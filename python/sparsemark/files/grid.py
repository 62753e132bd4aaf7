"""A sheet's cells as text, before they have types."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

import numpy as np
import polars as pl

from sparsemark._notices import notify

#: How far down a header is looked for.
HEADER_ROWS = 50
#: How many rows under a candidate for the header show the table's width.
LOOK_AHEAD = 8
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def loose(name: str) -> str:
    """A name without the differences that retyping brings."""
    return " ".join(normalize("NFC", name).replace("_", " ").split()).casefold()


def respelt(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """`names`, with one that differs from an absent wanted name only in case or spacing spelt as wanted."""
    result, known = list(names), set(names)
    absent = {loose(name): name for name in wanted if name not in known}
    if absent:
        keys = [None if name in wanted else loose(name) for name in names]
        counts = Counter(keys)
        for at, key in enumerate(keys):
            if key in absent and counts[key] == 1:
                result[at] = absent[key]
    return result


def is_header(row: Sequence[str], below: Sequence[Sequence[str]], wanted: Sequence[str]) -> bool:
    """A header holds a wanted name, if there is one, and unlike a title it is about as wide as the table."""
    filled, widest = sum(map(bool, row)), max((sum(map(bool, other)) for other in below), default=0)
    if not wanted:
        return filled >= max(widest - 1, min(widest, 2), 1)
    is_named = any(name in row for name in wanted) or not {*map(loose, wanted)}.isdisjoint(map(loose, row))
    return is_named and 2 * filled > widest


def unnamed(column: pl.Series) -> pl.Series:
    """Many of a series' methods take its name for a pattern if it is like `^a$`."""
    return column.alias("")


def by_column(cells: pl.Series, width: int) -> pl.Series:
    """Cells that run row after row, in column order."""
    return cells.gather(np.arange(len(cells), dtype=np.uint32).reshape(-1, width).T.ravel())


@dataclass
class Grid:
    """Column after column in one series, so that no step costs a call for each column."""

    names: list[str]
    cells: pl.Series

    @classmethod
    def of(cls, names: Sequence[str], cells: pl.Series) -> Self:
        """Strips the cells, and drops the rows that have none."""
        cells = cells.str.strip_chars()
        grid = cls([name.strip() for name in names], cells)
        is_filled = (cells.str.len_bytes() > 0).fill_null(False)
        if not is_filled.all():
            cells = pl.select(pl.when(is_filled).then(cells)).to_series()
            grid.cells = cells.filter(np.tile(grid.shaped(is_filled).any(axis=0), len(names)))
        return grid

    @property
    def height(self) -> int:
        return len(self.cells) // max(len(self.names), 1)

    def shaped(self, values: pl.Series) -> np.ndarray:
        """A value for each cell, by column and row."""
        return values.to_numpy().reshape(len(self.names), self.height)

    def column(self, at: int) -> pl.Series:
        return self.cells.slice(at * self.height, self.height).alias(self.names[at])

    def place(self, cell: int) -> str:
        return f"column {self.names[cell // self.height]!r} has {self.cells[cell]!r} in row {cell % self.height + 1}"

    def keep(self, is_kept: Sequence[bool]) -> "Grid":
        if all(is_kept):
            return self
        names = [name for name, kept in zip(self.names, is_kept, strict=True) if kept]
        return Grid(names, self.cells.filter(np.repeat(is_kept, self.height)))

    def transposed(self, identifier: str) -> "Grid":
        """The first column becomes the header, and the header a column called `identifier`."""
        markers, samples = unnamed(self.column(0)), pl.Series(self.names[1:], dtype=pl.String)
        if markers.has_nulls():
            raise ValueError(f"the marker in row {markers.is_null().arg_true()[0] + 1} has no name. Give it one")
        values = by_column(self.cells[self.height :], self.height)
        return Grid([identifier, *markers], pl.concat([samples, values], rechunk=True))

    def without_blank_columns(self, *, has_row_names: bool) -> "Grid":
        """Leaves out columns with no name. Only the first may hold anything, as R's and pandas' row names do."""
        unnamed = [at for at, name in enumerate(self.names) if not name and not (has_row_names and at == 0)]
        for at in unnamed:
            rows = self.column(at).is_not_null().arg_true()
            if len(rows) and at:
                raise ValueError(f"column {at + 1} has a value in row {rows[0] + 1} but no name. Name it, or remove it")
            if len(rows):
                notify("the first column has no name, so it was taken for row names and left out")
        left_out = set(unnamed)
        return self.keep([at not in left_out for at in range(len(self.names))])

    def require_no_totals(self) -> None:
        last = self.cells.gather_every(self.height, self.height - 1).str.to_lowercase().str.strip_chars(":")
        for at in last.is_in(_TOTALS).arg_true():
            if (column := self.column(at).to_list()).count(column[-1]) == 1:
                raise ValueError(f"{self.place((at + 1) * self.height - 1)}, which is a row of totals. Remove that row")

    def require_distinct_names(self) -> None:
        if len(set(self.names)) < len(self.names):
            name, count = Counter(self.names).most_common(1)[0]
            raise ValueError(f"{count} columns are called {name!r}. Rename or remove all but one")
