"""The pliable lasso: effects that vary with modifiers."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _frames
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments
from sparsemark._model import Model
from sparsemark._path import Path
from sparsemark._types import Codes, Column, Columns, Floats, Grid, Table
from sparsemark.estimators.folds import fix_folds
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor, by_column, excluded
from sparsemark.estimators.preparing import Layout, Prepared
from sparsemark.estimators.results import (
    Estimates,
    Fit,
    Inner,
    PliableDetails,
    Result,
)
from sparsemark.estimators.routing import fit_with
from sparsemark.estimators.survival import Survival
from sparsemark.estimators.tables import present
from sparsemark.estimators.transforms import Linear

MAIN = "main effect"
#: The crate's own number of folds for this method, which a predictor of the modifiers must share.
_DEFAULT_FOLDS = 10

_OBJECTIVE = """With modifiers `z` and `η = β₀ + zᵀγ + Σⱼ xⱼ (βⱼ + zᵀθⱼ)`, on standardised columns it minimises

    mean loss + λ Σⱼ [(1 − α)(‖(βⱼ, θⱼ)‖₂ + ‖θⱼ‖₂) + α‖θⱼ‖₁]

so a marker has interactions only along with its main effect. See `docs/pliable.md`."""


@keywords
class Pliable(Linear):
    """The keywords of every pliable lasso.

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

    _rereads_table: ClassVar[bool] = True
    _method: ClassVar[str] = "pliable"

    def _side_columns(self) -> Columns:
        return self.modifiers

    def _factors(self, matrix: Matrix, side: list[int]) -> Floats:
        """`penalty_factor` for every column. A list may skip the modifiers."""
        factors = self.penalty_factor
        if np.ndim(factors) == 1 and len(factors) == matrix.values.shape[1] - len(side):
            factors = np.insert(np.asarray(factors, float), np.sort(side).astype(int) - np.arange(len(side)), 1)
        return by_column("penalty_factor", factors, matrix, 1.0)

    def _layout(self, arguments: Arguments) -> Layout:
        """A modifier is used whatever its factor, and a predictor of the modifiers reads every marker."""
        layout = super()._layout(arguments)
        if self.modifier_predictor is not None:
            return layout
        factors = self._factors(layout.matrix, layout.side)
        return replace(layout, left_out=[j for j in excluded(factors) if j not in layout.side])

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

    def _fit(self, data: Prepared) -> Fit:
        if self.modifier_predictor is None:
            return super()._fit(data)
        settings = self._settings(data)
        matrix = data.sample.matrix
        places = [j for j in range(matrix.values.shape[1]) if j not in data.side]
        if not data.side or not places or set(matrix.levels) & set(places) or data.sample.impute:
            raise ValueError("modifier_predictor needs modifiers, and numeric markers without imputation")
        names = matrix.labels()
        markers = matrix.numbers(self._reading())[:, places]
        coded = np.column_stack(_core.coded_modifiers(_settings.to_json(settings), data.sample))
        groups = data.sample.groups

        def predictor(rows: Codes) -> Any:
            fresh, y = clone(self.modifier_predictor), coded[rows] if coded.shape[1] > 1 else coded[rows, 0]
            fit_with(fresh, markers[rows], y, {}, None if groups is None else groups[rows], 0)
            return fresh

        has_folds = not np.isscalar(self.lam) or self._needs_folds()
        folds = fix_folds(settings, data.sample, default=_DEFAULT_FOLDS) if has_folds else []
        by_fold = [np.ravel(predictor(train).predict(markers).T).astype(float) for train in folds]
        inner = Inner(predictor(np.arange(len(markers))), [names[j] for j in places])
        return replace(self._assemble(self._run(data, settings, by_fold), data), inner=inner)

    def _assemble(self, result: Result, data: Prepared) -> Fit:
        if self.modifiers_as_markers:
            data = replace(data, side=[])
        return super()._assemble(result, data)

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        """The first linear predictor holds the main effects."""
        estimates = super()._estimates(result, data)
        assert estimates.coef is not None
        return replace(estimates, coef=estimates.coef[:1], intercept=estimates.intercept[:1])

    def _path(self, result: Result, data: Prepared) -> Path:
        steps = result.path
        modifiers = result.terms.labels(result.details_as(PliableDetails).modifier_terms)
        is_interaction = steps.outputs > 0
        counts = {
            "n_modified": steps.distinct(steps.terms, is_interaction),
            "n_interactions": np.bincount(steps.owners()[is_interaction], minlength=len(steps.lams)),
        }
        return replace(super()._path(result, data), _outputs=[MAIN, *modifiers], _extras=counts)

    @property
    def theta_(self) -> Floats:
        """The interactions θ in the data's units, by the markers' terms and modifier."""
        fit = self._fitted
        return fit.outcome.to_last_class(fit.result.by_term()[~fit.is_side, 1:])

    @property
    def gamma_(self) -> Floats:
        """The modifiers' own coefficients γ, in the data's units."""
        fit = self._fitted
        return fit.outcome.to_last_class(fit.result.chosen.intercepts[0, 1:])

    @property
    def modifier_predictor_(self) -> Any:
        """With `modifier_predictor`: that regressor, fitted to all rows."""
        return present(self._fitted.inner, "modifier_predictor_ needs a modifier_predictor").estimator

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
        result = self._fitted.result
        names = result.terms.labels(np.unique(result.chosen.terms)).to_list()
        if not names:
            return pl.DataFrame(height=len(self._read(X, self._rule()).values))
        model = Model(self._blueprint().slopes(result.chosen.step(0)))
        return pl.DataFrame(
            dict(zip(names, model._predict(self._read(X, model)).scores, strict=True)), nan_to_null=True
        )

    def _coded_modifiers(self) -> list[str]:
        return list(self._fitted.path._outputs[1:])

    def _blueprint(self) -> _core.Blueprint:
        """With a predictor, its models read the modifiers as that gives them: a number for each level."""
        fit = self._fitted
        if fit.inner is None:
            return fit.result.blueprint
        return fit.result.blueprint.with_coded_modifiers(self._coded_modifiers())

    def _rule(self) -> Model:
        fit = self._fitted
        if fit.inner is None:
            return self.model_
        return Model(self._blueprint().model(fit.result.chosen.step(0)))

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        """With a predictor, every marker and the modifiers that it gives for them. `model_` reads observed ones."""
        fit = self._fitted
        if fit.inner is None or model is self.model_:
            return super()._read(X, model, offset)
        markers = _frames.select(fit.inputs.checked(X), dict.fromkeys(fit.inner.columns, False), fit.inputs.names)
        predicted = fit.inner.estimator.predict(markers.numbers(self._reading()))
        return markers.after(self._coded_modifiers(), predicted)


@documented(_OBJECTIVE, first=("modifiers", "alpha", "lam"))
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


@documented(_OBJECTIVE, first=("modifiers", "alpha", "lam", "positive", "cutoff"))
@keywords
class PliableClassifier(Pliable, ProbabilityClassifier):
    """The pliable lasso for two classes."""


@documented(_OBJECTIVE, first=("modifiers", "alpha", "lam", "positive", "ties"))
@keywords
class PliableCox(Pliable, Survival):
    """The pliable lasso for survival times, given as two columns such as `("time", "status")`."""
