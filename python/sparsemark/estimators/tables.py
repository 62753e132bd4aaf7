"""The fitted attributes and tables that every method has. Each is a view of one `Fit`."""

from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from sparsemark._model import Model
from sparsemark._path import Path, coefficient_table
from sparsemark._types import Floats
from sparsemark.estimators.results import Fit

T = TypeVar("T")


def present(value: T | None, reason: str) -> T:
    """An attribute that only some fits have. scikit-learn asks `hasattr`, so the others raise `AttributeError`."""
    if value is None:
        raise AttributeError(reason)
    return value


class FittedAttributes:
    """The first paragraph of each property's docstring is also its entry in an estimator's `help()`."""

    _last_fit: Fit | None = None

    @property
    def _fitted(self) -> Fit:
        if self._last_fit is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first")
        return self._last_fit

    def __sklearn_is_fitted__(self) -> bool:
        return self._last_fit is not None

    @property
    def model_(self) -> Model:
        """The part that predicts, prints, becomes Polars expressions and is saved."""
        return self._fitted.estimates.model

    @property
    def selected_(self) -> list[str]:
        """The markers of the chosen fit."""
        return list(self._fitted.estimates.selected)

    @property
    def coefficients_(self) -> pl.DataFrame:
        """The coefficients that are not zero: `term`, `coefficient` per unit, and `standardised`.

        If any term is logged or held within limits, `multiplies` says what each is a coefficient of.
        """
        return self._coefficient_table(of_markers=True)

    def _coefficient_table(self, *, of_markers: bool) -> pl.DataFrame:
        fit = self._fitted
        result = fit.result
        table = coefficient_table(result.chosen, result.terms, fit.path._outputs)
        is_wanted = fit.is_side[result.chosen.terms] != of_markers
        if not is_wanted.all():
            table = table.filter(is_wanted)
        scales, terms = dict(result.model._core.scales()), table["term"].to_list()
        if scales.keys().isdisjoint(terms):
            return table
        return table.hstack([pl.Series("multiplies", [scales.get(term, term) for term in terms])])

    @property
    def coef_(self) -> Floats:
        """A coefficient for each column of `X`: zero for a covariate, and of a category's levels the largest."""
        estimates = self._fitted.estimates
        coef = present(estimates.coef, "coef_ needs a score that is linear in the columns")
        return coef[0] if self._is_single_response() else coef

    @property
    def intercept_(self) -> Any:
        """The constant of each linear predictor."""
        intercept = self._fitted.estimates.intercept
        return float(intercept[0]) if self._is_single_response() else intercept

    def _is_single_response(self) -> bool:
        """scikit-learn drops the axis of linear predictors for one response, and never for classes."""
        fit = self._fitted
        return not len(fit.outcome.classes) and len(fit.estimates.intercept) == 1

    @property
    def lam_(self) -> float:
        """The chosen λ."""
        return self._fitted.estimates.lam

    @property
    def l1_ratio_(self) -> float:
        """The chosen `l1_ratio`, if the method has one."""
        return present(self._fitted.result.l1_ratio, "this fit has no l1_ratio_")

    @property
    def cv_results_(self) -> pl.DataFrame:
        """A row for each setting tried: each held-out measure with its standard error, and which was `chosen`."""
        return self._named(self._fitted.result.search.table())

    @property
    def cv_folds_(self) -> pl.DataFrame:
        """A row for each setting and `fold`, with each measure on that fold alone."""
        return self._named(self._fitted.result.search.by_fold())

    @property
    def cv_best_(self) -> pl.DataFrame:
        """A row for each `measure` of `scoring`: its best `estimate`, the `se`, and the setting that gave it."""
        return self._named(self._fitted.result.search.best())

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of the search, with its settings under this method's names."""
        return table

    @property
    def cv_predictions_(self) -> Floats:
        """With `keep_predictions`: each row's held-out linear predictors, by row of `cv_results_`."""
        search = self._fitted.result.search
        if not len(search.predictions):
            raise AttributeError("cv_predictions_ needs keep_predictions=True and cross-validation")
        by_setting = search.predictions.reshape(len(search.cells["lam"]), -1, self.n_rows_)
        held_out = by_setting.transpose(2, 0, 1)
        return held_out[..., 0] if held_out.shape[-1] == 1 else held_out

    @property
    def path_(self) -> pl.DataFrame:
        """A row for each λ: its number of markers, its objective, and how the solver ended."""
        return self.fitted_path_.summary

    @property
    def fitted_path_(self) -> Path:
        """The fits to all rows at every λ that was tried."""
        return self._fitted.path

    @property
    def objective_(self) -> float:
        """The chosen fit's objective."""
        return float(self._fitted.result.chosen.objectives[0])

    @property
    def evidence_(self) -> dict[str, Any]:
        """The chosen fit's `objective`, `iterations`, optimality `residual`, and why it stopped."""
        return {name: values[0] for name, values in self._fitted.result.chosen.evidence().items()}

    @property
    def n_iter_(self) -> int:
        """The solver's steps along the whole path."""
        return max(1, int(self._fitted.result.path.iterations.sum()))

    @property
    def notices_(self) -> list[str]:
        """What the fit had to say."""
        return [notice.text for notice in self._fitted.result.notices]

    @property
    def n_rows_(self) -> int:
        """The number of rows used."""
        return len(self._fitted.kept)

    @property
    def n_dropped_(self) -> int:
        """The number of rows dropped for a missing value."""
        return self._fitted.rows - self.n_rows_

    @property
    def n_features_in_(self) -> int:
        """The number of columns of `X`, without those named as the outcome, weights, groups or offset."""
        return self._fitted.inputs.width

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of those columns, if `X` had names."""
        names = present(self._fitted.inputs.names, "feature_names_in_ needs a fit to a table with names")
        return np.array(names, dtype=object)
