"""A workbook's table as a sheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sparsemark._inputs._frames import require_cells
from sparsemark.files.header import HEADER_ROWS, LOOK_AHEAD, is_header
from sparsemark.files.sheet import Sheet


def read(path: Path, wanted: Sequence[str], sheet: str | None) -> Sheet:
    """The named sheet, or else the one that has the wanted columns."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"the workbook has no sheet {sheet!r}, only {', '.join(map(repr, book.sheet_names))}")
        texts = {}
        for name in book.sheet_names if sheet is None else [sheet]:
            loaded = book.load_sheet(name, header_row=None, dtypes="string")
            require_cells(loaded.height, loaded.width)
            texts[name] = pl.DataFrame(loaded)
        name, at = _find_table(texts, wanted)
        numbers = pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="float"))[at + 1 :]
        # Text that spells a number is read as a float too, but never as a truth value.
        flags = pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="boolean"))[at + 1 :]
    except fastexcel.FastExcelError as error:
        raise ValueError(f"the file is not a workbook that can be read ({error}). Save it again") from None
    text = texts[name][at + 1 :]
    is_typed = (
        flags.select(pl.all().is_not_null()).to_numpy()
        & ~text.select(pl.all().is_in(["true", "false"]).fill_null(False)).to_numpy()
    )
    names = [(cell or "").strip() for cell in texts[name].row(at)]
    return Sheet.of_frame(names, text, np.where(is_typed, numbers.to_numpy(), np.nan))


def _find_table(texts: dict[str, pl.DataFrame], wanted: Sequence[str]) -> tuple[str, int]:
    for names in (wanted, ()):
        found = {name: at for name, cells in texts.items() if (at := _header_row(cells, names)) is not None}
        if len(found) == 1:
            return found.popitem()
        if found:
            sheets = ", ".join(map(repr, found))
            raise ValueError(f"the workbook has a table on each of {sheets}. Choose one with sheet=… (--sheet)")
    raise ValueError("the workbook has no table. Put column names above the data")


def _header_row(cells: pl.DataFrame, wanted: Sequence[str]) -> int | None:
    rows = [[cell or "" for cell in row] for row in cells.head(HEADER_ROWS + LOOK_AHEAD).iter_rows()]
    filled = [sum(map(bool, row)) for row in rows]
    for at, row in enumerate(rows[:HEADER_ROWS]):
        if is_header(row, filled[at + 1 : at + 1 + LOOK_AHEAD], wanted):
            return at
    return None
