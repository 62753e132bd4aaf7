"""Repeated visits, and wrappers, for the tests of nested estimators."""

import polars as pl
from recorded import case
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import GridSearchCV

VISITS = case("repeated_visits").select(pl.col("patient").rank("dense").alias("number") / 24, "m1", "y", "patient")
VISITS = VISITS.with_columns(age=pl.int_range(pl.len()) % 7)
PATIENTS = dict(VISITS.select("number", "patient").iter_rows())


def search(inner, **keywords):
    name = next(name for name in inner.get_params() if name.endswith("max_iter"))
    return GridSearchCV(inner, {name: [10_000]}, **{"cv": 2, "error_score": "raise"} | keywords)


class Opaque(ClassifierMixin, BaseEstimator):
    """A user's own wrapper, which says nothing of what it holds."""

    def __init__(self, inner=None, notes=None):
        self.inner = inner
        self.notes = notes

    def fit(self, X, y):
        self._fit = clone(self.inner).fit(X, y)
        self.classes_ = self._fit.classes_
        return self

    def predict(self, X):
        return self._fit.predict(X)
