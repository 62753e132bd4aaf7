"""What `predict` does. Nothing here needs scikit-learn."""

import errno
import sys
from pathlib import Path
from typing import Any

import polars as pl

from sparsemark._feedback._notices import notify
from sparsemark._inputs import _text
from sparsemark._inputs._frames import require_columns
from sparsemark._model import Model, load
from sparsemark.cli.options import missing_codes
from sparsemark.files.formats import is_parquet, naming, scan
from sparsemark.files.reading import read_table
from sparsemark.files.spelling import MISSING_WORDS
from sparsemark.files.writing import require_writable, write_csv, write_table

#: A table with one of these is read whole, so that the model can tell whether it is a code for missing.
_NINES = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 8)]


def _require_apart(ids: list[str], results: list[str]) -> None:
    if shared := [name for name in ids if name in results]:
        raise ValueError(f"the identifier {shared[0]!r} has the name of a result column. Add --prefix panel_")


def _streamed(model: Model, data: Path, ids: list[str], prefix: str, unseen: str) -> tuple[pl.LazyFrame, int] | None:
    """A query over a Parquet file and its rows without a result; or None if a column needs a closer look."""
    with naming(data):
        lazy = scan(data, model.columns + ids)
        schema, levels = lazy.collect_schema(), model.levels
        require_columns(model.columns + ids, schema.names())
        numbers = [name for name in model.columns if name not in levels]
        if not model.columns or not all(schema[name].is_numeric() or schema[name] == pl.Boolean for name in numbers):
            return None
        faults = [_text.column(name).cast(pl.Float64).is_infinite() for name in numbers]
        undeclared = [code for code in _NINES if code not in model.missing_values]
        faults += [_text.column(name).cast(pl.Float64).is_in(undeclared) for name in numbers]
        if unseen == "error":
            faults += [~_text.labels(_text.column(name)).is_in(known) for name, known in levels.items()]
        if lazy.select(pl.any_horizontal(False, *faults).any()).collect().item():
            return None
        results = model.expr(prefix, unseen=unseen)
        _require_apart(ids, [result.meta.output_name() for result in results])
        blank = lazy.select(_is_blank(results).sum()).collect().item()
    return lazy.select(*(_text.column(name).cast(pl.String) for name in ids), *results), blank


def _is_blank(results: list[pl.Expr]) -> pl.Expr:
    return pl.any_horizontal(result.is_null() for result in results)


def _without_missing_words(name: str, levels: list[str]) -> pl.Expr:
    """A word such as `NA` is a level only if it was one in the fit."""
    text = _text.column(name).cast(pl.String)
    return pl.when(text.is_in(levels) | ~text.str.to_lowercase().is_in(MISSING_WORDS)).then(text)


def with_known_levels(table: pl.DataFrame, model: Model, data: Path) -> pl.DataFrame:
    if is_parquet(data):
        return table
    return table.with_columns(_without_missing_words(name, levels) for name, levels in model.levels.items())


def codes_for(model: Model, declared: list[str] | None) -> list[str | float] | None:
    """The model's own codes for missing, and any more of this file."""
    return model.missing_values or None if declared is None else [*model.missing_values, *declared]


def _in_memory(model: Model, data: Path, prefix: str, unseen: str, reading: dict[str, Any]) -> tuple[pl.LazyFrame, int]:
    ids = reading["id"]
    # A model without markers still gives a result for each row.
    declared = missing_codes(reading["missing_values"])
    # The model knows better than the reader which numbers could be measurements.
    codes = codes_for(model, declared) or []
    options: dict[str, Any] = reading | {"missing_values": codes, "long": reading["long"] or None}
    table = read_table(data, columns=model.columns or None, categorical=list(model.levels), **options)
    rows = with_known_levels(table, model, data)
    results = model.predict(rows, prefix=prefix, unseen=unseen, missing_values=[] if declared == [] else None)
    _require_apart(ids, results.columns)
    blank = results.select(_is_blank([_text.column(name) for name in results.columns]).sum()).item()
    return pl.DataFrame([*(table[name].cast(pl.String) for name in ids), *results]).lazy(), blank


def _print(results: pl.LazyFrame) -> None:
    try:
        write_csv(results, sys.stdout.buffer)
    except OSError as error:
        # Polars drops the error's number, by which click knows to end quietly, as under `| head`.
        raise BrokenPipeError(errno.EPIPE, str(error)) if f"os error {errno.EPIPE})" in str(error) else error from None


def predict(
    saved: Path,
    data: Path,
    output: Path | None,
    prefix: str,
    unseen: str,
    prevalence: float | None,
    reading: dict[str, Any],
) -> None:
    require_writable([output], [saved, data])
    model, found = load(saved), None
    if prevalence is not None:
        model = model.with_prevalence(prevalence)
    reading["id"] = list(dict.fromkeys(reading["id"])) or ["sample"] * reading["markers_in_rows"]
    if is_parquet(data) and not (reading["markers_in_rows"] or reading["long"] or reading["missing_values"]):
        found = _streamed(model, data, reading["id"], prefix, unseen)
    results, blank = found or _in_memory(model, data, prefix, unseen, reading)
    if output:
        write_table(results, output)
    else:
        _print(results)
    if blank:
        notify(f"{blank} rows lack a value that the model needs, and have no prediction")
