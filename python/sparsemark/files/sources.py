"""Delimited text and workbooks as grids of text."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from sparsemark._frames import require_cells
from sparsemark.files.grid import HEADER_ROWS, LOOK_AHEAD, Grid, by_column, is_header

_SEPARATORS = ",;\t|"


def _lines(text: str) -> Iterator[str]:
    """Lines on demand: splitting a large file to see its top would cost as much as parsing it."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of the line on which it ends."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    return ((row, reader.line_num) for row in reader)


def _find_header(text: str, separators: str, wanted: Sequence[str]) -> tuple[str, list[str], int]:
    """The separator that sets the names apart, those names, and the number of lines up to their end."""
    top = list(islice(_lines(text), LOOK_AHEAD + 1))
    # A file of one column has none of the separators.
    present = [each for each in separators if any(each in line for line in top)]
    for names in (wanted, ()):
        for depth in (1, HEADER_ROWS):
            found = []
            for separator in present if depth == 1 else separators:
                try:
                    rows = list(islice(_rows(text, separator), depth + LOOK_AHEAD))
                except csv.Error:
                    continue
                for at, (row, line) in enumerate(rows[:depth]):
                    if is_header(row, [below for below, _ in rows[at + 1 : at + 1 + LOOK_AHEAD]], names):
                        found.append((len(row) < 2, line, -len(row), separators.index(separator), row))
                        break
            if found and (depth > 1 or not min(found)[0]):
                _, line, _, at, row = min(found)
                return separators[at], row, line
    raise ValueError("the file has no row of column names. Save it as CSV, with the names above the data")


def _without_idle_quotes(text: str, separator: str) -> str:
    """R quotes every label. If no quotes protect anything, the text can be split the quick way without them."""
    parts = text.split('"')
    quoted = "".join(parts[1::2])
    opens_a_field = all(part.endswith((separator, "\n")) for part in ["\n" + parts[0], *parts[2:-1:2]])
    return (
        "".join(parts) if len(parts) % 2 and opens_a_field and separator not in quoted and "\n" not in quoted else text
    )


def _body(text: str, separator: str, skipped: int) -> pl.DataFrame:
    """The `cells` of each row under the header, and its `line`. `pl.read_csv` would pad a short row unseen."""
    rest = text[sum(map(len, islice(_lines(text), skipped))) :]
    if '"' not in rest or '"' not in (rest := _without_idle_quotes(rest, separator)):
        lines = pl.Series("cells", rest.split("\n")).str.split(separator)
        return lines.to_frame().with_row_index("line", skipped + 1)
    rows, batches = _rows(rest, separator), []
    try:
        while batch := list(islice(rows, 1000)):
            cells = pl.Series([cell for row, _ in batch for cell in row or [""]], dtype=pl.String)
            ends = np.repeat([skipped + line for _, line in batch], [len(row) or 1 for row, _ in batch])
            batches.append(pl.DataFrame({"line": ends, "cells": cells}).group_by("line", maintain_order=True).all())
    except csv.Error as error:
        raise ValueError(f"the file is not valid CSV ({error}). Look for a quote that is never closed") from None
    return pl.concat(batches)


def _rectangle(body: pl.DataFrame, width: int, separator: str) -> pl.Series:
    """The cells row after row, or an error for the first row that does not match the header."""
    cells = pl.col("cells")
    odd = body.filter(cells.list.len() != width)
    spare = pl.when(cells.list.len() > width).then(cells.list.slice(width)).otherwise(cells)
    for line, row in odd.filter(spare.list.join("").str.strip_chars() != "").head(1).iter_rows():
        raise ValueError(
            f"line {line}, which starts with {row[0][:30]!r}, has {len(row)} fields and the header has {width}. "
            f"Remove notes from the table, and put quotes around any value that holds {separator!r}"
        )
    rows = body.filter(cells.list.len() >= width)["cells"]
    return (rows.list.head(width) if (odd["cells"].list.len() > width).any() else rows).explode()


def delimited(path: Path, wanted: Sequence[str], encoding: str, separator: str | None) -> Grid:
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise ValueError(
            f"the file is not {encoding} text ({error}). Name its encoding, such as encoding='cp1252' or "
            "'utf-16' (--encoding on the command line)"
        ) from None
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding, as 'utf-8' and 'cp1252' are") from None
    if not text or text.isspace():
        raise ValueError("the file is empty. Export it again")
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"separator must be one ASCII character, not {separator!r}")
    separator, names, skipped = _find_header(text, separator or _SEPARATORS, wanted)
    require_cells(text.count("\n") - skipped, len(names))
    cells = _rectangle(_body(text, separator, skipped), len(names), separator)
    return Grid.of(names, by_column(cells, len(names)))


def workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Grid:
    """The named sheet, or else the one that has the wanted columns."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"the workbook has no sheet {sheet!r}, only {', '.join(map(repr, book.sheet_names))}")
        sheets = {}
        for name in book.sheet_names if sheet is None else [sheet]:
            text = book.load_sheet(name, header_row=None, dtypes="string")
            require_cells(text.height, text.width)
            sheets[name] = pl.DataFrame(text)
        for names in (wanted, ()):
            found = {name: at for name, cells in sheets.items() if (at := _header_row(cells, names)) is not None}
            if found:
                break
        if len(found) != 1:
            choice = f"a table on each of {', '.join(map(repr, found))}. Choose one with sheet=… (--sheet)"
            raise ValueError(f"the workbook has {choice if found else 'no table. Put column names above the data'}")
        [(name, at)] = found.items()
        numbers = pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="float"))
    except fastexcel.FastExcelError as error:
        raise ValueError(f"the file is not a workbook that can be read ({error}). Save it again") from None
    header = [cell or "" for cell in sheets[name].row(at)]
    # As text, the reader rounds a number to nine decimals.
    text_cells, exact = (pl.concat(part[at + 1 :].get_columns()) for part in (sheets[name], numbers))
    is_rounded = text_cells.cast(pl.Float64, strict=False) != exact
    cells = pl.select(pl.when(is_rounded).then(exact.cast(pl.String)).otherwise(text_cells)).to_series()
    return Grid.of(header, cells)


def _header_row(cells: pl.DataFrame, wanted: Sequence[str]) -> int | None:
    rows = [[cell or "" for cell in row] for row in cells.head(HEADER_ROWS + LOOK_AHEAD).iter_rows()]
    headers = (
        at for at, row in enumerate(rows[:HEADER_ROWS]) if is_header(row, rows[at + 1 : at + 1 + LOOK_AHEAD], wanted)
    )
    return next(headers, None)
