"""Sparse support vector machines and the penalised AUC."""

from typing import Any, ClassVar

from sparsemark import _settings
from sparsemark._types import Floats, Grid
from sparsemark.estimators.base import Prepared, keywords
from sparsemark.estimators.kinds import Classifier, Shrunk
from sparsemark.estimators.transforms import Linear


@keywords
class LinearScore(Classifier, Shrunk, Linear):
    """A linear score that is not a log-odds. `cutoff` is `"youden"` or a score."""

    lam: Grid = None
    max_markers: int | None = None
    cutoff: str | float = "youden"

    def _needs_case(self) -> bool:
        return self.cutoff not in (0, "youden", None) or super()._needs_case()

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"cutoff": _settings.cutoff(self.cutoff)}


@keywords
class SVMClassifier(LinearScore):
    """A sparse support vector machine. See `docs/glm.md`.

    Parameters
    ----------
    gamma
        The lasso and the elastic net take the hinge rounded over this much on each side of its kink.
        SCAD and MCP take the hinge itself.
    ridge
        Adds `ridge * sum(b**2)`. With `penalty="scad"` that is the elastic SCAD.
    """

    gamma: float = 0.1
    ridge: float = 0.0

    _method: ClassVar[str] = "svm"

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"gamma": self.gamma, "ridge": self.ridge}


@keywords
class AUCClassifier(LinearScore):
    """The penalised AUC of two normal classes, with the lasso or the elastic net. See `docs/glm.md`.

    The largest standardised coefficient is 1. `raw_coef_` holds the minimiser before that scaling.
    """

    _method: ClassVar[str] = "auc"

    @property
    def raw_coef_(self) -> Floats:
        """The coefficients before the largest was scaled to 1."""
        return float(self._fitted.details["largest_raw_coefficient"][0]) * self.coef_
