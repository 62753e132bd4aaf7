"""The designs on which the penalised Youden index was first studied."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sparsemark._bridge import _settings
from sparsemark._types import Floats
from sparsemark.simulate.simulation import Simulation, by_name, equicorrelated, frame, placed, quarters, start

Means = float | Sequence[float]

_LEAST_IN_CLASS = 10


def panel(
    n: int = 50,
    p: int = 2000,
    *,
    n_test: int = 1000,
    rho: float = 0.5,
    mean: Means = 0.0,
    true_markers: Sequence[int] | None = None,
    seed: int = 0,
) -> Simulation:
    """Cases are the top 30% of a score of eight markers, without noise.

    Markers are normal, correlated by `rho` within each quarter of the columns. Two in each quarter are drawn to
    be the true ones, unless `true_markers` gives eight column numbers.

    >>> study = panel(100, 40, n_test=0, true_markers=[1, 2, 11, 12, 21, 22, 31, 32])
    >>> study.table["y"].sum(), study.coefficients["x11"]
    (30, 12.0)
    """
    rng, rows = start(seed, n, n_test, p, 8)
    if true_markers is None:
        true_markers = [j + 1 for members in quarters(p) for j in rng.choice(members, 2, replace=False)]
    coef = placed([-16, -4, 12, 8, -8, -12, 4, 16], p, true_markers)
    x = equicorrelated(rng, rows, p, rho) + np.asarray(mean)
    score, true = x @ coef, by_name("x", coef)
    cutoff = np.full(rows, np.quantile(score, 0.7))
    return Simulation(frame({"y": (score > cutoff).astype(int)}, x=x), n, list(true), true, score, cutoff)


def _from_factors(rng: np.random.RandomState, rows: int, columns: int, max_loading: float, factors: int) -> Floats:
    if not 0 < max_loading < 1:
        raise ValueError(f"max_loading must be between 0 and 1, not {max_loading!r}")
    shape = columns, _settings.count("factors", factors)
    loadings = rng.normal(0, max_loading / 3, shape).clip(-max_loading, max_loading)
    # A longer row of loadings would need a negative variance of its own.
    loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1)
    own = np.sqrt(np.maximum(1 - (loadings**2).sum(axis=1), 0))
    values: Floats = rng.standard_normal((rows, factors)) @ loadings.T + own * rng.standard_normal((rows, columns))
    return values


def correlated(
    n: int,
    p: int,
    q: int = 0,
    *,
    max_loading: float = 0.5,
    factors: int = 2,
    mean: Means = 0.0,
    covariate_mean: Means = 0.0,
    seed: int = 0,
) -> pl.DataFrame:
    """`p` normal markers and `q` covariates of variance 1 that share random factors, with no outcome.

    Correlations have a standard deviation near `sqrt(factors) * max_loading**2 / 9`, so they are small.
    """
    rng, rows = start(seed, n, 0, p, 1)
    values = _from_factors(rng, rows, p + _settings.count("q", q, least=0), max_loading, factors)
    return frame({}, x=values[:, :p] + np.asarray(mean), z=values[:, p:] + np.asarray(covariate_mean))


def panel_with_covariates(
    n: int = 50,
    p: int = 2000,
    q: int = 20,
    *,
    n_test: int = 1000,
    max_loading: float = 0.3,
    factors: int = 2,
    mean: Means = 0.0,
    covariate_mean: Means = 0.0,
    true_markers: Sequence[int] | None = None,
    true_covariates: Sequence[int] | None = None,
    seed: int = 0,
) -> Simulation:
    """Cases are those whose score of eight markers reaches a cut-off set by four covariates.

    The columns are those of `correlated`. The training rows hold at least ten of each class, or half of them.
    """
    rng, rows = start(seed, n, n_test, p, 8)
    beta = placed([1, -2, 3, -4, 4, -3, 2, -1], p, true_markers)
    gamma = placed([1, -2, 2, -1], _settings.count("q", q, least=4), true_covariates)
    values = _from_factors(rng, rows, p + q, max_loading, factors)
    x, z = values[:, :p] + np.asarray(mean), values[:, p:] + np.asarray(covariate_mean)
    is_case = x @ beta >= z @ gamma
    cases, least = int(is_case.sum()), min(_LEAST_IN_CLASS, n // 2)
    if min(cases, rows - cases) < least:
        raise ValueError(f"{cases} of {rows} rows are cases, and each class needs {least}. Add rows, or move the means")
    wanted = int(np.clip(is_case[:n].sum(), least, n - least))
    is_test = np.where(is_case, np.cumsum(is_case) > wanted, np.cumsum(~is_case) > n - wanted)
    order, true = np.argsort(is_test, kind="stable"), by_name("x", beta) | by_name("z", gamma)
    table = frame({"y": is_case[order].astype(int)}, x=x[order], z=z[order])
    return Simulation(table, n, list(true), true, x[order] @ beta, z[order] @ gamma)
