"""Delimited text and workbooks as grids of text."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from sparsemark._frames import require_cells
from sparsemark.files.grid import HEADER_ROWS, LOOK_AHEAD, Grid, is_header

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


def _checked_rows(text: str, separator: str, width: int, skipped: int) -> list[list[str]]:
    """The rows under the header, or an error for the first that does not match it."""
    rows = []
    for row, line in _rows(text, separator):
        if line > skipped and any(cell.strip() for cell in row):
            if len(row) < width or any(row[width:]):
                raise ValueError(
                    f"line {line} has {len(row)} fields and the header has {width} (it starts with {row[0][:30]!r}). "
                    f"Remove notes from the table, and put quotes around any value that holds {separator!r}"
                )
            rows.append(row[:width])
    return rows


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
    schema = dict.fromkeys(map(str, range(len(names))), pl.String)
    try:
        body = pl.read_csv(
            io.BytesIO(text.encode()), has_header=False, separator=separator, skip_lines=skipped, schema=schema
        )
        # Polars pads a short row with nulls, and keeps quotes that follow a space.
        is_plain = not body.to_series(-1).has_nulls() and ('"' not in text or f'{separator} "' not in text)
    except pl.exceptions.PolarsError:
        is_plain = False
    if not is_plain:
        try:
            body = pl.DataFrame(_checked_rows(text, separator, len(names), skipped), schema=schema, orient="row")
        except csv.Error as error:
            raise ValueError(f"the file is not valid CSV ({error}). Look for a quote that is never closed") from None
    return Grid.of(names, body)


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
    height = numbers.height - at - 1
    return Grid.of(header, pl.DataFrame({str(j): cells.slice(j * height, height) for j in range(len(header))}))


def _header_row(cells: pl.DataFrame, wanted: Sequence[str]) -> int | None:
    rows = [[cell or "" for cell in row] for row in cells.head(HEADER_ROWS + LOOK_AHEAD).iter_rows()]
    headers = (
        at for at, row in enumerate(rows[:HEADER_ROWS]) if is_header(row, rows[at + 1 : at + 1 + LOOK_AHEAD], wanted)
    )
    return next(headers, None)
