"""Lines of delimited text as cells. Polars' own reader would pad a short row, or merge two, unseen."""

import re

import numpy as np
import polars as pl

from sparsemark.files.sheet import tidy

#: No line holds this, so it can stand for a separator inside quotes.
HIDDEN = "\0"
_QUOTED = r'"(?:[^"]|"")*"'


def joined(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    """`lines`, which are a `number` and a `text` each, with those that a quoted cell spans made one."""
    text, mark = lines["text"], re.escape(separator)
    odd = (text.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
    closed_cell = rf'[ ]*(?:{_QUOTED})?(?:[^{mark}" ][^{mark}]*)?[ ]*{mark}'
    is_open = text.gather(odd).str.contains(rf'^(?:{closed_cell})*[ ]*"(?:[^"]|"")*$')
    owners, end = np.arange(len(text)), -1
    for at, first in enumerate(odd):
        if first <= end or not is_open[at] or _is_ditto(text, first, separator):
            continue
        start = f"line {lines['number'][first]} opens a quote that"
        remedy = "Remove that quote, or put the whole cell in quotes and double the quote inside it"
        if at + 1 == len(odd):
            raise ValueError(f"{start} is still open at the end, in line {lines['number'][-1]}. {remedy}")
        end = odd[at + 1]
        if text[first].count(separator) == text[end].count(separator) > 0:
            raise ValueError(f"{start} closes in line {lines['number'][end]}, which would merge rows. {remedy}")
        owners[first : end + 1] = first
    if end < 0:
        return lines
    merged = lines.group_by(pl.lit(pl.Series("owner", owners)), maintain_order=True)
    return merged.agg(pl.first("number"), pl.col("text").str.join("\n")).drop("owner")


def _is_ditto(text: pl.Series, row: int, separator: str) -> bool:
    """Whether a line's quote is a whole cell, in a row as wide as the next."""
    following = text[row + 1] if row + 1 < len(text) else text[row]
    is_whole_row = not following.strip() or following.count(separator) >= text[row].count(separator)
    return is_whole_row and '"' in map(str.strip, text[row].split(separator))


def with_hidden_separators(text: pl.Series, separator: str) -> pl.Series:
    """Lines in which every separator that is left parts two cells. A run of spaces is one separator."""
    mark, cell = re.escape(separator), pl.element()
    if separator == " ":
        rows = pl.arange(0, len(text), eager=True)
        cells = text.str.extract_all(rf"{_QUOTED}|[^ ]+")
    else:
        rows = text.str.contains(rf'(?:^|{mark})[ ]*"(?:[^"{mark}]|"")*{mark}').arg_true()
        cells = (text.gather(rows) + separator).str.extract_all(rf"[ ]*{_QUOTED}[ ]*{mark}|[^{mark}]*{mark}")
        cell = cell.str.head(-1)
    if rows.is_empty():
        return text
    hidden = cells.list.eval(cell.str.replace_all(separator, HIDDEN, literal=True))
    return text.clone().scatter(rows, hidden.list.join(separator))


def unquoted(cells: pl.Series, separator: str) -> pl.Series:
    cells = tidy(cells)
    rows = cells.str.starts_with('"').arg_true()
    if rows.is_empty():
        return cells
    quoted = cells.gather(rows)
    inside = quoted.str.extract(r'(?s)^"(.*)"$').str.replace_all('""', '"', literal=True).fill_null(quoted)
    return cells.scatter(rows, tidy(inside.str.replace_all(HIDDEN, separator, literal=True)))


def cells_of(line: str, separator: str) -> list[str]:
    """One line whose separators are hidden."""
    return unquoted(pl.Series(line.split(separator)), separator).fill_null("").to_list()
