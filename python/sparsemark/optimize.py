"""Accelerated proximal gradient (Li and Lin, 2015) on a function of your own."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._types import Floats

__all__ = ["Minimum", "apg"]


class _Penalty(Protocol):
    def value(self, beta: Floats, /) -> float: ...

    def prox(self, beta: Floats, step: float, /) -> Floats: ...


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
    #: The objective after each iteration.
    history: Floats
    #: How many steps were refused and shortened.
    backtracks: int


def apg(
    value: Callable[[Floats], float],
    gradient: Callable[[Floats], ArrayLike],
    penalty: _Penalty,
    start: ArrayLike,
    monotone: bool = True,
    *,
    unpenalised: Sequence[int] = (),
    **options: Any,
) -> Minimum:
    """Minimises `value(x) + penalty.value(x)`, with the coordinates in `unpenalised` left free.

    `penalty` is one of `sm.penalties`, or any object with their `value(x)` and `prox(x, step)`.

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
    if not (hasattr(penalty, "value") and hasattr(penalty, "prox")):
        raise TypeError("penalty must have the methods value(x) and prox(x, step), as those of sm.penalties do")
    penalised = np.ones(len(point), dtype=bool)
    penalised[list(unpenalised)] = False

    def objective(x: Floats) -> float:
        return value(x) + penalty.value(x[penalised])

    def prox(x: Floats, step: float) -> Floats:
        x[penalised] = penalty.prox(x[penalised], step)
        return x

    settings = _settings.to_json({"monotone": monotone, **options})
    found = json.loads(_core.apg(settings, objective, gradient, prox, point.tolist()))
    if found["evidence"]["stop"] == "iteration_limit":
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn("apg stopped at its iteration limit. Raise max_iter or tol", ConvergenceWarning, stacklevel=2)
    return Minimum(
        np.array(found["x"]),
        found["objective"],
        **found["evidence"],
        history=np.array(found["history"]),
        backtracks=found["backtracks"],
    )
