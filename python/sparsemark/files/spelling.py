"""What a cell of text is, and the number that it spells. No cell here depends on any other."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark._types import Floats

Kinds = NDArray[np.uint8]

# A cell's kind is a set of these flags, and an empty cell has none.
NUMBER = 1
WORD = 2
#: A word that means missing.
ABSENT = 4
#: A number after `<` or `>`.
LIMIT = 8
#: A number that shows the decimal mark, as `0.5` and `1,234,567` show a point.
SHOWS_POINT = 16
SHOWS_COMMA = 32
#: A number such as `1.480`, whose mark may be for decimals or for thousands. It is held as a decimal.
UNCLEAR_POINT = 64
UNCLEAR_COMMA = 128

MISSING_WORDS = ("na", "n/a", "nan", "null", "#n/a")
LIMIT_SIGN = r"^(?:[<>]=?|[≤≥])\s*"
_LEAD = r"^[+-]?[1-9]\d{0,2}"
_GAPS = "[ \u00a0\u2009\u202f'’]"
#: Digits in groups: the pattern, the mark between the groups, and what that shows. Lakhs are groups of two.
_GROUPINGS = (
    (rf"{_LEAD}(?:{_GAPS}\d{{3}})+(?:[.,]\d+)?$", _GAPS, 0),
    (rf"{_LEAD}(?:,\d{{2,3}})*,\d{{3}}(?:\.\d+)?$", ",", SHOWS_POINT),
    (rf"{_LEAD}(?:\.\d{{3}})+(?:,\d+)?$", r"\.", SHOWS_COMMA),
)


def classify(cells: pl.Series, missing_words: list[str]) -> tuple[Floats, Kinds]:
    """Each cell's number, or NaN, and its kind."""
    numbers, kinds = _plain(cells)
    rows = np.flatnonzero((kinds == 0) & cells.is_not_null().to_numpy())
    if len(rows):
        rest = cells.gather(rows)
        numbers[rows], found = _dressed(rest)
        is_absent = rest.str.to_lowercase().is_in([*MISSING_WORDS, *missing_words]).to_numpy()
        numbers[rows[is_absent]] = np.nan
        kinds[rows] = np.where(is_absent, ABSENT, np.where(found == 0, WORD, found))
    # A code with a decimal comma is declared as a word.
    if coded := [word for word in missing_words if "," in word]:
        is_absent = cells.is_in(coded).fill_null(False).to_numpy()
        numbers[is_absent], kinds[is_absent] = np.nan, ABSENT
    return numbers, kinds


def _with_point(cells: pl.Series, shown: int, unclear: int) -> tuple[Floats, Kinds]:
    numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    has_mark = cells.str.contains(".", literal=True).fill_null(False).to_numpy()
    kinds = np.where(has_mark, NUMBER | shown, NUMBER).astype(np.uint8)
    rows = (cells.str.slice(-4, 1) == ".").arg_true()
    kinds[rows.filter(cells.gather(rows).str.contains(rf"{_LEAD}\.\d{{3}}$")).to_numpy()] = NUMBER | unclear
    kinds[np.isnan(numbers)] = 0
    return numbers, kinds


def _plain(cells: pl.Series) -> tuple[Floats, Kinds]:
    """Numbers with at most one mark."""
    numbers, kinds = _with_point(cells, SHOWS_POINT, UNCLEAR_POINT)
    rows = np.flatnonzero(kinds == 0)
    rest = cells.gather(rows).str.replace(",", ".", literal=True)
    numbers[rows], kinds[rows] = _with_point(rest, SHOWS_COMMA, UNCLEAR_COMMA)
    return numbers, kinds


def _dressed(cells: pl.Series) -> tuple[Floats, Kinds]:
    """Numbers with the sign of a limit, a typographic minus, or digits in groups."""
    bare = cells.str.replace(LIMIT_SIGN, "").str.replace("−", "-", literal=True)
    numbers, kinds = _plain(bare)
    for pattern, mark, shown in _GROUPINGS:
        rows = np.flatnonzero((kinds == 0) & bare.str.contains(pattern).to_numpy())
        numbers[rows], found = _plain(bare.gather(rows).str.replace_all(mark, ""))
        kinds[rows] = found | shown
    kinds[(kinds != 0) & cells.str.contains(LIMIT_SIGN).to_numpy()] |= LIMIT
    return numbers, kinds
