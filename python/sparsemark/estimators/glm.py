"""Penalised generalised linear models."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from sparsemark import _settings
from sparsemark._path import Path
from sparsemark._settings import without_infinity
from sparsemark._types import Column, Floats, Grid, Table
from sparsemark.estimators.base import Prepared, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor, Shrunk, Survival, by_column
from sparsemark.estimators.transforms import Linear


@keywords
class GLM(Shrunk, Linear):
    """The keywords of every family. See `docs/glm.md`."""

    lam: Grid = None
    max_markers: int | None = None
    lower_limits: Any = None
    upper_limits: Any = None

    _method: ClassVar[str] = "glm"

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        matrix = data.sample.matrix
        lower = by_column("lower_limits", self.lower_limits, matrix, -np.inf)
        return super()._method_settings(data) | {
            "intercept": getattr(self, "fit_intercept", False),
            "room_below": without_infinity(-lower),
            "room_above": without_infinity(by_column("upper_limits", self.upper_limits, matrix, np.inf)),
        }

    def fit(
        self, X: Table, y: Column, *, sample_weight: Column = None, groups: Column = None, offset: Column = None
    ) -> Self:
        """Standardises, tunes and fits.

        `offset` is a known term of the linear predictor. If it names a column, prediction reads that column;
        if it is values, `predict` needs `offset=` too.
        """
        return self._fit_whole(X, y, sample_weight, groups, offset)

    def path(self, X: Table, y: Column, *, sample_weight: Column = None, offset: Column = None) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._trace(X, y, sample_weight, offset)


@keywords
class GLMRegressor(Regressor, GLM):
    """Penalised least squares, for one response or several, or Poisson regression (`family="poisson"`).

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 5))
    >>> GLMRegressor(lam=0.0).fit(x, 2 * x[:, 1]).coef_.round(6).tolist()[1]
    2.0
    """

    family: str = "gaussian"
    fit_intercept: bool = True

    _takes_several_outcomes: ClassVar[bool] = True

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        family = _settings.pick("family", self.family, {"gaussian": "gaussian", "poisson": "poisson"})
        return super()._method_settings(data) | {"family": family}

    def predict(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's fitted mean."""
        return self._means(self._predictions(X, offset))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.family == "gaussian"
        tags.target_tags.positive_only = self.family == "poisson"
        return tags


@keywords
class GLMClassifier(ProbabilityClassifier, GLM):
    """Penalised logistic or multinomial regression.

    Parameters
    ----------
    family
        `"binomial"` or `"multinomial"`; by default, as the number of classes suggests.
    grouped
        Keeps or drops each marker for all classes together.
    rescale
        Gives logistic SCAD and MCP ncvreg's rescaled form, and not the plain objective.
    """

    family: str | None = None
    grouped: bool = False
    rescale: bool = True
    fit_intercept: bool = True

    _is_binary_only: ClassVar[bool] = False

    def _has_cutoff(self) -> bool:
        return _settings.pick(
            "family", self.family, {None: len(self.classes_) == 2, "binomial": True, "multinomial": False}
        )

    def _needs_case(self) -> bool:
        return self.lower_limits is not None or self.upper_limits is not None or super()._needs_case()

    def _idle_keywords(self) -> dict[str, str]:
        return super()._idle_keywords() | ({"grouped": "in a binomial fit"} if self._has_cutoff() else {})

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {
            "family": self.family,
            "grouped": self.grouped,
            "rescale": self.rescale,
        }

    def predict(self, X: Table, *, offset: Column = None) -> NDArray[Any]:
        """Each row's class."""
        return self._labels(self._predictions(X, offset))

    def predict_proba(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._probabilities(self._predictions(X, offset))

    def decision_function(self, X: Table, *, offset: Column = None) -> Floats:
        """For two classes, the log-odds less the cut-off's; for more, each class's linear predictor."""
        return self._decision(self._predictions(X, offset))


@keywords
class CoxRegressor(Survival, GLM):
    """Penalised proportional hazards, with `"efron"` or `"breslow"` ties."""

    def predict(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's log relative hazard."""
        return self._predictions(X, offset).scores[0]
