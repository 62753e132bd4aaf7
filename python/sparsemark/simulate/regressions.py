"""Linear, additive, varying and contaminated designs, for any family of outcome."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsemark._bridge import _settings
from sparsemark._types import Floats
from sparsemark.simulate.simulation import Simulation, by_name, equicorrelated, frame, placed, start

Outcome = dict[str, NDArray[Any]]


def _respond(rng: np.random.RandomState, eta: Floats, family: str, noise: float) -> Outcome:
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise must be a standard deviation of at least 0, not {noise!r}")

    def survival() -> Outcome:
        event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(3 * np.exp(-eta))
        return {"time": np.minimum(event, censoring), "status": (event <= censoring).astype(int)}

    def classes() -> Outcome:
        utilities = eta if eta.ndim == 2 else np.column_stack([eta, np.ones_like(eta), -eta])
        return {"y": (utilities + rng.gumbel(size=utilities.shape)).argmax(axis=1)}

    families: dict[str, Callable[[], Outcome]] = {
        "gaussian": lambda: {"y": eta + noise * rng.standard_normal(len(eta))},
        "heavy": lambda: {"y": eta + noise * rng.standard_t(3, len(eta))},
        "binomial": lambda: {"y": (eta + rng.logistic(size=len(eta)) > 0).astype(int)},
        "poisson": lambda: {"y": rng.poisson(np.exp(eta))},
        "multinomial": classes,
        "cox": survival,
    }
    return _settings.pick("family", family, families)()


def glm(
    n: int,
    coef: ArrayLike,
    *,
    intercept: ArrayLike = 0.0,
    family: str = "gaussian",
    noise: float = 0.5,
    n_test: int = 0,
    seed: int = 0,
) -> Simulation:
    """Independent standard normal markers, one for each row of `coef`, and an outcome from their linear predictor.

    `family` is `"gaussian"`, `"heavy"` (t errors on 3 degrees of freedom), `"binomial"`, `"poisson"`, `"cox"`
    (a quarter censored) or `"multinomial"`, for which `coef` and `intercept` have an entry for each class.

    >>> glm(10, [2.0, 0.0, -1.0]).coefficients
    {'x1': 2.0, 'x3': -1.0}
    """
    beta = np.asarray(coef, dtype=float)
    if beta.ndim != (2 if family == "multinomial" else 1) or not np.isfinite(beta).all():
        raise ValueError("coef must hold a finite number for each marker, or a row of them for the multinomial family")
    rng, rows = start(seed, n, n_test, len(beta), 1)
    x, true = rng.standard_normal((rows, len(beta))), by_name("x", beta)
    eta = x @ beta + np.asarray(intercept, dtype=float)
    return Simulation(frame(_respond(rng, eta, family, noise), x=x), n, list(true), true, eta)


def additive(
    n: int = 200, p: int = 10, *, family: str = "gaussian", noise: float = 1.0, n_test: int = 0, seed: int = 0
) -> Simulation:
    """`x1 + sin(2π x2) + 5 (x4 − 0.4)² − 1.2`, where `x1` is 0 or 1 and the other markers are uniform."""
    rng, rows = start(seed, n, n_test, p, 4)
    x = rng.uniform(size=(rows, p))
    x[:, 0] = x[:, 0] < 0.7
    eta = x[:, 0] + np.sin(2 * np.pi * x[:, 1]) + 5 * (x[:, 3] - 0.4) ** 2 - 1.2
    return Simulation(frame(_respond(rng, eta, family, noise), x=x), n, ["x1", "x2", "x4"], {"x1": 1.0}, eta)


def pliable(
    n: int = 200,
    p: int = 50,
    q: int = 4,
    *,
    family: str = "gaussian",
    noise: float = 1.0,
    n_test: int = 0,
    seed: int = 0,
) -> Simulation:
    """`x1 − x2 + x3 (1 + z1) + x4 (1 − z2)`, with standard normal markers and modifiers."""
    rng, rows = start(seed, n, n_test, p, 4)
    x, z = rng.standard_normal((rows, p)), rng.standard_normal((rows, _settings.count("q", q, least=2)))
    eta = x[:, 0] - x[:, 1] + x[:, 2] * (1 + z[:, 0]) + x[:, 3] * (1 - z[:, 1])
    true = {"x1": 1.0, "x2": -1.0, "x3": 1.0, "x4": 1.0, "x3:z1": 1.0, "x4:z2": -1.0}
    return Simulation(frame(_respond(rng, eta, family, noise), x=x, z=z), n, list(true)[:4], true, eta)


def contaminated(
    n: int = 100,
    p: int = 100,
    *,
    family: str = "gaussian",
    share: float = 0.1,
    rho: float = 0.5,
    noise: float = 1.0,
    n_test: int = 0,
    seed: int = 0,
) -> Simulation:
    """A linear model of eight markers in which the first `share` of the training rows are bad leverage points.

    Their `x1` is raised by 10, and their outcome is set against what that predicts. Test rows are clean.
    """
    shift = _settings.pick("family", family, {"gaussian": 20, "binomial": 1, "multinomial": 0})
    if not 0 <= share < 0.5:
        raise ValueError(f"share must be at least 0 and below 0.5, not {share!r}")
    rng, rows = start(seed, n, n_test, p, 8)
    x, coef = equicorrelated(rng, rows, p, rho), placed([-4, -1, 3, 2, -2, -3, 1, 4], p) / 3
    eta, is_bad, true = x @ coef, np.arange(rows) < round(share * n), by_name("x", coef)
    y = _respond(rng, eta, family, noise)["y"]
    x[is_bad, 0] += 10
    y[is_bad] = y[is_bad] + shift if family == "gaussian" else shift
    return Simulation(frame({"y": y}, x=x), n, list(true), true, eta, outliers=is_bad)
