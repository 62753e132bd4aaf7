"""Cells of text as numbers, truth values and labels."""

from collections.abc import Collection
from unicodedata import normalize

import numpy as np
import polars as pl

from sparsemark import _text
from sparsemark._frames import parse_numbers
from sparsemark._notices import notify
from sparsemark._reading import Reading
from sparsemark.files.grid import Grid, unnamed

_MISSING = ("na", "n/a", "nan", "null", "#n/a")
#: A number with a unit, a currency or spaces in it. Only a few such values may be grades, as `3a` is.
_DRESSED = r"^[<>≤≥~$€£]?\s*[+\-−]?\d[\d\s.,']*\D*$"
_MOST_GRADES = 10
_START = r"^(?:[<≤]=?\s*)?[+-]?"


def _fraction(mark: str) -> str:
    return rf"{_START}\d*[{mark}]\d+(?:[eE][+-]?\d+)?$"


def _thousands(mark: str, point: str) -> str:
    return rf"{_START}[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{point}]\d+)?$"


def _decimal_mark(grid: Grid) -> str:
    """The one mark that the cells prove. `1,234` and `1.234` prove nothing."""
    cells, proofs = grid.cells, {}
    for mark, other in (",.", ".,"):
        is_plain = cells.str.contains(_fraction(mark)) & ~cells.str.contains(_thousands(mark, other))
        is_grouped = cells.str.contains(_thousands(other, mark)) & cells.str.contains(mark, literal=True)
        if len(found := (is_plain | is_grouped).arg_true()):
            proofs[mark] = found[0]
    if len(proofs) == 2:
        raise ValueError(f"{grid.place(proofs[','])}, but {grid.place(proofs['.'])}. Use one decimal mark throughout")
    unclear = cells.str.contains(_thousands(",", ".")).arg_true()
    if len(unclear) and "," not in proofs:
        raise ValueError(
            f"{grid.place(unclear[0])}, where the comma may mark decimals or thousands. "
            "Name the decimal mark with decimal=',' or decimal='.' (--decimal on the command line)"
        )
    return next(iter(proofs), ".")


def _with_points(grid: Grid, decimal: str | None) -> pl.Series:
    """The cells, with numbers spelt as Polars reads them."""
    cells = grid.cells
    point = decimal or _decimal_mark(grid)
    other = "." if point == "," else ","
    is_grouped = cells.str.contains(_thousands(other, point))
    if point == "," and len(wrong := (cells.str.contains(_fraction(".")) & ~is_grouped).arg_true()):
        raise ValueError(f"{grid.place(wrong[0])}, but the decimal mark is a comma. Use one mark throughout")
    plain = cells.str.replace_all(other, "", literal=True).str.replace(point, ".", literal=True)
    is_number = is_grouped | cells.str.contains(_fraction(point))
    return pl.select(pl.when(is_number).then(plain).otherwise(cells)).to_series()


def without_missing_words(text: pl.Series) -> pl.Series:
    cells = unnamed(text)
    return pl.select(pl.when(~cells.str.to_lowercase().is_in(_MISSING)).then(cells)).to_series().alias(text.name)


def _other_column(text: pl.Series) -> pl.Series:
    """A column that is not all numbers. Results such as `<0.05` stay text, for the estimator's rule."""
    text = without_missing_words(text)
    cells = unnamed(text)
    lowered, kinds = cells.str.to_lowercase(), cells.drop_nulls().unique()
    if lowered.drop_nulls().is_in(["true", "false"]).all():
        return (lowered == "true").alias(text.name)
    if _text.looks_numeric(cells) or kinds.str.contains(_DRESSED).sum() > max(_MOST_GRADES, len(kinds) / 2):
        try:
            parse_numbers(text, Reading(below_limit=1.0, above_limit=1.0))
        except ValueError as error:
            raise ValueError(f"{error} (categorical=…, or --categorical or --exclude on the command line)") from None
    return text


def _parse(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells as numbers, and the positions of those that are neither numbers nor missing."""
    numbers = cells.cast(pl.Float64, strict=False)
    failed = (numbers.is_null() & cells.is_not_null()).arg_true()
    return numbers, failed.filter(without_missing_words(cells.gather(failed)).is_not_null())


def typed(grid: Grid, text: Collection[str], decimal: str | None) -> pl.DataFrame:
    """Columns of numbers as Float64. Those in `text` are left as they are."""
    kept = {at: grid.column(at) for at, name in enumerate(grid.names) if name in text}
    rest = grid.keep([name not in text for name in grid.names])
    if not rest.names:
        return pl.DataFrame(list(kept.values()))
    numbers, words = _parse(rest.cells)
    if decimal == "," or rest.cells.gather(words).str.contains(r"\d,\d").any():
        rest = Grid(rest.names, _with_points(rest, decimal))
        numbers, words = _parse(rest.cells)
    values = rest.shaped(numbers)
    table = pl.DataFrame(values.T, schema=rest.names, orient="row", nan_to_null=bool(np.isnan(values).any()))
    for at in np.unique(words.to_numpy() // rest.height).tolist():
        table.replace_column(at, _other_column(rest.column(at)))
    for at, column in kept.items():
        table.insert_column(at, column)
    return table


def tidy_outcome(name: str, values: pl.Series) -> pl.Series:
    """Whole numbers as integers, and labels that differ only in case or padding in their commonest spelling."""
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
