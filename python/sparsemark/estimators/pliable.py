"""The pliable lasso: effects that vary with modifiers."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark import _core, _frames, _settings
from sparsemark._frames import Matrix
from sparsemark._model import Model
from sparsemark._path import Path
from sparsemark._types import Codes, Column, Columns, Floats, Grid, Table
from sparsemark.estimators.base import Prepared, Result, keywords
from sparsemark.estimators.folds import fix_folds
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor, Survival, by_column
from sparsemark.estimators.routing import fit_with
from sparsemark.estimators.transforms import Linear

MAIN = "main effect"


@keywords
class Pliable(Linear):
    """The keywords of every pliable lasso. See `docs/pliable.md`.

    Parameters
    ----------
    modifiers
        The numeric or categorical columns with which each marker's effect may vary.
    alpha
        The share of the penalty on single interactions; at least 0 and below 1.
    linear_modifiers
        Adds an unpenalised linear term in the modifiers.
    modifiers_as_markers
        Lets the modifiers be markers too.
    max_interactions
        The path ends once it has this many.
    screen
        Keeps only the markers whose marginal t statistic reaches this quantile of all of them.
    modifier_predictor
        For modifiers that will not be observed: a multi-output regressor of them on the markers. It is
        fitted again inside each fold, and `predict` then uses it in place of the modifiers.
    """

    modifiers: Columns = None
    alpha: float = 0.5
    lam: Grid = None
    linear_modifiers: bool = True
    modifiers_as_markers: bool = False
    max_interactions: int = 500
    screen: float | None = None
    modifier_predictor: Any = None
    penalty_factor: Any = None
    standardize: bool = True

    _method: ClassVar[str] = "pliable"

    def _side_columns(self) -> Columns:
        return self.modifiers

    def _factors(self, matrix: Matrix, side: list[int]) -> Floats:
        """`penalty_factor` for every column. A list may skip the modifiers."""
        factors = self.penalty_factor
        if np.ndim(factors) == 1 and len(factors) == matrix.values.shape[1] - len(side):
            factors = np.insert(np.asarray(factors, float), np.sort(side).astype(int) - np.arange(len(side)), 1)
        return by_column("penalty_factor", factors, matrix, 1.0)

    def _left_out(self, matrix: Matrix, side: list[int]) -> list[int]:
        """A modifier is used whatever its factor, and a predictor of the modifiers reads every marker."""
        if self.modifier_predictor is not None:
            return []
        return [j for j in np.flatnonzero(self._factors(matrix, side) == np.inf).tolist() if j not in side]

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {
            "modifiers": data.side,
            "modifiers_as_markers": self.modifiers_as_markers,
            "alpha": self.alpha,
            "linear_modifiers": self.linear_modifiers,
            "factors": _settings.without_infinity(self._factors(data.sample.matrix, data.side)),
            "standardize": self.standardize,
            "max_interactions": _settings.count("max_interactions", self.max_interactions),
            "screen": self.screen,
        }

    def _fit(self, data: Prepared) -> Self:
        settings, matrix = self._settings(data), data.sample.matrix
        if self.modifier_predictor is None:
            return self._keep(self._run(data, settings), data)
        places = [j for j in range(matrix.values.shape[1]) if j not in data.side]
        if not data.side or not places or set(matrix.levels) & set(places) or data.sample.impute:
            raise ValueError("modifier_predictor needs modifiers, and numeric markers without imputation")
        names = matrix.labels()
        self._markers = [names[j] for j in places]
        markers = matrix.numbers(self._reading())[:, places]
        coded = np.column_stack(_core.coded_modifiers(_settings.to_json(settings), data.sample))
        groups = data.sample.groups

        def predictor(rows: Codes) -> Any:
            fresh, y = clone(self.modifier_predictor), coded[rows] if coded.shape[1] > 1 else coded[rows, 0]
            fit_with(fresh, markers[rows], y, {}, None if groups is None else groups[rows], 0)
            return fresh

        folds = [] if np.isscalar(self.lam) else fix_folds(settings, data.sample, default=10)
        by_fold = [np.ravel(predictor(train).predict(markers).T).astype(float) for train in folds]
        self.modifier_predictor_ = predictor(np.arange(len(markers)))
        return self._keep(self._run(data, settings, by_fold), data)

    def _keep(self, result: Result, data: Prepared) -> Self:
        self._blueprint = result.blueprint
        if self.modifier_predictor is not None:
            self._predicted = self._output_names(result, data)[1:]
            self._blueprint = result.blueprint.with_coded_modifiers(self._predicted)
        return super()._keep(result, replace(data, side=[] if self.modifiers_as_markers else data.side))

    def _keep_coefficients(self, coef: Floats, intercept: Floats) -> None:
        super()._keep_coefficients(coef[:1], intercept[:1])
        sign = 1.0 if getattr(self, "_case", 1) else -1.0
        by_term = self._result.chosen.dense(len(self._result.terms))[0, ~self._is_side]
        self.theta_, self.gamma_ = sign * by_term[:, 1:] + 0.0, sign * intercept[1:] + 0.0

    def _output_names(self, result: Result, data: Prepared) -> list[str]:
        return [MAIN, *result.terms.labels(result.details["modifier_terms"].astype(np.int64))]

    def _path(self, result: Result, data: Prepared) -> Path:
        path, steps = super()._path(result, data), result.path
        is_interaction = steps.outputs > 0
        counts = {
            "n_modified": steps.distinct(steps.terms, is_interaction),
            "n_interactions": np.bincount(steps.owners()[is_interaction], minlength=len(steps.lams)),
        }
        return replace(path, _extras=counts)

    @property
    def coefficients_(self) -> pl.DataFrame:
        """Each marker's main effect: its slope where every modifier is zero, and `standardised` at their means."""
        table = super().coefficients_
        return table.filter(output=MAIN).drop("output") if "output" in table else table

    @property
    def interactions_(self) -> pl.DataFrame:
        """What a unit of each `modifier` adds to the slope of each `term`."""
        table = super().coefficients_
        table = table if "output" in table else table.insert_column(1, pl.lit(MAIN).alias("output"))
        return table.filter(pl.col("output") != MAIN).rename({"output": "modifier"})

    def slopes(self, X: Table) -> pl.DataFrame:
        """Each row's own slope for each selected marker."""
        result = self._fitted
        names = result.terms.labels(np.unique(result.chosen.terms)).to_list()
        if not names:
            return pl.DataFrame(height=len(self._read(X, self._rule()).values))
        model = Model(self._blueprint.slopes(result.chosen.step(0)))
        return pl.DataFrame(
            dict(zip(names, model._predict(self._read(X, model)).scores, strict=True)), nan_to_null=True
        )

    def _rule(self) -> Model:
        model = super()._rule()
        if self.modifier_predictor is None:
            return model
        return Model(self._blueprint.model(self._result.chosen.step(0)))

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        """With a predictor, every marker and the modifiers that it gives for them. `model_` reads observed ones."""
        if self.modifier_predictor is None or model is self.model_:
            return super()._read(X, model, offset)
        names = self._fitted.terms.names
        X = X if names and _frames.has_names(X) else self._checked_array(X)
        markers = _frames.select(X, dict.fromkeys(self._markers, False), names)
        return markers.after(self._predicted, self.modifier_predictor_.predict(markers.numbers(self._reading())))


@keywords
class PliableRegressor(Pliable, Regressor):
    """The pliable lasso for a numeric outcome.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 4))
    >>> fit = PliableRegressor(modifiers=[3], lam=0.2).fit(x, x[:, 0] * (2 + x[:, 3]))
    >>> fit.interactions_.row(0)[:2]
    ('x0', 'x3')
    """


@keywords
class PliableClassifier(Pliable, ProbabilityClassifier):
    """The pliable lasso for two classes."""


@keywords
class PliableCox(Pliable, Survival):
    """The pliable lasso for survival times."""
