"""Penalised generalised linear models."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sparsemark._bridge import _settings
from sparsemark._bridge._settings import without_infinity
from sparsemark._path import Path
from sparsemark._types import Column, Floats, Grid, Table
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor, Searched, by_column
from sparsemark.estimators.preparing import Prepared
from sparsemark.estimators.results import RelaxedDetails
from sparsemark.estimators.survival import Survival
from sparsemark.estimators.tables import present
from sparsemark.estimators.transforms import Linear


class _Family(NamedTuple):
    """What scikit-learn must know of a family of `GLMRegressor`."""

    takes_several_responses: bool = False
    is_positive_only: bool = False


#: By the crate's name for each.
_FAMILIES = {
    "gaussian": _Family(takes_several_responses=True),
    "poisson": _Family(is_positive_only=True),
}

_OBJECTIVE = """On standardised columns it minimises `mean loss + Σⱼ P(|βⱼ|)`, where `P` is the penalty at `lam`.
The loss is {loss}. See `docs/glm.md`."""


@keywords
class GLM(Searched, Linear):
    """The keywords of every family.

    Parameters
    ----------
    penalty
        `"lasso"`, `"elastic_net"`, `"ridge"`, `"scad"`, `"mcp"`, or `"subset"` for the subset search. `"auto"` is the
        lasso, or the subset search when `max_markers` is given without a keyword of the path, such as `lam`.
    relax
        Blends each fit with the unpenalised one of its markers, as `gamma * penalised + (1 - gamma) * unpenalised`.
    gamma
        With `relax`: a number from 0 to 1, or a list to tune over. None tunes 0, 0.25, 0.5, 0.75 and 1.
    lower_limits
        Bounds of at most 0 on the coefficients, in the data's units: a number, a list, or a dict by name.
    upper_limits
        Bounds of at least 0, given in the same way.
    """

    relax: bool = False
    gamma: Grid = None
    lower_limits: Any = None
    upper_limits: Any = None

    _method: ClassVar[str] = "glm"

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        matrix = data.sample.matrix
        lower = by_column("lower_limits", self.lower_limits, matrix, -np.inf)
        return super()._method_settings(data) | {
            "relax": self.relax,
            "gammas": [] if self.gamma is None else np.ravel(_settings.numbers("gamma", self.gamma)).tolist(),
            "room_below": without_infinity(-lower),
            "room_above": without_infinity(by_column("upper_limits", self.upper_limits, matrix, np.inf)),
        }

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        return super()._idle_keywords(data) | ({} if self.relax else {"gamma": "without relax=True"})

    @property
    def gamma_(self) -> float:
        """With `relax`: the chosen share of the penalised fit."""
        details = self._fitted.result.details
        return present(details.gamma if isinstance(details, RelaxedDetails) else None, "gamma_ needs relax=True")

    def fit(
        self, X: Table, y: Column, *, sample_weight: Column = None, groups: Column = None, offset: Column = None
    ) -> Self:
        """Standardises, tunes and fits.

        `offset` is a known term of the linear predictor. If it names a column, prediction reads that column;
        if it is values, `predict` needs `offset=` too.
        """
        self._last_fit = self._fit(self._prepare(X, y, sample_weight, groups, offset))
        return self

    def path(self, X: Table, y: Column, *, sample_weight: Column = None, offset: Column = None) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._fit_path(self._prepare(X, y, sample_weight, None, offset))


@documented(
    _OBJECTIVE.format(loss="half the squared error, or the negative log-likelihood of a count"),
    first=("family", "max_markers", "penalty", "lam", "l1_ratio"),
)
@keywords
class GLMRegressor(Regressor, GLM):
    """Penalised least squares, for one response or several, or Poisson regression (`family="poisson"`).

    Parameters
    ----------
    family
        `"gaussian"` for one numeric column, or several that share their markers; `"poisson"` for counts.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 5))
    >>> GLMRegressor(lam=0.0).fit(x, 2 * x[:, 1]).coef_.round(6).tolist()[1]
    2.0
    """

    family: str = "gaussian"
    fit_intercept: bool = True

    def _takes_several_outcomes(self) -> bool:
        return True

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        family = _settings.pick("family", self.family, {name: name for name in _FAMILIES})
        return super()._method_settings(data) | {"family": family, "intercept": self.fit_intercept}

    def predict(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's fitted mean."""
        return self._means(self._predictions(X, offset))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Tags are read before `fit` can refuse an unknown family.
        family = _FAMILIES.get(str(self.family), _Family())
        tags.target_tags.multi_output = family.takes_several_responses
        tags.target_tags.positive_only = family.is_positive_only
        return tags


@documented(
    _OBJECTIVE.format(loss="the negative log-likelihood"),
    first=("max_markers", "penalty", "lam", "l1_ratio", "positive", "cutoff"),
)
@keywords
class GLMClassifier(ProbabilityClassifier, GLM):
    """Penalised logistic or multinomial regression.

    Parameters
    ----------
    family
        `"binomial"` or `"multinomial"`; by default, as the number of classes suggests.
    rescale
        Gives logistic SCAD and MCP ncvreg's rescaled form, and not the plain objective.
    """

    family: str | None = None
    grouped: bool = False
    rescale: bool = True
    fit_intercept: bool = True

    _is_binary_only: ClassVar[bool] = False

    def _is_binary(self, n_classes: int) -> bool:
        return _settings.pick("family", self.family, {None: n_classes == 2, "binomial": True, "multinomial": False})

    def _needs_case(self) -> bool:
        return self.lower_limits is not None or self.upper_limits is not None or super()._needs_case()

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        return super()._idle_keywords(data) | ({"grouped": "in a binomial fit"} if data.outcome.has_cutoff else {})

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {
            "family": self.family,
            "intercept": self.fit_intercept,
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


@documented(
    _OBJECTIVE.format(loss="the negative log partial likelihood"),
    first=("max_markers", "horizon", "penalty", "lam", "l1_ratio", "positive", "ties"),
)
@keywords
class CoxRegressor(Survival, GLM):
    """Penalised proportional hazards, for an outcome such as `("time", "status")` or `("start", "stop", "status")`."""

    def fit(
        self,
        X: Table,
        y: Column,
        *,
        sample_weight: Column = None,
        groups: Column = None,
        offset: Column = None,
        strata: Column = None,
    ) -> Self:
        """Standardises, tunes and fits. Each value of `strata` has its own baseline hazard.

        If a patient has several rows, `groups` keeps them in one fold. `offset` is a known term of the score.
        """
        self._last_fit = self._fit(self._prepare(X, y, sample_weight, groups, offset, strata))
        return self

    def path(
        self, X: Table, y: Column, *, sample_weight: Column = None, offset: Column = None, strata: Column = None
    ) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._fit_path(self._prepare(X, y, sample_weight, None, offset, strata))

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"intercept": False}

    def predict(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's log relative hazard."""
        return self._predictions(X, offset).scores[0]
