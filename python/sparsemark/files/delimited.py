"""Delimited text as a sheet: its comments, its separator, its header, and rows of one width."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sparsemark._inputs._frames import require_cells
from sparsemark.files import quoting
from sparsemark.files.header import HEADER_ROWS, LOOK_AHEAD, holds_any, is_header
from sparsemark.files.sheet import Point, Sheet

#: R writes spaces, which are tried last since titles and names hold them too.
_SEPARATORS = ",;\t| "
_SPELT_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " "}
#: Where the comma is the decimal mark, fields are not parted by commas, and R's numbers have no thousands.
_POINTS: dict[str, Point] = {",": "decimal", " ": "decimal", ";": "unknown"}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d")
_TEXT = pl.col("text")


def read(path: Path, wanted: Sequence[str], encoding: str, separator: str | None) -> Sheet:
    separator = _SPELT_SEPARATORS.get(separator or "", separator)
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"separator must be one ASCII character or 'tab', not {separator!r}")
    lines = _lines(path, encoding)
    is_comment = lines["text"].str.contains(r'^\s*(?:"?[#!]|$)')
    if is_comment.all():
        raise ValueError("the file is empty, or has only comments. Export it again")
    first = int(is_comment.arg_min() or 0)
    comments, lines = lines.head(first).filter(_TEXT.str.strip_chars() != ""), lines[first:]
    separator = separator or _separator(lines["text"].head(HEADER_ROWS + LOOK_AHEAD), wanted)
    lines = quoting.joined(lines, separator)
    lines = lines.with_columns(quoting.with_hidden_separators(lines["text"], separator))
    remarks = [
        quoting.cells_of(line, separator) for line in quoting.with_hidden_separators(comments["text"], separator)
    ]

    at = _header_row(lines["text"], separator, wanted)
    if at is None and (at := _header_row(lines["text"], separator, ())) is None:
        raise ValueError("the file has no row of column names. Save it as CSV, with the names above the data")
    names, body = quoting.cells_of(lines["text"][at], separator), lines[at + 1 :]
    if at == 0 and remarks and _is_commented_header(remarks[-1], names, wanted):
        names, body = [remarks[-1][0].lstrip("# "), *remarks.pop()[1:]], lines
    require_cells(int((body["text"] != "").sum()), len(names))
    names, rows = _rectangle(names, body, separator)

    def cells(part: slice) -> pl.Series:
        return quoting.unquoted(rows[part].str.split(separator).list.head(len(names)).explode(), separator)

    point = _POINTS.get(separator, "likely decimal") if len(names) > 1 else "likely decimal"
    return Sheet(names, len(rows), cells, point=point, remarks=_by_name(remarks, len(names)))


def _lines(path: Path, encoding: str) -> pl.DataFrame:
    """Each line's `number` and `text`. Polars unpacks and decodes."""
    is_utf8 = encoding.lower().replace("-", "") == "utf8"
    try:
        text = pl.read_csv(
            path.absolute(),
            has_header=False,
            separator=quoting.HIDDEN,
            quote_char=None,
            schema={"text": pl.String},
            encoding="utf8" if is_utf8 else encoding,
            glob=False,
            raise_if_empty=False,
        )["text"].fill_null("")
    except (UnicodeError, pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        unpack = " Only UTF-8 can be read packed, so unpack the file first." if path.suffix.lower() == ".gz" else ""
        raise ValueError(
            f"the file is not {encoding} text, or holds a NUL character.{unpack} Name its encoding, such as "
            "encoding='cp1252' or 'utf-16' (--encoding on the command line)"
        ) from None
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding, as 'utf-8' and 'cp1252' are") from None
    if text.str.contains("\r", literal=True).any():
        text = text.str.split("\r").explode()
    return text.to_frame().with_row_index("number", 1)


def _separator(top: pl.Series, wanted: Sequence[str]) -> str:
    """The one that sets the names apart: in the earliest header, and then into the most."""
    for names in (wanted, ()):
        found: list[tuple[int | None, int, int]] = []
        for separator in (each for each in _SEPARATORS if top.str.contains(each, literal=True).any()):
            if separator == " " and found:
                break
            lines = quoting.with_hidden_separators(top, separator)
            at = _header_row(lines, separator, names)
            width = 0 if at is None else lines[at].count(separator) + 1
            # A single column's name or cells may hold spaces.
            below = lines[(at or 0) + 1 :].str.count_matches(separator, literal=True) + 1
            if width > 1 and (separator != " " or below.head(1).is_in([width, width + 1]).all()):
                found.append((at, -width, _SEPARATORS.index(separator)))
        if found:
            return _SEPARATORS[min(found)[2]]
        if names and holds_any(top.str.strip_chars(' "').to_list(), names):
            break
    # One column, in which a comma can only be a decimal mark or part of a word.
    return "\t"


def _header_row(lines: pl.Series, separator: str, wanted: Sequence[str]) -> int | None:
    def filled(rows: pl.Series) -> list[int]:
        is_filled = pl.element().str.strip_chars(' "') != ""
        return rows.str.split(separator).list.eval(is_filled).list.sum().to_list()

    for at in range(min(HEADER_ROWS, len(lines))):
        if is_header(quoting.cells_of(lines[at], separator), filled(lines[at + 1 : at + 1 + LOOK_AHEAD]), wanted):
            return at
    return None


def _is_commented_header(comment: list[str], row: list[str], wanted: Sequence[str]) -> bool:
    """Whether the last comment names the columns, as `#OTU ID` does, and `row` is the first of the data."""
    if not comment[0].startswith("#") or len(comment) != len(row) or holds_any(row, wanted):
        return False
    return any(map(_NUMBER.fullmatch, row)) and not any(map(_NUMBER.fullmatch, comment))


def _by_name(remarks: list[list[str]], width: int) -> dict[str, list[str | None]]:
    """Comments with a cell for each column, under their own first cell, and under the keys of `key: value` cells."""
    found: dict[str, list[str | None]] = {}
    for first, *cells in (row for row in remarks if len(row) == width):
        found.setdefault(first.lstrip("#! "), [None, *(cell or None for cell in cells)])
        for column, cell in enumerate(cells, start=1):
            key, colon, value = cell.partition(":")
            if colon:
                found.setdefault(key.strip(), [None] * width)[column] = value.strip() or None
    return found


def _rectangle(names: list[str], body: pl.DataFrame, separator: str) -> tuple[list[str], pl.Series]:
    """The names, and lines that have a cell for each; or an error for the first line that does not match."""
    padding = f'{separator} \t"'
    body = body.with_columns(
        width=_TEXT.str.count_matches(separator, literal=True) + 1, is_blank=_TEXT.str.strip_chars(padding) == ""
    )
    if len(names) > 1:
        alone = ~_TEXT.str.strip_chars_end(padding).str.contains(separator, literal=True)
        is_comment = _TEXT.str.contains(r'^\s*"?(?:!|#\s)') | (_TEXT.str.starts_with("#") & (pl.col("width") == 1))
        body = body.filter(~(is_comment & alone), ~pl.col("is_blank") | (pl.col("width") >= len(names)))
    else:
        body = body.filter((~pl.col("is_blank") | (_TEXT == '""')).cum_sum(reverse=True) > 0)
    filled = body.filter(~pl.col("is_blank"))
    if filled.height and (filled["width"] == len(names) + 1).all() and _has_row_names(filled["text"], separator):
        names = ["", *names]
        body = body.filter(pl.col("width") >= len(names))
    needed = len(names) - next((at for at, name in enumerate(reversed(names)) if name), 0)
    if (filled["width"] < len(names)).all():
        names = names[:needed]
    odd = filled.filter(pl.col("width") != len(names))
    spare = _TEXT.str.split(separator).list.slice(len(names)).list.join("").str.strip_chars(padding)
    for number, text, width, _ in odd.filter((pl.col("width") < len(names)) | (spare != "")).head(1).iter_rows():
        raise ValueError(
            f"line {number}, which starts with {quoting.cells_of(text, separator)[0][:30]!r}, has {width} fields and "
            f"the header has {len(names)}. Remove notes from the table, and put quotes around any value that holds "
            f"{separator!r}"
        )
    return names, body["text"]


def _has_row_names(rows: pl.Series, separator: str) -> bool:
    """Whether rows with one field more than the header start with a name, as R's do."""
    firsts = rows.str.splitn(separator, 2).struct[0]
    names = quoting.unquoted(firsts, separator)
    if names.has_nulls() or names.is_duplicated().any() or names.str.contains(r"^[+-]?\d*[.,]\d+$").any():
        return False
    is_quoted = firsts.str.starts_with('"').all()
    if not rows.str.strip_chars_end(" ").str.ends_with(separator).all():
        # The field too many could be the half of a number with a decimal comma.
        return bool(is_quoted or separator != "," or rows.str.contains(r"\d\.\d").any())
    has_bare_numbers = rows.str.contains(rf"{re.escape(separator)}-?\d").any()
    if is_quoted and has_bare_numbers and names.str.contains(r"^[1-9]\d*$").all():
        return True
    raise ValueError(
        "every row has one field more than the header, and its last is empty. Either the first holds row names: then "
        f"start the header with {separator!r}. Or each row has a separator too many: then end the header with it"
    )
