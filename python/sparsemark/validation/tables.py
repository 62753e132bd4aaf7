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
    return (
        "undefined" if value is None else f"{value:.3f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.2g}"
    )


def with_limits(table: pl.DataFrame) -> list[str]:
    return [
        number(estimate) + ("" if lower is None else f" ({number(lower)} to {number(upper)})")
        for estimate, lower, upper in table.select("estimate", "lower", "upper").iter_rows()
    ]


def aligned(columns: Mapping[str, list[str]]) -> str:
    padded = [[cell.ljust(max(map(len, [name, *cells]))) for cell in (name, *cells)] for name, cells in columns.items()]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
