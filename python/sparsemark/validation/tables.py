"""Results as frames and as text."""

from collections.abc import Mapping
from html import escape
from typing import Any

import polars as pl

ESTIMATES = {"estimate": pl.Float64, "lower": pl.Float64, "upper": pl.Float64}


def table_of(rows: list[Any], schema: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict(schema), orient="row").fill_nan(None)


class Printed:
    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def title(level: float) -> str:
    return f"estimate ({100 * level:g}% interval)"


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.2g}"


def with_limits(table: pl.DataFrame) -> list[str]:
    def limits(lower: float | None, upper: float | None) -> str:
        if lower is None:
            return ""
        return f" ({number(lower)} or more)" if upper is None else f" ({number(lower)} to {number(upper)})"

    return [number(estimate) + limits(*rest) for estimate, *rest in table.select(*ESTIMATES).iter_rows()]


def aligned(columns: Mapping[str, list[str]]) -> str:
    padded = [[cell.ljust(max(map(len, [name, *cells]))) for cell in (name, *cells)] for name, cells in columns.items()]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def beside(leading: pl.DataFrame, table: pl.DataFrame) -> list[str]:
    """The estimates of `table` as text, in the order of the measures of `leading`, and blank for any that it lacks."""
    texts = dict(zip(table["measure"], with_limits(table), strict=True))
    return [texts.get(measure, "") for measure in leading["measure"]]
