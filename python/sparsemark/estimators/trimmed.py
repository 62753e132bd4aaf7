"""The trimmed elastic net."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from sparsemark._bridge import _settings
from sparsemark._model import Model
from sparsemark._types import Codes, Flags, Grid
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import ProbabilityClassifier, Regressor
from sparsemark.estimators.preparing import Prepared
from sparsemark.estimators.results import TrimmedDetails
from sparsemark.estimators.transforms import Linear

_OBJECTIVE = """The raw fit finds the subset `H`, a share `keep` of the rows, and the coefficients that minimise

    Q = mean loss on H + λ [α‖β‖₁ + (1 − α)‖β‖² / 2s]

where α is `l1_ratio`, and `s` is the outcome's MAD, or 1 for classes. The reweighted fit then uses every row
that is not flagged. `objective_` and `cv_results_` are the raw fit's, and the other results are the reweighted
fit's unless `reweight=False`. See `docs/trimmed.md`."""


@keywords
class Trimmed(Linear):
    """The keywords of both trimmed fits.

    Parameters
    ----------
    keep
        The share of rows, and of each class, that the raw fit keeps: from 0.5 to 1.
    penalty
        `"elastic_net"`, `"lasso"` or `"ridge"`.
    l1_ratio
        The elastic net's α: values to tune, or a number.
    reweight
        Whether to fit again on every unflagged row.
    reweighted_lam
        The reweighted fit's λ. None tunes it, unless `lam` is a number and serves both fits.
    flag_level
        The share of clean rows flagged in each tail.
    n_starts
        The number of random starts.
    n_finalists
        How many of the best starts are run to the end.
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

    @property
    def _details(self) -> TrimmedDetails:
        return self._fitted.result.details_as(TrimmedDetails)

    def _for_each_given_row(self, flags: Flags) -> Flags:
        """A row that was dropped is not flagged."""
        spread = np.zeros(self._fitted.rows, dtype=bool)
        spread[self._fitted.kept] = flags
        return spread

    @property
    def outliers_(self) -> Flags:
        """A flag for each row of `X`, from the reweighted fit."""
        return self._for_each_given_row(self._details.reweighted.is_outlier)

    @property
    def raw_outliers_(self) -> Flags:
        """A flag for each row of `X`, from the raw fit."""
        return self._for_each_given_row(self._details.raw.is_outlier)

    @property
    def outlier_limit_(self) -> float:
        """The size of outlyingness past which a row is flagged."""
        return self._details.limit

    @property
    def subset_(self) -> Codes:
        """The positions of the rows that the raw fit kept."""
        return self._fitted.kept[self._details.subset]

    @property
    def raw_model_(self) -> Model:
        """The raw fit's model."""
        return self._details.raw_model

    @property
    def raw_lam_(self) -> float:
        """The raw fit's λ."""
        return self._details.raw_lam

    @property
    def objective_(self) -> float:
        """The raw fit's Q, at `raw_lam_` on the rows `subset_`."""
        return self._details.raw_objective

    @property
    def diagnostics_(self) -> pl.DataFrame:
        """For each `row`: its `residual` (for classes, its loss), `outlyingness` and `outlier` flag, the same from
        the raw fit, and whether it is `in_subset` or was `isolated` by the leverage guard.

        They come from fits that did not see the row, where there are folds.
        """
        details = self._details
        kept = self._fitted.kept
        columns: dict[str, Any] = {"row": kept}
        for prefix, flags in (("", details.reweighted), ("raw_", details.raw)):
            columns[f"{prefix}residual"] = flags.residual
            columns[f"{prefix}outlyingness"] = flags.outlyingness
            columns[f"{prefix}outlier"] = flags.is_outlier
        rows = np.arange(len(kept))
        columns["in_subset"] = np.isin(rows, details.subset)
        columns["isolated"] = np.isin(rows, details.isolated)
        return pl.DataFrame(columns)


@documented(_OBJECTIVE, first=("keep", "penalty", "lam", "l1_ratio"))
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


@documented(_OBJECTIVE, first=("keep", "penalty", "lam", "l1_ratio", "positive", "cutoff"))
@keywords
class TrimmedClassifier(Trimmed, ProbabilityClassifier):
    """Sparse trimmed logistic or multinomial regression.

    Parameters
    ----------
    leverage_guard
        Keeps clusters of rows that a gap sets apart in some marker out of every fit, and flags them.
    """

    leverage_guard: bool = True
    grouped: bool = False

    _is_binary_only: ClassVar[bool] = False

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"leverage_guard": self.leverage_guard, "grouped": self.grouped}
