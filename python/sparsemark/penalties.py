"""Penalties, each with its value and its exact proximal operator.

>>> SCAD(1.0).prox([0.5, 1.5, 5.0]).tolist()
[0.0, 0.5, 5.0]
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._types import Floats

__all__ = ["MCP", "SCAD", "ElasticNet", "Half", "Lasso", "Penalty"]


@dataclass(frozen=True)
class Penalty:
    """A sum of one term for each coefficient, of strength `lam`."""

    lam: float

    def __post_init__(self) -> None:
        if not 0 <= self.lam < np.inf:
            raise ValueError(f"lam must be finite and at least 0, not {self.lam!r}")
        self.value([])

    def _kind(self) -> dict[str, Any]:
        return _settings.penalty("lasso")

    def _json(self) -> str:
        return _settings.to_json(self._kind())

    def value(self, beta: ArrayLike) -> float:
        """The penalty on all of `beta`."""
        return _core.penalty_value(self._json(), self.lam, _finite(beta).ravel())

    def prox(self, beta: ArrayLike, step: float = 1.0) -> Floats:
        """The global minimiser over `b` of `(b - beta)**2 / (2 * step) + value(b)`; of two, the one nearer zero."""
        if not 0 < step < np.inf:
            raise ValueError(f"step must be positive and finite, not {step!r}")
        values = _finite(beta)
        return _core.penalty_prox(self._json(), self.lam, values.ravel(), step).reshape(values.shape)


def _finite(beta: ArrayLike) -> Floats:
    values = np.asarray(beta, dtype=float)
    if not np.isfinite(values).all():
        raise ValueError("beta must be finite")
    return values


class Lasso(Penalty):
    """`lam * |b|`."""


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """`lam * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2)`."""

    l1_ratio: float = 0.5

    def _kind(self) -> dict[str, Any]:
        return _settings.penalty("elastic_net", self.l1_ratio)


@dataclass(frozen=True)
class SCAD(Penalty):
    """The lasso up to `lam`, flat beyond `concavity * lam`, and quadratic between."""

    concavity: float = 3.7

    def _kind(self) -> dict[str, Any]:
        return _settings.penalty("scad", concavity=self.concavity)


@dataclass(frozen=True)
class MCP(Penalty):
    """`lam * |b| - b**2 / (2 * concavity)`, flat beyond `concavity * lam`."""

    concavity: float = 3.0

    def _kind(self) -> dict[str, Any]:
        return _settings.penalty("mcp", concavity=self.concavity)


@dataclass(frozen=True)
class Half(Penalty):
    """`lam * |b| ** exponent`, for any exponent between 0 and 1."""

    exponent: float = 0.5

    def _kind(self) -> dict[str, Any]:
        return {"kind": "half", "exponent": self.exponent}
