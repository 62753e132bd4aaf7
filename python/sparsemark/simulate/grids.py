"""Values of λ."""

from typing import Any

import numpy as np

from sparsemark._bridge import _settings
from sparsemark._types import Column, Floats, Table

#: The search for a λ stops when it is known to this ratio.
_PRECISION = 1.001
_DOUBLINGS = 40


def lam_grid(largest: float = 10.0, smallest: float = 1.0, n: int = 100) -> Floats:
    """`n` values of λ that fall by a constant factor.

    >>> lam_grid(8, 1, 4).round(9).tolist()
    [8.0, 4.0, 2.0, 1.0]
    """
    if not 0 < smallest <= largest < np.inf:
        raise ValueError(f"a geometric grid needs 0 < smallest <= largest, not {smallest!r} and {largest!r}")
    return np.geomspace(largest, smallest, _settings.count("n", n))


def lam_max(estimator: Any, X: Table, y: Column) -> float:
    """The λ at which the estimator's model of these rows becomes empty."""
    return lam_for_size(estimator, X, y, 0)


def lam_for_size(estimator: Any, X: Table, y: Column, size: int) -> float:
    """The λ below which the model first has more than `size` markers. The fit at it has at most `size`.

    If the path never grows so large, this is its last λ. A λ found on rows that later judge the model flatters
    it: inside `validate`, use `max_markers`. For an `AdjustedCutoff` of one marker, this is τ and counts covariates.
    """
    from sklearn.base import clone

    size = _settings.count("size", size, least=0)
    strength, chosen = ("lam", "selected_") if "lam" in estimator.get_params() else ("tau", "selected_covariates_")
    free = clone(estimator).set_params(**{strength: None})

    def is_small(lam: float) -> bool:
        return len(getattr(clone(free).set_params(**{strength: lam}).fit(X, y), chosen)) <= size

    path = free.path(X, y).summary
    larger = path.filter(path["n_markers"] > size)["lam"]
    low = high = float(larger[0] if len(larger) else path["lam"][-1])
    for _ in range(_DOUBLINGS):
        if is_small(high):
            break
        low, high = high, 2 * high
    else:
        raise ValueError(f"no lam gives at most {size} markers, since some are not penalised. Ask for more")
    while high > _PRECISION * low:
        middle = float(np.sqrt(low * high))
        low, high = (low, middle) if is_small(middle) else (middle, high)
    return high
