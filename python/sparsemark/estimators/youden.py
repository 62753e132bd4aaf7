"""The penalised Youden index."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _outcome, _survival
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments, Named
from sparsemark._types import Column, Columns, Floats, Grid, Table
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import Classifier, Searched, Shrunk, by_column
from sparsemark.estimators.preparing import Outcome, Prepared
from sparsemark.estimators.results import (
    Estimates,
    Result,
    YoudenDetails,
)
from sparsemark.estimators.transforms import HiddenKeyword, Linear

_OBJECTIVE = """A row is a case when `xᵀβ ≥ c`. On standardised columns the fit maximises

    2w · mean over cases of K((xᵀβ − c) / h₁) + 2(1 − w) · mean over controls of K((c − xᵀβ) / h₀) − 1 − Σⱼ P(|βⱼ|)

where `K` is the kernel's distribution function, `h` a class's bandwidth, `w` is `weight`, and `P` the penalty
at `lam`. See `docs/youden.md`."""

#: See `fit/subset/screening.rs`.
_LEAST_SCREENED_COLUMNS = 1600


@keywords
class Smoothed(Classifier, Shrunk):
    """The keywords of the smoothed index and its optimiser.

    Parameters
    ----------
    weight
        The weight of sensitivity; specificity has the rest.
    penalty
        `"lasso"`, `"elastic_net"`, `"ridge"`, `"scad"`, `"mcp"` or `"half"` (L½).
    covariates
        The numeric or categorical columns that move the cut-off.
    tau
        The strength of the penalty on the covariates: None to tune it, a list to tune over, or a number, even 0.
    balance
        Weights the classes alike at every value of the covariates, so that the cut-off follows the markers' drift and
        not the prevalence.
    full_grid
        Tunes every pair of `lam` and `tau`, and not `lam` first.
    kernel
        What smooths each call: `"gaussian"`, `"uniform"`, `"triangular"`, `"epanechnikov"`, `"biweight"`,
        `"triweight"`, `"tricube"`, `"parzen"`, `"cosine"` or `"optcosine"`.
    bandwidth
        One fixed bandwidth for both classes. With None each class has Silverman's, at least 0.1.
    bandwidth_exponent
        The power of the class's size in Silverman's rule.
    solver
        `"newton"` on a working set; or accelerated proximal gradient, as `"apg"` or `"apg_nonmonotone"`.
    solver_options
        For those two, a dict of the options of `optimize.apg`.
    start
        `"path"` for fits along a convex penalty's path, `"zero"`, `"correlation"`, or coefficients followed by a
        cut-off.
    """

    covariates: Columns = None
    tau: Grid = None
    balance: bool = False
    full_grid: bool = False
    weight: float = 0.5
    kernel: str = "gaussian"
    bandwidth: float | None = None
    bandwidth_exponent: float = 0.2
    solver: str = "newton"
    solver_options: Mapping[str, Any] | None = None
    start: Any = "path"

    def _needs_case(self) -> bool:
        return self.weight != 0.5 or not isinstance(self.start, str) or super()._needs_case()

    def _run(self, data: Prepared, settings: dict[str, Any], by_fold: Sequence[Floats] = ()) -> Result:
        result = super()._run(data, settings, by_fold)
        search = result.search
        is_aimed = search.is_by_size and (self.min_specificity is None) != (self.min_sensitivity is None)
        if is_aimed:
            search = search.renamed("smoothed_youden", "smoothed_weighted_youden")
        if is_aimed or self.weight != 0.5:
            search = search.renamed("youden", "weighted_youden")
        return replace(result, search=search)

    @property
    def selected_covariates_(self) -> list[str]:
        """The covariates that move the chosen cut-off."""
        return list(self._fitted.estimates.covariates)

    @property
    def tau_(self) -> float | None:
        """The chosen strength of the penalty on the covariates, if there is one."""
        return self._fitted.estimates.tau

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        idle = super()._idle_keywords(data)
        if self.solver == "newton":
            idle["solver_options"] = "with solver='newton'"
        if self.covariates is None:
            idle["balance"] = "without covariates"
        return idle

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        stops = {
            name: value for name, value in {"tol": self.tol, "max_iter": self.max_iter}.items() if value is not None
        }
        if not isinstance(self.solver_options, Mapping | None):
            raise ValueError(f"solver_options must be a dict, not {self.solver_options!r}")
        options = stops | dict(self.solver_options or {})
        solvers = {
            "newton": "newton",
            "apg": {"apg": options},
            "apg_nonmonotone": {"apg": options | {"monotone": False}},
        }
        starts = {name: name for name in ("path", "zero", "correlation")}
        return super()._method_settings(data) | {
            "smoothing": _settings.smoothing(self.weight, self.kernel, self.bandwidth, self.bandwidth_exponent),
            "balance": self.balance,
            "solver": _settings.pick("solver", self.solver, solvers),
            "start": _settings.pick("start", self.start, starts)
            if isinstance(self.start, str)
            else {"given": np.ravel(self.start)},
        }


@documented(
    _OBJECTIVE, first=("max_markers", "positive", "weight", "cutoff", "covariates", "transform", "penalty", "lam")
)
@keywords
class YoudenClassifier(Smoothed, Searched, Linear):
    """A panel and its cut-off, by the penalised, smoothed Youden index.

    Parameters
    ----------
    max_markers
        The most markers that the panel may have. `size_results_` shows what each further one buys.
    penalty
        `"subset"` for the subset search; or `"lasso"`, `"elastic_net"`, `"ridge"`, `"scad"`, `"mcp"` or `"half"`.
        `"auto"` is the subset search, or the lasso once a keyword of its path, such as `lam`, is given.
        Without `max_markers` it is the lasso too if there are covariates or over 1,000 rows.
    cutoff
        `"youden"`, the one that maximises the smoothed index; `"empirical"`, the best on the training scores,
        which a lone marker always gets; or a number. Zero is held during the fit.
    horizon
        A time, for an outcome such as `("time", "status")`. A case is an event by then, with the label 1, and
        `positive` is the status of an event. Rows are weighted for those that were censored sooner.
    signs
        A dict of markers and the direction that each must have: 1 if it may only raise the score, or -1.
    winsorize
        Whether a marker with wild values gets limits, which are then part of the model.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 20))
    >>> YoudenClassifier(max_markers=2).fit(x, x[:, 3] > x[:, 7]).selected_
    ['x3', 'x7']
    """

    penalty: str = "auto"
    transform: Any = HiddenKeyword("auto")
    winsorize: bool = True
    cutoff: str | float = "youden"
    horizon: float | None = None
    signs: Any = None

    _method: ClassVar[str] = "youden"

    def _horizon(self) -> float | None:
        return self.horizon

    def _takes_several_outcomes(self) -> bool:
        return self.horizon is not None

    def _quantities(self, arguments: Arguments) -> Named:
        return {} if self.horizon is None else _survival.quantities(arguments.y)

    def _screens(self, matrix: Matrix) -> bool:
        is_searched = self.penalty in ("auto", "subset") and self.lam is None
        return is_searched and self.covariates is None and matrix.values.shape[1] > _LEAST_SCREENED_COLUMNS

    def _prepare_arguments(self, arguments: Arguments) -> Prepared:
        if self.horizon is None and len(arguments.with_labels().y) == 2:
            raise ValueError(
                "y should be a 1d array or one column. For a time and a status, give horizon=… (--horizon)"
            )
        return super()._prepare_arguments(arguments)

    def _target(self, arguments: Arguments) -> tuple[_outcome.Target, Outcome]:
        if self.horizon is None:
            return super()._target(arguments)
        if len(arguments.y) == 1:
            raise ValueError("horizon is for an outcome of a time and a status, such as ('time', 'status')")
        times = _survival.times_of(arguments.y, self.positive, horizon=self.horizon)
        return times, Outcome(_survival.counts(times, self.positive), np.array([0, 1]), has_cutoff=True)

    def score(self, X: Table, y: Column, sample_weight: Column = None, *, offset: Column = None) -> float:
        """The accuracy; at a `horizon`, with censoring weights. `y` may name columns of `X`."""
        if self.model_.horizon is None:
            return super().score(X, y, sample_weight, offset=offset)
        arguments = Arguments.of(X, y, sample_weight)
        times = _survival.times_of(arguments.y, self.positive, horizon=self.model_.horizon)
        is_case, weights = _core.at_horizon(times, arguments.row_weights())
        return float(np.average(self.predict(X) == is_case, weights=weights))

    def _needs_case(self) -> bool:
        has_side = self.signs is not None or self.cutoff not in (0, "youden", "empirical", None)
        return has_side or super()._needs_case()

    def _side_columns(self) -> Columns:
        return self.covariates

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        signs = by_column("signs", self.signs, data.sample.matrix, 0.0)
        if not np.isin(signs, (-1, 0, 1)).all():
            raise ValueError("signs must be 1 for a marker that rises with disease, -1 for one that falls, or 0")
        return super()._method_settings(data) | {
            "signs": signs.astype(int).tolist() if signs.any() else [],
            "covariates": data.side,
            "tau": _settings.grid("tau", self.tau),
            "full_grid": self.full_grid,
            "winsorize": self.winsorize,
            "cutoff": _settings.pick("cutoff", self.cutoff, {"youden": None, "empirical": "youden"})
            if isinstance(self.cutoff, str)
            else _settings.cutoff(self.cutoff),
        }

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        idle = super()._idle_keywords(data)
        if self.covariates is None:
            idle |= dict.fromkeys(("tau", "full_grid"), "without covariates")
        if self.penalty == "auto" and self.max_markers is not None and self.lam is None:
            names = ("tau", "full_grid") if np.asarray(self.tau).ndim else ("full_grid",)
            idle |= dict.fromkeys(names, "on the subset search. Name a penalty to follow its path instead")
        if self.penalty == "subset":
            idle |= dict.fromkeys(("solver", "start", "tau", "full_grid"), "with penalty='subset'")
        return idle

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        estimates = super()._estimates(result, data)
        if not data.side:
            return estimates
        return replace(estimates, covariates=result.selected(result.is_in(data.side)), tau=self._chosen_tau(result))

    def _chosen_tau(self, result: Result) -> float | None:
        if np.isscalar(self.tau):
            return float(np.asarray(self.tau))
        if result.search.is_by_size:
            return None
        tuned = result.details_as(YoudenDetails).tau
        return float(result.chosen.lams[0]) if tuned is None else tuned

    @property
    def smoothed_cutoff_(self) -> float:
        """The cut-off that maximises the smoothed index, whichever `cutoff` was asked for."""
        return self._fitted.result.details_as(YoudenDetails).smoothed_cutoff

    @property
    def cutoff_coefficients_(self) -> pl.DataFrame:
        """What each covariate adds to the cut-off, whose constant is `cutoff_`."""
        return self._coefficient_table(of_markers=False).with_columns(-pl.col("coefficient", "standardised"))
