"""The columns that could stand in for a fit's markers."""

from typing import Any

import polars as pl

from sparsemark import _core
from sparsemark._feedback._notices import collecting
from sparsemark._feedback._progress import threads
from sparsemark._inputs._sample import Arguments
from sparsemark.estimators.kinds import Searched, Sized
from sparsemark.estimators.preparing import Prepared
from sparsemark.validation.tables import table_of

_SCHEMA = {"marker": pl.String, "substitute": pl.String, "correlation": pl.Float64}
#: A larger model is no panel, and its markers stand in for each other.
_LARGEST_PANEL = 50
USUAL_COUNT = 3


def correlates(fitted: Any, arguments: Arguments, table: Prepared | None, n_jobs: int | None) -> pl.DataFrame:
    """For a validation: empty unless `fitted` is a panel. `table` is `arguments` as it reads them, if known."""
    if not isinstance(fitted, Sized) or len(fitted.selected_) > _LARGEST_PANEL:
        return table_of([], _SCHEMA)
    with collecting():
        return of_panel(fitted, table or fitted._prepare_arguments(arguments), USUAL_COUNT, n_jobs)


def of_panel(fitted: Sized, table: Prepared, count: int, n_jobs: int | None) -> pl.DataFrame:
    matrix = table.sample.matrix
    markers = matrix.positions(fitted.selected_)
    # An assay that cannot be had takes all of its columns with it.
    assays = fitted._assays(matrix) if isinstance(fitted, Searched) else []
    bought = [column for columns in assays if set(columns) & set(markers) for column in columns]
    barred = [*table.side, *table.left_out, *bought]
    found = _core.correlates(table.sample, markers, barred, count, threads(n_jobs))
    names = matrix.labels() if found else []
    return table_of([(names[marker], names[column], correlation) for marker, column, correlation in found], _SCHEMA)
