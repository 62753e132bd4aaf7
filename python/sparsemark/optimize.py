"""Accelerated proximal gradient (Li and Lin, 2015) on a function of your own."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsemark import _core, _settings
from sparsemark._types import Floats
from sparsemark.penalties import Penalty

__all__ = ["Minimum", "apg"]


@dataclass(frozen=True)
class Minimum:
    """The best point found, and why the search stopped."""

    x: Floats
    objective: float
    iterations: int
    #: The last step's size over its length.
    residual: float
    #: `"converged"`, `"no_descent"` or `"iteration_limit"`.
    stop: str


def apg(
    value: Callable[[Floats], float],
    gradient: Callable[[Floats], ArrayLike],
    penalty: Penalty,
    start: ArrayLike,
    monotone: bool = True,
    *,
    unpenalised: Sequence[int] = (),
    **options: Any,
) -> Minimum:
    """Minimises `value(x) + penalty.value(x)`, with the coordinates in `unpenalised` left free.

    The `options`, with their defaults: `max_iter` 10000; `tol` 1e-7, the gain under which five iterations in
    a row end the search; `max_step` 1e4 and `min_step` 1e-10; `shrink` 0.8, for a refused step; `delta` 1e-5,
    the gain that a step must make per squared length; `eta` 0.8, the non-monotone method's memory; and
    `freeze_zeros_from`, an iteration from which zeros stay zero.

    Examples
    --------
    >>> from sparsemark.penalties import Lasso
    >>> target = np.array([3.0, 0.5])
    >>> found = apg(lambda x: ((x - target) ** 2).sum() / 2, lambda x: x - target, Lasso(1.0), [0, 0])
    >>> found.x.round(6).tolist()
    [2.0, 0.0]
    """
    point = np.array(start, dtype=float).ravel()
    levels = np.full(len(point), float(penalty.lam))
    levels[list(unpenalised)] = 0
    settings = _settings.to_json({"monotone": monotone, **options})
    found = json.loads(_core.apg(settings, value, gradient, penalty._json(), levels.tolist(), point.tolist()))
    if found["evidence"]["stop"] == "iteration_limit":
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn("apg stopped at its iteration limit. Raise max_iter or tol", ConvergenceWarning, stacklevel=2)
    return Minimum(np.array(found["x"]), found["objective"], **found["evidence"])
