"""The penalised Youden index."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from sparsemark import _settings
from sparsemark._types import Columns, Grid
from sparsemark.estimators.base import Prepared, Result, keywords
from sparsemark.estimators.kinds import Classifier, Shrunk
from sparsemark.estimators.transforms import HiddenKeyword, Linear


@keywords
class Smoothed(Classifier, Shrunk):
    """The keywords of the smoothed index and its optimiser."""

    covariates: Columns = None
    tau: Grid = None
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

    def _measure_name(self, measure: str) -> str:
        return "weighted_youden" if measure == "youden" and self.weight != 0.5 else measure

    def _idle_keywords(self) -> dict[str, str]:
        return super()._idle_keywords() | (
            {"solver_options": "with solver='newton'"} if self.solver == "newton" else {}
        )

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
            "solver": _settings.pick("solver", self.solver, solvers),
            "start": _settings.pick("start", self.start, starts)
            if isinstance(self.start, str)
            else {"given": np.ravel(self.start)},
        }


@keywords
class YoudenClassifier(Smoothed, Linear):
    """A panel and its cut-off, by the penalised, smoothed Youden index. See `docs/youden.md`.

    Parameters
    ----------
    max_markers
        The most markers that the panel may have. `size_results_` shows what each further one buys.
    weight
        The weight of sensitivity; specificity has the rest.
    kernel, bandwidth, bandwidth_exponent
        How calls are smoothed. Without a fixed `bandwidth`, each class has Silverman's, at least 0.1.
    covariates, tau, full_grid
        Columns that move the cut-off, and their own λ: tuned after `lam`, or over every pair.
    cutoff
        `"youden"`, the one that maximises the smoothed index; `"empirical"`, the best on the training scores,
        which a lone marker always gets; or a number. Zero is held during the fit.
    transform, winsorize
        Which markers enter as logarithms, and whether one with wild values gets limits. Both are part of the model.
    solver, solver_options, start
        `"newton"`, `"apg"` or `"apg_nonmonotone"`; the options of `optimize.apg`; and `"path"`, `"zero"`,
        `"correlation"`, or coefficients followed by a cut-off.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 20))
    >>> YoudenClassifier(max_markers=2).fit(x, x[:, 3] > x[:, 7]).selected_
    ['x3', 'x7']
    """

    lam: Grid = None
    max_markers: int | None = None
    transform: Any = HiddenKeyword("auto")
    winsorize: bool = True
    cutoff: str | float = "youden"

    _method: ClassVar[str] = "youden"

    def _needs_case(self) -> bool:
        return self.cutoff not in (0, "youden", "empirical", None) or super()._needs_case()

    def _side_columns(self) -> Columns:
        return self.covariates

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {
            "covariates": data.side,
            "tau": _settings.grid("tau", self.tau),
            "full_grid": self.full_grid,
            "winsorize": self.winsorize,
            "cutoff": _settings.pick("cutoff", self.cutoff, {"youden": None, "empirical": "youden"})
            if isinstance(self.cutoff, str)
            else _settings.cutoff(self.cutoff),
        }

    def _is_size_search(self) -> bool:
        return self.max_markers is not None and self.lam is None

    def _strength_text(self) -> str:
        return f"within max_markers={self.max_markers}" if self._is_size_search() else super()._strength_text()

    def _idle_keywords(self) -> dict[str, str]:
        idle = super()._idle_keywords()
        if self.covariates is None:
            idle |= dict.fromkeys(("tau", "full_grid"), "without covariates")
        if self._is_size_search():
            names = ["penalty", "solver", "start", "n_lam", "lam_min_ratio", "full_grid"]
            if np.asarray(self.tau).ndim:
                names.append("tau")
            idle |= dict.fromkeys(names, "on the search for max_markers. Give lam to stop that penalty's path instead")
        return idle

    def _keep(self, result: Result, data: Prepared) -> Self:
        super()._keep(result, data)
        terms = result.chosen.terms
        self.selected_covariates_ = self._names(terms[self._is_side[terms]])
        tau: Any = self.tau if np.isscalar(self.tau) else None
        if tau is None and not self._is_size_search():
            tau = result.details.get("tau", [self.lam_])[0]
        self.tau_ = float(tau) if data.side and tau is not None else None
        self.smoothed_cutoff_ = float(result.details["smoothed_cutoff"][0])
        return self

    @property
    def size_results_(self) -> pl.DataFrame:
        """Held-out performance against `max_markers`: what each further assay buys.

        These folds also chose among the fits of each size, so `validate` gives the figure to report.
        """
        table, curves = self.cv_results_, self._result.search.curves
        if "max_markers" in table or not curves:
            return table
        ranked = table.sort(curves[0].name, descending=curves[0].is_gain, nulls_last=True, maintain_order=True)
        sizes = table["n_markers"].unique().sort().to_list()
        return pl.concat(
            ranked.filter(pl.col("n_markers") <= size).head(1).insert_column(0, pl.Series("max_markers", [size]))
            for size in sizes
        )

    @property
    def cutoff_coefficients_(self) -> pl.DataFrame:
        """What each covariate adds to the cut-off, whose constant is `cutoff_`."""
        return self._coefficient_table(of_markers=False).with_columns(-pl.col("coefficient", "standardised"))
