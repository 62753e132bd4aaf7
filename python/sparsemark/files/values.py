"""A grid's columns as numbers, truth values, labels and categories."""

from collections.abc import Collection
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import polars as pl

from sparsemark._feedback._notices import notify
from sparsemark._inputs import _text
from sparsemark._inputs._reading import Reading
from sparsemark._types import Floats
from sparsemark.files.grid import Grid
from sparsemark.files.marks import Marks
from sparsemark.files.spelling import ABSENT, LIMIT, LIMIT_SIGN, SHOWS_COMMA, WORD

#: A number with a unit, a currency or spaces in it. Only a few such values may be grades, as `3a` is.
_DRESSED = r"^[<>≤≥~$€£]?\s*[+\-−]?\d[\d\s.,']*[^\d]*$"
_DATE = r"^\d{1,4}[./]\d{1,2}[./]\d{1,4}$"
_MOST_GRADES = 10


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, by what they are."""

    ids: Collection[str] = ()
    categories: Collection[str] = ()
    outcomes: Collection[str] = ()


def typed(grid: Grid, marks: Marks, roles: Roles, reading: Reading) -> list[pl.Series]:
    """Numbers as Float64. Identifiers keep their spelling, and results such as `<0.05` stay text."""
    named = {*roles.ids, *roles.categories}
    is_text = [name in named for name in grid.names]
    spelt = [at for at, flags in enumerate(grid.flags.tolist()) if is_text[at] or flags & (WORD | LIMIT)]
    texts = dict(zip(spelt, grid.text(spelt), strict=True))
    marks.require_one(grid, [at for at, flags in enumerate(grid.flags.tolist()) if not (is_text[at] or flags & WORD)])

    def column(at: int, name: str) -> pl.Series:
        if name in roles.ids:
            return texts[at]
        if name in roles.categories:
            return categories(name, _levels(grid, at, texts[at]), reading)
        if grid.flags[at] & WORD:
            return _words(grid, at, texts[at], reading)
        numbers = without_codes(marks.numbers(grid, at), reading, is_outcome=name in roles.outcomes)
        if grid.flags[at] & LIMIT:
            return _with_limits(texts[at], np.where(grid.kinds[at] & LIMIT, marks.numbers(grid, at), numbers))
        return pl.Series(numbers, nan_to_null=True)

    return [column(at, name).alias(name) for at, name in enumerate(grid.names)]


def without_codes(numbers: Floats, reading: Reading, *, is_outcome: bool) -> Floats:
    """An outcome of two values, such as 0 and 1, has no code among them."""
    if not reading.missing_numbers or (is_outcome and len(np.unique(numbers[~np.isnan(numbers)])) <= 2):
        return numbers
    return np.where(np.isin(numbers, reading.missing_numbers), np.nan, numbers)


def without_declared(cells: pl.Series, reading: Reading) -> pl.Series:
    cells = cells.alias("")
    if reading == Reading():
        return cells
    return cells.replace([cell for cell in cells.drop_nulls().unique() if reading.means_missing(cell)], None)


def categories(name: str, cells: pl.Series, reading: Reading) -> pl.Series:
    """Only an empty cell or a declared word is missing here, since `NA` and `null` can be a region and a genotype."""
    cells = without_declared(cells, reading)
    return cells.cast(pl.Categorical).alias(name)


def _levels(grid: Grid, at: int, cells: pl.Series) -> pl.Series:
    if grid.flags[at] & ABSENT and not grid.flags[at] & WORD and grid.flags[at] != ABSENT:
        notify(f"{grid.place(at, ABSENT)}, which is kept as a level. If it means missing, add it to missing_values")
    if grid.flags[at] & SHOWS_COMMA and not grid.flags[at] & WORD:
        return cells.str.replace(r"^([+-]?\d+),(\d+)$", "$1.$2")
    return cells


def _with_limits(cells: pl.Series, numbers: Floats) -> pl.Series:
    """Each cell as its sign, if any, and a number that Polars and the crate read."""
    values, bare = pl.Series(numbers, nan_to_null=True), cells.str.replace(LIMIT_SIGN, "")
    respelt = cells.str.extract(f"({LIMIT_SIGN})").fill_null("") + values.cast(pl.String)
    return pl.select(pl.when(bare.cast(pl.Float64, strict=False) == values).then(cells).otherwise(respelt)).to_series()


def _words(grid: Grid, at: int, cells: pl.Series, reading: Reading) -> pl.Series:
    """A column with words: truth values, labels, or numbers gone wrong."""
    cells = without_declared(cells.clone().scatter(np.flatnonzero(grid.kinds[at] & ABSENT), None), reading)
    lowered, kinds = cells.str.to_lowercase(), cells.drop_nulls().unique()
    if lowered.drop_nulls().is_in(["true", "false"]).all():
        return lowered == "true"
    dressed = (kinds.str.contains(_DRESSED) & ~kinds.str.contains(_DATE)).sum()
    if _text.looks_numeric(cells) or dressed > max(_MOST_GRADES, len(kinds) / 2):
        rows = np.flatnonzero(grid.kinds[at] & WORD)
        word = cells[int(rows[0])]
        remedy = (
            "If it means missing, declare it in missing_values (--missing-values). Otherwise correct it, or name the "
            "column as categorical or in exclude"
        )
        if word.startswith(tuple("<>≤≥")):
            remedy = "Write the limit as a number, as in <0.05, so that a rule for limits can read it"
        raise ValueError(
            f"column {grid.names[at]!r} holds numbers, but has text in {len(rows)} of {len(cells)} rows "
            f"({word!r} in row {rows[0] + 1}). {remedy}"
        )
    return cells


def averaged(columns: list[pl.Series]) -> list[pl.Series]:
    """One column for each name."""
    namesakes: dict[str, list[pl.Series]] = {}
    for column in columns:
        namesakes.setdefault(column.name, []).append(column)
    return [_mean(name, each) if len(each) > 1 else each[0] for name, each in namesakes.items()]


def _mean(name: str, columns: list[pl.Series]) -> pl.Series:
    if any(column.dtype != pl.Float64 for column in columns):
        raise ValueError(f"{name!r} is repeated and holds text, which has no mean. Use duplicates='separate'")
    return pl.DataFrame({str(at): column for at, column in enumerate(columns)}).mean_horizontal().alias(name)


def tidy_outcome(name: str, values: pl.Series) -> pl.Series:
    """Whole numbers as integers, and labels that differ only in case or padding in their commonest spelling."""
    values = values.alias("")
    if values.null_count() == len(values):
        raise ValueError(f"the outcome {name!r} has no values. Fill it in, or name another column")
    if values.dtype.is_float():
        values = values.fill_nan(None)
        return values.cast(pl.Int64) if ((values == values.round()) & (values.abs() < 2**53)).all() else values
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values
    labels = values.cast(pl.String).str.strip_chars().replace("", None)
    counts = labels.drop_nulls().alias("label").value_counts().sort("count", "label", descending=True)
    usual: dict[str, str] = {}
    changes = {
        label: usual[key]
        for label in counts["label"]
        if usual.setdefault(key := normalize("NFC", label).casefold(), label) != label
    }
    if not changes:
        return labels
    notify(f"in {name!r}, " + ", ".join(f"{old!r} was read as {new!r}" for old, new in changes.items()))
    return labels.replace(changes)
