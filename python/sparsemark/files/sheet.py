"""What every kind of file comes down to: names, and rows of cells that are text or typed numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import polars as pl

from sparsemark._types import Codes, Floats

#: Text is split about this many cells at a time, since a cell takes several times its size in the file.
_BATCH_CELLS = 1 << 17

#: What `1.480` is where no other number shows it: a decimal; one if it is among very many like it; or unknown.
Point = Literal["decimal", "likely decimal", "unknown"]


@dataclass
class Sheet:
    """A cell's place is `row * len(names) + column`."""

    names: list[str]
    height: int
    #: The cells of some rows, row after row, stripped, and null where they are empty.
    rows: Callable[[slice], pl.Series]
    #: By row and column, the cells that the file stores as numbers; NaN elsewhere.
    typed: Floats | None = None
    point: Point = "unknown"
    #: What comments above the header say of each column, by name.
    remarks: dict[str, list[str | None]] = field(default_factory=dict)

    @classmethod
    def of_frame(cls, names: list[str], cells: pl.DataFrame, typed: Floats | None) -> Self:
        def rows(part: slice) -> pl.Series:
            by_column = pl.concat(cells[part].cast(pl.String).get_columns())
            return tidy(by_column.gather(np.arange(len(by_column)).reshape(cells.width, -1).T.ravel()))

        return cls(names, cells.height, rows, typed)

    def batches(self) -> Iterator[slice]:
        step = max(1, _BATCH_CELLS // len(self.names))
        return (slice(start, min(start + step, self.height)) for start in range(0, self.height, step))

    def text(self, places: Codes) -> pl.Series:
        """The cells at these places."""
        order, width = np.argsort(places, kind="stable"), len(self.names)
        rising, parts = places[order], [pl.Series(dtype=pl.String)]
        for batch in self.batches():
            first, last = np.searchsorted(rising, [batch.start * width, batch.stop * width])
            if first < last:
                found = self.rows(batch).gather(rising[first:last] - batch.start * width)
                # A cell that is only gathered would keep its whole batch in memory.
                parts.append(found.alias("") + "")
        return pl.concat(parts).gather(np.argsort(order))


def tidy(cells: pl.Series) -> pl.Series:
    return cells.alias("").str.strip_chars().replace("", None)
