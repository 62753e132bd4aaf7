"""Sparse support vector machines and the penalised AUC."""

from typing import Any, ClassVar

from sparsemark._bridge import _settings
from sparsemark._types import Floats
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import Classifier, Sized
from sparsemark.estimators.preparing import Prepared
from sparsemark.estimators.results import (
    AucDetails,
)
from sparsemark.estimators.transforms import Linear

_SVM_OBJECTIVE = """On standardised columns, with `y` as ±1, it minimises

    mean of max(0, 1 − y(b + xᵀβ)) + Σⱼ P(|βⱼ|) + ridge · Σⱼ βⱼ²

where `P` is the penalty at `lam`. See `docs/glm.md`."""

_AUC_OBJECTIVE = """For two normal classes the AUC peaks where `Sβ ∝ d`, with `S` the sum of the class
covariances and `d` the difference of the class means. Over `p` markers the fit minimises

    ‖m − Sβ‖² / 2p + λ Σⱼ [α sⱼ|βⱼ| + (1 − α) sⱼ²βⱼ² / 2r]

where `m = d / max|d|`, `r` is its root mean square, and `sⱼ` the spread of column `j` of `S`. See `docs/glm.md`."""


@keywords
class LinearScore(Classifier, Sized, Linear):
    """A linear score that is not a log-odds.

    Parameters
    ----------
    cutoff
        `"youden"` for the best on the training rows, or a score.
    """

    cutoff: str | float = "youden"

    def _needs_case(self) -> bool:
        return self.cutoff not in (0, "youden", None) or super()._needs_case()

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"cutoff": _settings.cutoff(self.cutoff)}


@documented(_SVM_OBJECTIVE, first=("max_markers", "penalty", "lam", "positive", "cutoff"))
@keywords
class SVMClassifier(LinearScore):
    """A sparse support vector machine.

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


@documented(_AUC_OBJECTIVE, first=("max_markers", "penalty", "lam", "positive", "cutoff"))
@keywords
class AUCClassifier(LinearScore):
    """The penalised AUC of two normal classes, with the lasso or the elastic net.

    The largest standardised coefficient is 1. `raw_coef_` holds the minimiser before that scaling.

    Parameters
    ----------
    penalty
        `"lasso"` or `"elastic_net"`.
    """

    _method: ClassVar[str] = "auc"

    @property
    def raw_coef_(self) -> Floats:
        """The coefficients before the largest was scaled to 1."""
        return self._fitted.result.details_as(AucDetails).largest_raw_coefficient * self.coef_
