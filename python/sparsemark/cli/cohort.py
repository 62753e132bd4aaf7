"""A file of patients with their outcome, as every command that judges a rule reads it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from sparsemark.cli import rows
from sparsemark.cli.options import missing_codes
from sparsemark.files import read_table


@dataclass
class Cohort:
    data: Path
    outcome: list[str]
    positive: str | None
    negative: str | None
    group: str | None
    by: list[str]
    horizon: float | None
    prevalence: float | None
    missing: str
    missing_values: list[str] | None
    outcome_file: Path | None
    id: list[str]
    markers_in_rows: bool
    long: list[str]
    duplicates: str
    encoding: str
    separator: str | None
    decimal: str | None
    sheet: str | None
    report: Path | None
    #: What `read` did to the rows, for the output to say.
    remarks: list[str] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self.missing_values = missing_codes(self.missing_values or [])

    def ids(self) -> list[str]:
        return self.id or (["sample"] if self.markers_in_rows and not self.outcome_file else [])

    def read(self, labels: list[str], **columns: Any) -> pl.DataFrame:
        """The outcome, the group, these `labels` and other `columns`. An identifier that repeats becomes the group."""
        ids = self.ids()
        table = read_table(
            self.data,
            outcome=self.outcome,
            id=ids + ([self.group] if self.group else []),
            markers_in_rows=self.markers_in_rows,
            long=self.long or None,
            duplicates=self.duplicates,
            outcome_file=self.outcome_file,
            encoding=self.encoding,
            separator=self.separator,
            decimal=self.decimal,
            sheet=self.sheet,
            **columns | {"include": [*columns.get("include", ()), *labels]},
        )
        if self.negative is not None:
            table, remark = rows.of_two_classes(table, self.outcome[-1], self.positive, self.negative)
            self.remarks.append(remark)
        if self.group is None and (repeated := rows.repeated_id(table, ids)):
            self.group = repeated
            groups = rows.as_groups(table[repeated])
            table = table.with_columns(groups)
            self.remarks.append(
                f"The id {repeated!r} repeats, so its rows stay together in every split and fold: "
                f"{table.height} rows in {groups.alias('').n_unique()} groups"
            )
        for name in set(ids) - {self.group, *labels}:
            table.drop_in_place(name)
        return table
