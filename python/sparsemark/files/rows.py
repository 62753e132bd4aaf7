"""Rows and columns that are not data: blank ones, row names and totals."""

from dataclasses import replace

import numpy as np

from sparsemark._feedback._notices import notify
from sparsemark.files.grid import Grid
from sparsemark.files.spelling import NUMBER, WORD

_SUMS = ("total", "totals", "grand total", "sum")
_MEANS = ("mean", "average")
#: A spreadsheet shows a total to about three digits.
_ROUNDING = 5e-3


def without_blank_rows(grid: Grid, *, go_by_position: bool) -> Grid:
    """Where results are matched to rows by position, a blank row is a patient without values.

    Blank rows at the end shift nothing, and are padding if the others all have a label.
    """
    is_filled = np.asarray(grid.kinds.any(axis=0))
    if not go_by_position or is_filled.all() or not is_filled.any():
        return grid.keep_rows(is_filled)
    if (grid.kinds[:, is_filled] == WORD).all(axis=1).any():
        return grid.keep_rows(np.arange(grid.height) <= np.flatnonzero(is_filled)[-1])
    return grid


def without_unnamed_columns(grid: Grid, row_names: str | None) -> Grid:
    """Only the first may hold anything, as R's and pandas' row names do. It is kept if `row_names` names it."""
    if row_names is not None and not grid.names[0]:
        grid = replace(grid, names=[row_names, *grid.names[1:]])
    for at in (at for at, name in enumerate(grid.names) if not name and grid.flags[at]):
        if at:
            row = np.flatnonzero(grid.kinds[at])[0]
            raise ValueError(f"column {at + 1} has a value in row {row + 1} but no name. Name it, or remove it")
        notify("the first column has no name, so it was taken for row names and left out. To keep it, give it as id")
    return grid.keep_columns([bool(name) for name in grid.names])


def require_no_totals(grid: Grid) -> None:
    """A word such as `average` can be a patient's grade, so the rest of the last row must bear it out."""
    last = grid.kinds[:, -1]
    worded = np.flatnonzero(last == WORD)
    ending = grid.keep_columns(last == WORD).keep_rows(np.arange(grid.height) == grid.height - 1)
    for at, cells in zip(worded.tolist(), ending.text(range(len(worded))), strict=True):
        word = cells[0].lower().strip(":")
        if word not in _SUMS + _MEANS or grid.height < 2:
            continue
        [labels] = grid.text([at])
        lacks_a_label = ((grid.kinds[:, :-1] == WORD).all(axis=1) & (last == 0)).any()
        is_identifier = word in _SUMS and at == 0 and labels.is_unique().all()
        if labels.is_unique()[-1] and (lacks_a_label or is_identifier or _adds_up(grid, is_mean=word in _MEANS)):
            raise ValueError(
                f"column {grid.names[at]!r} has {cells[0]!r} in row {grid.height}, which is a row of totals. "
                "Remove that row"
            )


def _adds_up(grid: Grid, *, is_mean: bool) -> bool:
    """Whether most numbers of the last row are the sums, or the means, of their columns."""
    columns = [grid.numbers(at) for at in np.flatnonzero(grid.kinds[:, -1] & NUMBER).tolist()]
    found = np.array([column[-1] for column in columns])
    sums = np.array([np.nansum(column[:-1]) for column in columns])
    counts = np.array([max(np.count_nonzero(~np.isnan(column[:-1])), 1) for column in columns])
    return bool(2 * np.isclose(found, sums / counts if is_mean else sums, rtol=_ROUNDING).sum() > len(columns))
