"""Columns of text: numbers with a stray word, detection limits, and categories."""

import polars as pl
import polars.selectors as cs

from sparsemark._core import MAX_LEVELS
from sparsemark._settings import pick

_SHARES: dict[str | None, float | None] = {None: None, "half": 0.5, "limit": 1.0, "zero": 0.0, "sqrt2": 0.5**0.5}


def column(name: str) -> pl.Expr:
    """The column of exactly this name; `pl.col` would read `*` and `^a$` as patterns."""
    return cs.by_name(name).as_expr() if name == "*" or name.startswith("^") else pl.col(name)


def _unnamed(values: pl.Series) -> pl.Series:
    """Series methods go through `pl.col` too."""
    return values.alias("")


def limit_share(below_limit: str | float | None) -> float | None:
    """The share of a detection limit that stands for a result below it."""
    if isinstance(below_limit, str | None):
        return pick("below_limit", below_limit, _SHARES)
    if not 0 <= below_limit <= 1:
        raise ValueError(f"below_limit must be a share of the limit from 0 to 1, not {below_limit!r}")
    return float(below_limit)


def numbers(text: pl.Expr, share: float | None) -> pl.Expr:
    """Text as numbers, with `<limit` as `share` of the limit. Other text gives null."""
    text = text.cast(pl.String).str.strip_chars()
    if share is None:
        return text.cast(pl.Float64, strict=False)
    value = text.str.replace(r"^(<=?|≤)\s*", "").cast(pl.Float64, strict=False)
    return pl.when(text.str.contains(r"^[<≤]")).then(value * share).otherwise(value)


def parse_numbers(text: pl.Series, share: float | None) -> pl.Series:
    """A column of text as numbers, or an error that names the first entry that is not one."""
    parsed = pl.select(numbers(pl.lit(_unnamed(text)), share)).to_series()
    stray = (parsed.is_null() & _unnamed(text).is_not_null()).arg_true()
    if len(stray):
        word = str(text[stray[0]])
        remedy = (
            "Choose a rule for results below a detection limit, such as below_limit='half' (--below-limit half)"
            if word.lstrip().startswith(("<", "≤")) and share is None
            else "Correct those cells or leave them empty. If the column holds categories, cast it to pl.Categorical"
        )
        raise ValueError(
            f"column {text.name!r} holds numbers, but has text in {len(stray)} of {len(text)} rows "
            f"({word!r} in row {stray[0] + 1}). {remedy}"
        )
    return parsed.alias(text.name)


def looks_numeric(text: pl.Series) -> bool:
    """Whether text is a column of numbers gone wrong, and not one of categories."""
    kinds = _unnamed(text).drop_nulls().unique()
    is_number = pl.select(numbers(pl.lit(kinds).str.replace_all(",", "."), 1.0)).to_series().is_not_null()
    return len(kinds) == 0 or 2 * int(is_number.sum()) >= len(kinds) or int(is_number.sum()) > 5


def level_codes(labels: pl.Series) -> tuple[pl.Series, list[str]]:
    """Each row's position among the column's sorted labels, and those labels."""
    name, labels = labels.name, _unnamed(labels).cast(pl.String)
    levels = labels.drop_nulls().unique()
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"column {name!r} has {len(levels)} levels, past the limit of {MAX_LEVELS}. Merge levels, or leave it out"
        )
    names = levels.sort().to_list()
    return labels.cast(pl.Enum(names)).to_physical().cast(pl.Float64).alias(name), names
