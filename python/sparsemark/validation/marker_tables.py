"""The results of `stability` and `substitutes` as columns of text, for the command and the report."""

from collections.abc import Collection

import polars as pl

from sparsemark.validation.tables import number, with_limits

#: The usual threshold, and how many markers beyond it and the panel are shown.
_Q = 0.1
_RUNNERS_UP = 5


def found_text(table: pl.DataFrame) -> str:
    count = table.filter(pl.col("q_value") <= _Q).height
    if not count:
        return f"No marker has a q-value of at most {_Q}, so none stands out from chance"
    has = "marker has" if count == 1 else "markers have"
    return f"{count} {has} a q-value of at most {_Q}. Of such a list, a tenth or fewer are expected to be false"


def stability_columns(table: pl.DataFrame, panel: Collection[str]) -> dict[str, list[str]]:
    leading = table.filter(pl.col("q_value") <= _Q).height + _RUNNERS_UP
    table = table.filter((pl.int_range(pl.len()) < leading) | pl.col("marker").is_in(list(panel)))
    columns = {
        "marker": table["marker"].to_list(),
        "halves that chose it": [f"{share:.0%}" for share in table["frequency"]],
        "q-value": ["always in" if q is None else number(q) for q in table["q_value"]],
    }
    return columns | ({"in the rule": ["yes" if name in panel else "no" for name in table["marker"]]} if panel else {})


def substitute_columns(table: pl.DataFrame) -> dict[str, list[str]]:
    columns = {name: table[name].to_list() for name in ("marker", "substitute")}
    columns["correlation"] = [f"{value:.2f}" for value in table["correlation"]]
    if "cost" in table and table.height:
        columns[f"cost in {table['measure'][0]}"] = with_limits(table.rename({"cost": "estimate"}))
        columns["cost of dropping it"] = ["" if cost is None else number(cost) for cost in table["cost_of_dropping"]]
    return columns
