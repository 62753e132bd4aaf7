"""The trimmed elastic net."""

from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from sparsemark import _settings
from sparsemark._types import Grid
from sparsemark.estimators.base import Prepared, Result, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor
from sparsemark.estimators.transforms import Linear


@keywords
class Trimmed(Linear):
    """The keywords of both trimmed fits. See `docs/trimmed.md`.

    `objective_` is the raw fit's Q, at `raw_lam_` on the rows `subset_`, and `raw_model_` is its model.
    `cv_results_` is the raw fit's too. The other results are the reweighted fit's unless `reweight=False`.

    Parameters
    ----------
    keep
        The share of rows, and of each class, that the raw fit keeps.
    penalty, l1_ratio, lam
        `"elastic_net"` or `"lasso"`, and the raw fit's grids; a single value of either is allowed.
    n_starts, n_finalists
        The number of random starts, and how many of them are run to the end.
    reweight, reweighted_lam
        Whether to fit again on every unflagged row, and that fit's own λ.
    flag_level
        The share of clean rows flagged in each tail.
    """

    keep: float = 0.75
    penalty: str = "elastic_net"
    l1_ratio: Grid = (1.0, 0.5, 0.25)
    lam: Grid = None
    n_starts: int = 500
    n_finalists: int = 10
    reweight: bool = True
    reweighted_lam: Grid = None
    flag_level: float = 0.0125
    fit_intercept: bool = True

    _method: ClassVar[str] = "trimmed"

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        ratios = _settings.pick("penalty", self.penalty, {"elastic_net": self.l1_ratio, "lasso": 1.0, "ridge": 0.0})
        return super()._method_settings(data) | {
            "keep": self.keep,
            "l1_ratios": np.ravel(_settings.numbers("l1_ratio", 0.5 if ratios is None else ratios)),
            "n_starts": _settings.count("n_starts", self.n_starts),
            "n_finalists": _settings.count("n_finalists", self.n_finalists),
            "reweight": self.reweight,
            "reweighted_lam": _settings.grid("reweighted_lam", self.reweighted_lam),
            "flag_level": self.flag_level,
            "intercept": self.fit_intercept,
        }

    def _keep(self, result: Result, data: Prepared) -> Self:
        super()._keep(result, data)
        details = result.details
        self.raw_model_, self.raw_lam_ = result.other_models[0], float(details["raw_lam"][0])
        self.objective_, self.subset_ = float(details["raw_objective"][0]), data.kept[details["subset"].astype(int)]
        self.outlier_limit_ = float(details["limit"][0])
        self.outliers_, self.raw_outliers_ = np.zeros((2, data.rows), dtype=bool)
        self.outliers_[data.kept], self.raw_outliers_[data.kept] = details["outlier"], details["raw_outlier"]
        return self

    @property
    def diagnostics_(self) -> pl.DataFrame:
        """For each `row`: its `residual` (for classes, its loss), `outlyingness` and `outlier` flag, the same from
        the raw fit, and whether it is `in_subset` or was `isolated` by the leverage guard.

        They come from fits that did not see the row, where there are folds.
        """
        details, rows = self._fitted.details, np.arange(len(self._kept))
        columns: dict[str, Any] = {"row": self._kept}
        for name in ("residual", "outlyingness", "outlier", "raw_residual", "raw_outlyingness", "raw_outlier"):
            columns[name] = details[name] > 0 if name.endswith("outlier") else details[name]
        return pl.DataFrame(
            columns | {"in_subset": np.isin(rows, details["subset"]), "isolated": np.isin(rows, details["isolated"])}
        )


@keywords
class TrimmedRegressor(Trimmed, Regressor):
    """Sparse least trimmed squares.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(60, 5))
    >>> y = 2 * x[:, 0] + rng.normal(size=60) + 50 * (np.arange(60) < 4)
    >>> TrimmedRegressor().fit(x, y).outliers_[:4].tolist()
    [True, True, True, True]
    """


@keywords
class TrimmedClassifier(Trimmed, ProbabilityClassifier):
    """Sparse trimmed logistic or multinomial regression.

    Parameters
    ----------
    leverage_guard
        Keeps clusters of rows that a gap sets apart in some marker out of every fit, and flags them.
    grouped
        Keeps or drops each marker for all classes together.
    """

    leverage_guard: bool = True
    grouped: bool = False

    _is_binary_only: ClassVar[bool] = False

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"leverage_guard": self.leverage_guard, "grouped": self.grouped}
