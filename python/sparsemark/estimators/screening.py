"""Screening by Huber's robust correlation."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._progress import threads
from sparsemark._inputs import _frames, _outcome, _pandas
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._sample import Arguments
from sparsemark._types import Column, Flags, Floats, Table


def huber_correlation(X: Table, y: Column, *, n_jobs: int | None = None) -> Any:
    """Huber's robust correlation of `y` with one column, or an array of those with each column of a table.

    >>> x = np.arange(30.0)
    >>> round(huber_correlation(x, np.where(x < 29, 2 * x, -1000)), 1)
    1.0
    """
    _pandas.require_same_order({"X": X, "y": y})
    is_single = not _frames.has_names(X) and np.ndim(X) == 1
    arguments = Arguments.of(np.reshape(np.asarray(_frames.unmasked(X)), (-1, 1)) if is_single else X, y)
    matrix = arguments.matrix(Reading())
    if matrix.levels:
        raise TypeError(f"column {matrix.labels()[min(matrix.levels)]!r} is categorical, and has no correlation")
    found = _core.huber_correlations(matrix, _outcome.to_floats(*arguments.single_outcome()), threads(n_jobs))
    return float(found[0]) if is_single else found


class HuberScreen(SelectorMixin, BaseEstimator):
    """A pipeline step that keeps the `k` columns of largest absolute Huber correlation with the outcome.

    With classes, a column's `scores_` is its largest correlation with any one class.

    Parameters
    ----------
    k : default=100
        How many columns to keep.

    Attributes
    ----------
    scores_
        Each column's absolute correlation with the outcome.
    ranking_
        The positions of the kept columns, from the most correlated.
    """

    def __init__(self, k: int = 100) -> None:
        self.k = k

    def fit(self, X: Table, y: Column) -> Self:
        """Ranks the columns. `y` is values, since the next step could not find it by name."""
        if isinstance(y, str):
            raise ValueError(f"a pipeline needs the outcome apart from the markers: fit(X.drop({y!r}), X[{y!r}])")
        _pandas.require_same_order({"X": X, "y": y})
        values, y = validate_data(
            self,
            _frames.unmasked(X),
            _outcome.to_values(y) if isinstance(y, pl.Series) else y,
            accept_sparse="csc",
            dtype="numeric",
        )
        targets = [y] if y.dtype.kind in "fiu" else [y == label for label in np.unique(y)]
        self.scores_: Floats = np.max([np.abs(huber_correlation(values, target)) for target in targets], axis=0)
        self.ranking_ = np.argsort(-self.scores_, kind="stable")[: _settings.count("k", self.k)]
        return self

    def transform(self, X: Table) -> Table:
        """The kept columns. A Polars frame stays one, so that the next step knows their names."""
        if isinstance(X, pl.DataFrame) and hasattr(self, "feature_names_in_"):
            return _frames.to_frame(X, self.get_feature_names_out().tolist())
        return super().transform(X)

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.ranking_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
