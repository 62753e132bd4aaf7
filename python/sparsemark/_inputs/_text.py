"""Columns of text: numbers with a stray word, detection limits, and categories."""

import polars as pl
import polars.selectors as cs

from sparsemark._core import MAX_LEVELS
from sparsemark._inputs import _spelling
from sparsemark._inputs._reading import Reading

#: Text with more different numbers than this is a measurement, however many words it has.
_MOST_NUMBERED_LEVELS = 5
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    # A short year after points needs every digit, or else a code such as 1.2.10 would be a date.
    r"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    r"\d\d?[-/. ]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/. ]?(?:\d\d){1,2}",
)
_DATE = rf"(?i)^\s*(?:{'|'.join(_DAYS)})(?:[T ,:]+\d\d?:\d\d.*)?\s*$"


def column(name: str) -> pl.Expr:
    """The column of exactly this name; `pl.col` would read `*` and `^a$` as patterns."""
    return cs.by_name(name).as_expr() if name == "*" or name.startswith("^") else pl.col(name)


def _unnamed(values: pl.Series) -> pl.Series:
    """Series methods go through `pl.col` too."""
    return values.alias("")


def labels(values: pl.Expr) -> pl.Expr:
    """A column of any type as the text of its levels. NaN is no level."""
    return values.cast(pl.String).replace("NaN", None)


def split_numbers(text: pl.Series) -> tuple[pl.Series, list[tuple[int, str]]]:
    """The cells that are plain numbers, and the row and text of each other one, for the crate to read."""
    cells = _unnamed(text).cast(pl.String)
    numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
    rows = (numbers.is_null() & cells.is_not_null()).arg_true()
    return numbers.alias(text.name), list(zip(rows.to_list(), cells.gather(rows).to_list(), strict=True))


def looks_numeric(text: pl.Series, reading: Reading | None = None) -> bool:
    """Whether text is a column of numbers gone wrong, and not one of categories."""
    kinds = _unnamed(text).drop_nulls().unique()
    bare = kinds.str.replace_all(",", ".").str.strip_chars().str.replace(r"^([<>]=?|≤|≥)\s*", "")
    words = kinds.filter(bare.cast(pl.Float64, strict=False).is_null())
    numbers = len(kinds) - len(words)
    if numbers > _MOST_NUMBERED_LEVELS:
        return True
    return numbers >= sum(not (reading or Reading()).means_missing(word) for word in words)


def first_date(text: pl.Series) -> str | None:
    """An example, if most of the different cells are dates."""
    kinds = _unnamed(text).drop_nulls().unique(maintain_order=True)
    dates = kinds.filter(kinds.str.contains(_DATE))
    return dates[0] if 2 * len(dates) > len(kinds) else None


def level_codes(values: pl.Series) -> tuple[pl.Series, list[str]]:
    """Each row's position among the labels that occur, and those labels: an Enum's in its order, and others sorted."""
    name, text = values.name, pl.select(labels(pl.lit(_unnamed(values)))).to_series()
    levels = text.drop_nulls().unique()
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"column {name!r} has {len(levels)} levels, past the limit of {MAX_LEVELS}. Merge levels, or leave it out"
        )
    names = (levels.cast(values.dtype) if values.dtype == pl.Enum else levels).sort().to_list()
    if variants := _spelling.variants(names):
        text = text.replace(variants)
        names = list(dict.fromkeys(variants.get(level, level) for level in names))
    return text.cast(pl.Enum(names)).to_physical().cast(pl.Float64).alias(name), names
