"""COSSO: sparse additive smoothing splines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import polars as pl

from sparsemark._bridge import _settings
from sparsemark._bridge._steps import Terms
from sparsemark._inputs import _frames
from sparsemark._path import Path
from sparsemark._types import Column, Floats, Grid, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor
from sparsemark.estimators.preparing import Prepared
from sparsemark.estimators.results import (
    CossoDetails,
    Estimates,
    Result,
)
from sparsemark.estimators.survival import Survival

#: A λ at which no component enters, so that a fit costs no more than its pilot.
_EMPTYING_LAM = 1e100

_OBJECTIVE = """With `η = b + Σⱼ fⱼ(xⱼ)`, it minimises `mean loss + λ Σⱼ wⱼ ‖fⱼ‖` over splines `fⱼ`. A component
is a column, or a pair of columns named `a:b`, and `coef_` holds each one's norm. See `docs/cosso.md`."""


@keywords
class Cosso(Estimator):
    """The keywords of every COSSO model.

    Parameters
    ----------
    interactions
        True for every pair of columns, or a list of pairs.
    adaptive
        How many times the weights are learnt; 0 is the published estimator.
    power
        The weights are `sd(f)**-power`.
    component_weights
        Multiplies each component's weight: a list, or a dict by name. Infinity leaves a component out.
    n_knots
        The knots of each continuous column, at quantiles of its distinct values.
    knots
        The positions of rows whose values are the knots instead.
    input_range
        One `(low, high)` that is mapped to [0, 1], in place of each column's training range.
    budget
        Asks for the fit with this budget M.
    kappa
        The κ at which the budget is measured. None is the ridge pilot's.
    select
        `"best"`, which None means too; `"1se"` or another number of standard errors; or `"bic"` for the last stage.
    """

    lam: Grid = None
    adaptive: int = 2
    power: float = 2.0
    component_weights: Mapping[str, float] | Sequence[float] | None = None
    n_knots: int = 12
    knots: Sequence[int] | None = None
    input_range: tuple[float, float] | None = None
    interactions: bool | Sequence[tuple[str | int, str | int]] = False
    budget: float | None = None
    kappa: float | None = None

    _method: ClassVar[str] = "cosso"

    def _select(self) -> float | None:
        return None if self.select == "bic" else super()._select()

    def _components(self, data: Prepared) -> list[tuple[int, ...]]:
        matrix = data.sample.matrix
        columns = range(matrix.values.shape[1])
        if isinstance(self.interactions, bool | np.bool_):
            _frames.require_cells(len(matrix.values), 25 * len(columns) ** 2 // 2 if self.interactions else 0)
            return [*zip(columns), *combinations(columns if self.interactions else (), 2)]
        pairs = [tuple(matrix.positions(_frames.resolve(pair, matrix))) for pair in self.interactions]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(
                f"interactions must be True, False or pairs of different columns, not {self.interactions!r}"
            )
        return [*zip(columns), *pairs]

    def _component_names(self, data: Prepared) -> list[str]:
        names = data.sample.matrix.labels()
        return [":".join(names[j] for j in component) for component in self._components(data)]

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        weights = [] if self.component_weights is None else self.component_weights
        if isinstance(weights, Mapping):
            _frames.require_columns(weights, names := self._component_names(data))
            weights = [weights.get(name, 1.0) for name in names]
        if np.asarray(self.budget).ndim:
            raise ValueError("budget is one number. For many, leave it out and read it in path_ and cv_results_")
        knots = _settings.numbers("knots", [] if self.knots is None else self.knots)
        if not np.isin(knots, data.kept).all():
            raise ValueError(f"knots must be positions of rows that the fit uses, not {self.knots!r}")
        return super()._method_settings(data) | {
            "adaptive": _settings.count("adaptive", self.adaptive, least=0),
            "power": self.power,
            "weights": _settings.without_infinity(np.ravel(_settings.numbers("component_weights", weights))),
            "n_knots": _settings.count("n_knots", self.n_knots),
            "knot_rows": np.searchsorted(data.kept, knots),
            "range": self.input_range,
            "interactions": [component for component in self._components(data) if len(component) == 2],
            "budget": self.budget,
            "kappa": self.kappa,
            "bic": self.select == "bic",
        }

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        """Each column is a component, and the pairs come after them."""
        components = self._components(data)
        names = data.sample.matrix.labels()
        used = sorted({j for term in result.chosen.terms for j in components[term]})
        norms = np.abs(result.by_term().T)
        return replace(super()._estimates(result, data), selected=[names[j] for j in used], coef=norms)

    @property
    def weights_(self) -> Floats:
        """Each component's weight in the last stage."""
        return self._fitted.result.details_as(CossoDetails).weights

    @property
    def kappa_(self) -> float:
        """The κ of the last stage."""
        return self._fitted.result.details_as(CossoDetails).kappa

    @property
    def budget_(self) -> float | None:
        """The chosen fit's budget M. None with `adaptive=0`, a fixed `lam` and no `kappa`."""
        return float(self.components_["theta"].sum()) if np.isfinite(self.kappa_) else None

    def _path(self, result: Result, data: Prepared) -> Path:
        names, steps = self._component_names(data), result.path
        terms = Terms(np.arange(len(names)), np.full(len(names), -1), names, {})
        budgets = np.bincount(
            steps.owners(), _thetas(result, steps.terms, steps.values, steps.lams[steps.owners()]), len(steps.lams)
        )
        extras = {"budget": pl.Series(budgets, nan_to_null=True)}
        return replace(super()._path(result, data), _terms=terms, _extras=extras)

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        budgets = self.path_.select("lam", "budget").unique("lam", keep="first")
        return table.join(budgets, on="lam", how="left", maintain_order="left")

    def _table(self, lam: bool) -> pl.DataFrame:
        result = self._fitted.result
        steps = result.path if lam else result.chosen
        lams = steps.lams[steps.owners()]
        columns = {
            "component": self.fitted_path_._terms.labels(steps.terms),
            "norm": steps.values,
            "sd": steps.standardised,
            "weight": self.weights_[steps.terms],
            "theta": _thetas(result, steps.terms, steps.values, lams),
        }
        return pl.DataFrame({"lam": lams} | columns if lam else columns, nan_to_null=True)

    @property
    def components_(self) -> pl.DataFrame:
        """The selected components: each one's `norm`, its `sd` over the training rows, its `weight` and `theta`."""
        return self._table(lam=False)

    @property
    def coefficients_(self) -> pl.DataFrame:
        """Each selected component as a `term`, with its norm as `coefficient` and its sd as `standardised`."""
        return self.components_.select(term="component", coefficient="norm", standardised="sd")

    @property
    def component_path_(self) -> pl.DataFrame:
        """`components_` at each λ of the last stage."""
        return self._table(lam=True)

    def predict_components(self, X: Table) -> pl.DataFrame:
        """Each selected component's value on each row. With the model's intercept they add up to its score."""
        model = self.model_
        matrix = self._read(X, model)
        totals: dict[str, Floats] = {}
        columns, terms = model.columns, model._content["predictors"][0]["terms"]
        for term, values in zip(terms, model._core.contributions(matrix), strict=True):
            name = ":".join(columns[factor["input"]] for factor in term["factors"])
            totals[name] = totals.get(name, 0) + values
        return pl.DataFrame(totals, nan_to_null=True, height=len(matrix.values))

    def adaptive_weights(self, X: Table, y: Column, *, sample_weight: Column = None) -> pl.DataFrame:
        """The weights that the ridge pilot alone gives each component."""
        settings: dict[str, Any] = self.get_params(deep=False) | {"adaptive": 1, "lam": _EMPTYING_LAM, "budget": None}
        pilot = type(self)(**settings).fit(X, y, sample_weight=sample_weight)
        return pl.DataFrame({"component": pilot.fitted_path_.terms, "weight": pilot.weights_})


def _thetas(result: Result, terms: Any, norms: Floats, lams: Floats) -> Floats:
    details = result.details_as(CossoDetails)
    with np.errstate(divide="ignore", invalid="ignore"):
        thetas: Floats = 2 * details.kappa * details.weights[terms] * norms / lams
    return thetas


@documented(_OBJECTIVE, first=("lam", "quantile", "interactions"))
@keywords
class CossoRegressor(Cosso, Regressor):
    """COSSO for the mean of a numeric outcome, or for its `quantile`.

    Parameters
    ----------
    quantile
        The quantile to fit in place of the mean, between 0 and 1.
    exact_quantile
        Gives a tuned quantile the exact check loss, and not a smoothed one. A fixed `lam` always has the exact one.

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(size=(200, 4))
    >>> CossoRegressor().fit(x, np.sin(6 * x[:, 2])).selected_
    ['x2']
    """

    quantile: float | None = None
    exact_quantile: bool = False

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"quantile": self.quantile, "exact_quantile": self.exact_quantile}


@documented(_OBJECTIVE, first=("lam", "interactions", "positive", "cutoff"))
@keywords
class CossoClassifier(Cosso, ProbabilityClassifier):
    """COSSO for two classes."""


@documented(_OBJECTIVE, first=("lam", "interactions", "positive", "ties"))
@keywords
class CossoCox(Cosso, Survival):
    """COSSO for survival times, given as two columns such as `("time", "status")`."""
