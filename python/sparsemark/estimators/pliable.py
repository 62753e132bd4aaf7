"""The pliable lasso: effects that vary with modifiers."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark import _frames, _settings
from sparsemark._frames import Matrix
from sparsemark._model import Model, Predictions
from sparsemark._path import Path
from sparsemark._types import Codes, Column, Columns, Floats, Grid, Table
from sparsemark.estimators.base import Estimator, Prepared, Result, keywords
from sparsemark.estimators.folds import fix_folds
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor, Survival, by_column

MAIN = "main effect"


@keywords
class Pliable(Estimator):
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

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        factors, columns = self.penalty_factor, data.sample.matrix.values.shape[1]
        if np.ndim(factors) == 1 and len(factors) == columns - len(data.side):
            factors = np.insert(
                np.asarray(factors, float), np.sort(data.side).astype(int) - np.arange(len(data.side)), 1
            )
        return super()._method_settings(data) | {
            "modifiers": data.side,
            "modifiers_as_markers": self.modifiers_as_markers,
            "alpha": self.alpha,
            "linear_modifiers": self.linear_modifiers,
            "factors": by_column("penalty_factor", factors, data.sample.matrix, 1.0),
            "standardize": self.standardize,
            "max_interactions": _settings.count("max_interactions", self.max_interactions),
            "screen": self.screen,
        }

    def _fit(self, data: Prepared) -> Self:
        settings, matrix = self._settings(data), data.sample.matrix
        self._modifiers = sorted(data.side)
        self.__dict__.pop("modifier_predictor_", None)
        if self.modifier_predictor is None:
            return self._keep(self._run(data, settings), data)
        self._markers = [j for j in range(matrix.values.shape[1]) if j not in data.side]
        if not data.side or not self._markers or set(matrix.levels) & set(self._markers) or data.sample.impute:
            raise ValueError("modifier_predictor needs modifiers, and numeric markers without imputation")
        markers, coded = matrix.values[:, self._markers], _coded(matrix, self._modifiers)

        def predictor(rows: Codes) -> Any:
            return clone(self.modifier_predictor).fit(
                markers[rows], coded[rows] if coded.shape[1] > 1 else coded[rows, 0]
            )

        folds = [] if np.isscalar(self.lam) else fix_folds(settings, data.sample, default=10)
        by_fold = [np.ravel(predictor(train).predict(markers).T).astype(float) for train in folds]
        self.modifier_predictor_ = predictor(np.arange(len(markers)))
        return self._keep(self._run(data, settings, by_fold), data)

    def _keep(self, result: Result, data: Prepared) -> Self:
        return super()._keep(result, replace(data, side=[] if self.modifiers_as_markers else data.side))

    def _keep_coefficients(self, coef: Floats, intercept: Floats) -> None:
        super()._keep_coefficients(coef[:1], intercept[:1])
        sign = 1.0 if getattr(self, "_case", 1) else -1.0
        self.theta_, self.gamma_ = sign * coef[1:].T + 0.0, sign * intercept[1:] + 0.0

    def _output_names(self, result: Result, data: Prepared) -> list[str]:
        return [MAIN, *result.terms.labels(result.details["modifier_terms"].astype(np.int64))]

    def _path(self, result: Result, data: Prepared) -> Path:
        path, steps = super()._path(result, data), result.path
        is_interaction = steps.outputs > 0
        counts = {
            "n_modified": steps.distinct(steps.terms, is_interaction),
            "n_interactions": np.bincount(steps.owners()[is_interaction], minlength=len(steps.lams)),
        }
        return replace(path, _models=result.other_models, _is_linear=False, _extras=counts)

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

    def _modifier_values(self, X: Table) -> Floats:
        """The coded modifiers of each row: observed, or predicted if there is a predictor."""
        terms = self._fitted.terms
        names = terms.names or _frames.default_names(self.n_features_in_)
        share = self.model_.below_limit
        if hasattr(self, "modifier_predictor_"):
            markers = _frames.select(X, {names[j]: False for j in self._markers}, share, names).values
            return np.reshape(self.modifier_predictor_.predict(markers), (len(markers), -1))
        return self._fitted_path._values(X, self._result.details["modifier_terms"].astype(int))

    def slopes(self, X: Table) -> pl.DataFrame:
        """Each row's own slope for each selected marker."""
        chosen = self._fitted.chosen
        used, modifiers = np.unique(chosen.terms), self._modifier_values(X)
        blocks = chosen.dense(len(self._result.terms))[0, used]
        names = self._result.terms.labels(used).to_list()
        return pl.DataFrame(blocks[:, 0] + modifiers @ blocks[:, 1:].T, schema=names, orient="row", nan_to_null=True)

    def _predictions(self, X: Table, offset: Column = None) -> Predictions:
        if not hasattr(self, "modifier_predictor_"):
            return super()._predictions(X, offset)
        chosen = self._fitted.chosen
        markers = self._result.terms.read(X, np.unique(chosen.terms).tolist(), self.model_.below_limit)
        scores = chosen.intercepts[0, 0] + self._modifier_values(X) @ chosen.intercepts[0, 1:]
        scores += (markers * self.slopes(X).to_numpy()).sum(axis=1) if markers.size else 0
        on_scores: Model = Model(self.model_._core.on_score())
        return on_scores._predict(Matrix(scores[:, None], ["score"]))


def _coded(matrix: Matrix, columns: list[int]) -> Floats:
    """These columns as the crate codes them: a categorical one has a 0/1 column for each level after its first."""
    parts = []
    for j in columns:
        values, count = matrix.values[:, j], len(matrix.levels.get(j, ()))
        parts += [values == code for code in range(int(count > 1), count)] if count else [values]
    return np.column_stack(parts).astype(float)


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
