"""One fit for each group of rows."""

from typing import Any

from sklearn.base import clone

from sparsemark._feedback._notices import collecting, notify
from sparsemark._inputs import _frames, _pandas
from sparsemark._inputs._sample import Arguments
from sparsemark._types import Column, Columns, Table
from sparsemark.estimators.foreign import fit_on


def fit_by(
    estimator: Any, frame: Table, y: Column, *, by: Columns, sample_weight: Column = None, groups: Column = None
) -> dict[Any, Any]:
    """A fitted copy of `estimator` for each value of the columns `by`, which are not markers.

    The keys are sorted, and are tuples if there are several columns. An error or a notice names its group.

    >>> import polars as pl
    >>> from sparsemark import GLMRegressor
    >>> table = pl.DataFrame({"site": ["a"] * 3 + ["b"] * 3, "x": [1, 2, 3] * 2, "y": [2, 4, 6, 3, 2, 1]})
    >>> fits = fit_by(GLMRegressor(lam=0.0), table, "y", by="site")
    >>> {site: round(float(fit.coef_[0]), 6) for site, fit in fits.items()}
    {'a': 2.0, 'b': -1.0}
    """
    if not _frames.has_names(frame):
        raise TypeError("fit_by needs a frame with column names, and not an array")
    table = _frames.to_frame(frame)
    names = _frames.resolve(by, table)
    if not names:
        raise ValueError("by selects no column. Name the column that holds the groups")
    arguments = Arguments.of(frame if _pandas.is_frame(frame) else table, y, sample_weight, groups)
    markers = _frames.to_frame(arguments.markers)
    arguments.markers = markers[[name for name in markers.columns if name not in names]]
    keys = table[names].rename({name: f"key{at}" for at, name in enumerate(names)})
    members = keys.with_row_index().group_by(keys.columns).agg("index").sort(keys.columns, nulls_last=True)
    fits = {}
    for *key, rows in members.iter_rows():
        where = ", ".join(f"{name} = {value!r}" for name, value in zip(names, key, strict=True))
        with collecting() as notices:
            try:
                fits[tuple(key) if len(key) > 1 else key[0]] = fit_on(clone(estimator), arguments.take(rows))
            except ValueError as error:
                raise ValueError(f"among the {len(rows)} rows with {where}: {error}") from error
        for notice in notices:
            notify(f"with {where}: {notice}", type(notice))
    return fits
