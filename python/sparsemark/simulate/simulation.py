"""What every generator returns, and the parts that they share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark._bridge import _settings
from sparsemark._inputs._frames import require_cells
from sparsemark._types import Floats


@dataclass(frozen=True, repr=False)
class Simulation:
    """The outcome (`y`, or `time` and `status`), markers `x1`, `x2`, …, and covariates or modifiers `z1`, …"""

    #: The training rows, and then the test rows.
    table: pl.DataFrame
    n_train: int
    #: The columns that matter, as `validate(truth=…)` takes them.
    truth: list[str]
    #: The true coefficient of each term that has one, or of each class if there are several.
    coefficients: dict[str, Any]
    #: Each row's true score or linear predictor.
    score: Floats
    #: For a panel: what each row's score has to reach.
    cutoff: Floats | None = None
    #: For a contaminated design: the rows that were spoilt.
    outliers: NDArray[np.bool_] | None = None

    @property
    def train(self) -> pl.DataFrame:
        """The first `n` rows."""
        return self.table[: self.n_train]

    @property
    def test(self) -> pl.DataFrame:
        """The `n_test` rows after those."""
        return self.table[self.n_train :]

    def __repr__(self) -> str:
        return f"Simulation of {self.n_train} + {self.test.height} rows, in which {', '.join(self.truth)} matter"


def start(seed: int, n: int, n_test: int, p: int, least_p: int) -> tuple[np.random.RandomState, int]:
    """A generator whose stream NumPy keeps fixed across releases, and the number of rows to draw."""
    rows = _settings.count("n", n) + _settings.count("n_test", n_test, least=0)
    require_cells(rows, _settings.count("p", p, least=least_p))
    return np.random.RandomState(_settings.count("seed", seed, least=0)), rows


def frame(outcome: dict[str, NDArray[Any]], **blocks: Floats) -> pl.DataFrame:
    named = {f"{prefix}{j + 1}": column for prefix, block in blocks.items() for j, column in enumerate(block.T)}
    return pl.DataFrame(outcome | named)


def by_name(prefix: str, coef: Floats) -> dict[str, Any]:
    return {f"{prefix}{j + 1}": value.tolist() for j, value in enumerate(coef) if np.any(value)}


def quarters(p: int) -> list[NDArray[np.int64]]:
    return np.array_split(np.arange(p), 4)


def equicorrelated(rng: np.random.RandomState, rows: int, p: int, rho: float) -> Floats:
    """Standard normal columns, correlated by `rho` within each quarter and independent across quarters."""
    least = -1 / (len(quarters(p)[0]) - 1)
    if not least <= rho <= 1:
        raise ValueError(f"rho must be from {least:.4g} to 1 for {p} markers, not {rho!r}")
    x = rng.standard_normal((rows, p))
    for members in quarters(p):
        # The mean and the deviations from it are the correlation matrix's two eigenspaces.
        mean = x[:, members].mean(axis=1, keepdims=True)
        x[:, members] = np.sqrt(1 - rho) * (x[:, members] - mean) + np.sqrt(max(1 + (len(members) - 1) * rho, 0)) * mean
    return x


def placed(values: list[float], p: int, numbers: Any = None) -> Floats:
    """`values` at the columns with these numbers, counted from 1; by default, at the start of each quarter."""
    if numbers is None:
        numbers = np.concatenate([members[: len(values) // 4] + 1 for members in quarters(p)])
    if len(set(numbers)) != len(values) or len(numbers) != len(values) or not set(numbers) <= set(range(1, p + 1)):
        raise ValueError(f"the true columns must be {len(values)} different numbers from 1 to {p}, not {numbers!r}")
    coef = np.zeros(p)
    coef[np.sort(numbers) - 1] = values
    return coef
