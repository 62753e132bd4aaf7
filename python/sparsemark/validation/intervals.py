"""Limits for the mean of overlapping repeats."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from sparsemark._types import Floats

Limits = tuple[float, float]

_RANGES = {"youden": (-1.0, 1.0), "weighted_youden": (-1.0, 1.0), "mcc": (-1.0, 1.0), "r2": (-np.inf, 1.0)}
_LOSSES = ("rmse", "mae", "log_loss", "poisson_deviance", "pinball_loss")


def possible(measure: str) -> Limits:
    """The values that a measure can take."""
    return _RANGES.get(measure, (0.0, np.inf if measure in _LOSSES else 1.0))


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equal rows that would give a mean the same variance."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative**2).sum())


def linearised(values: Floats, masses: Floats) -> Floats:
    """Values whose plain mean is the mean of `values` weighted by `masses`, and whose spread gives its error.

    A split that happens to hold heavy rows must count for more, or small splits would all but ignore the weights.
    """
    is_known = ~np.isnan(values)
    if not is_known.any() or np.ptp(masses[is_known]) == 0:
        return values
    shares = masses / masses[is_known].mean()
    mean = np.mean((shares * values)[is_known])
    return np.asarray(mean + shares * (values - mean))


@dataclass(frozen=True)
class Overlap:
    """Nadeau and Bengio's correction: more repeats do not take the error below that of the one sample."""

    #: The held-out rows over the training rows.
    ratio: float
    level: float

    def error(self, values: Floats) -> float:
        """The standard error of the mean, or NaN from fewer than two values."""
        return float(np.sqrt((1 / len(values) + self.ratio) * values.var(ddof=1))) if len(values) > 1 else np.nan

    def effective(self, units: float, splits: int) -> float:
        """The test rows that would give a fixed rule the error that `error` expects for these `units`."""
        return units * self.ratio / (1 + self.ratio) / (1 / splits + self.ratio)

    def limits(self, centre: float, values: Floats) -> Limits:
        reach = special.stdtrit(len(values) - 1, 0.5 + self.level / 2) * self.error(values)
        return centre - reach, centre + reach

    def p_value(self, values: Floats) -> float:
        """Two-sided, for a mean of zero."""
        error = self.error(values)
        return float(2 * special.stdtr(len(values) - 1, -abs(values.mean()) / error)) if error > 0 else np.nan


def _score_limits(estimate: float, pairs: float, spread: float, level: float) -> Limits:
    z = special.ndtri(0.5 + level / 2)

    def excess(true: float) -> float:
        variance = true * (1 - true) * (1 + spread * ((1 - true) / (2 - true) + true / (1 + true))) / pairs
        return float((estimate - true) ** 2 - z**2 * variance)

    inside = float(np.clip(estimate, 1e-9, 1 - 1e-9))
    lower, upper = (optimize.brentq(excess, end, inside) if excess(end) > 0 > excess(inside) else end for end in (0, 1))
    return float(lower), float(upper)


def auc_limits(auc: float, cases: float, controls: float, level: float) -> Limits:
    """The score interval from Hanley and McNeil's variance, which stays open at an AUC of 1."""
    return _score_limits(auc, cases * controls, max((cases + controls) / 2 - 1, 0), level)


def share_limits(share: float, units: float, level: float) -> Limits:
    """Wilson's interval."""
    return _score_limits(share, units, 0.0, level)
