"""What proportional hazards models add to the base."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._inputs import _frames, _outcome, _survival
from sparsemark._inputs._sample import Arguments, Named
from sparsemark._inputs._times import Times
from sparsemark._path import Path
from sparsemark._types import Column, Floats, Label, Table
from sparsemark.estimators.keywords import keywords
from sparsemark.estimators.kinds import Floored
from sparsemark.estimators.preparing import Outcome, Prepared
from sparsemark.estimators.results import Estimates, Result
from sparsemark.estimators.tables import present


@keywords
class Survival(Floored):
    """A proportional hazards model. `y` is `("time", "status")`, or `("start", "stop", "status")`.

    Parameters
    ----------
    positive
        The status of an event. It is needed unless that is 1 and censoring is 0.
    horizon
        A time. `model_` then gives the absolute risk of the event by then, and a call from a cut-off on it.
    """

    ties: str = "efron"
    positive: Label | None = None
    horizon: float | None = None

    def fit(
        self, X: Table, y: Column, *, sample_weight: Column = None, groups: Column = None, strata: Column = None
    ) -> Self:
        """Standardises, tunes and fits. Each value of `strata` has its own baseline hazard.

        If a patient has several rows, `groups` keeps them in one fold.
        """
        self._last_fit = self._fit(self._prepare(X, y, sample_weight, groups, strata=strata))
        return self

    def path(self, X: Table, y: Column, *, sample_weight: Column = None, strata: Column = None) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._fit_path(self._prepare(X, y, sample_weight, None, strata=strata))

    def _takes_several_outcomes(self) -> bool:
        return True

    def _horizon(self) -> float | None:
        return self.horizon

    def _quantities(self, arguments: Arguments) -> Named:
        return _survival.quantities(arguments.y)

    def _target(self, arguments: Arguments) -> tuple[_outcome.Target, Outcome]:
        times = _survival.times_of(arguments.y, self.positive, arguments.strata, self.horizon)
        return times, Outcome(_survival.counts(times, self.positive))

    def _prepare_arguments(self, arguments: Arguments) -> Prepared:
        if self.horizon is None and self._has_floor():
            raise ValueError("min_specificity and min_sensitivity are for an event by some time. Give horizon=…")
        if self.horizon is not None and arguments.strata and not isinstance(arguments.markers, pl.DataFrame):
            raise ValueError("a rule at a horizon reads each row's stratum by name. Give X as a frame")
        return super()._prepare_arguments(arguments)

    def _announce(self, result: Result, data: Prepared) -> None:
        super()._announce(result, data)
        target = data.sample.target
        is_random = not isinstance(self.cv, Sequence | np.ndarray | pl.Series)
        if isinstance(target, Times) and data.sample.groups is None and result.search.curves and is_random:
            _survival.notice_split_patients(target)

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"ties": self.ties}

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        estimates = super()._estimates(result, data)
        return estimates if self.horizon is None else replace(estimates, cutoff=float(result.chosen.cutoffs[0]))

    @property
    def cutoff_(self) -> float:
        """With a `horizon`: the cut-off on the score, in the first stratum if there are several."""
        return present(self._fitted.estimates.cutoff, "cutoff_ needs a horizon")

    def predict(self, X: Table) -> Floats:
        """Each row's log relative hazard."""
        return self._predictions(X).scores[0]

    def predict_risk(self, X: Table, *, offset: Column = None) -> Floats:
        """Each row's probability of the event by the `horizon`."""
        if self.model_.horizon is None:
            raise ValueError("an absolute risk is that of the event by some time. Fit with horizon=…")
        return self._risks(X, None, offset)

    def predict_survival(
        self, X: Table, times: Sequence[float], *, offset: Column = None, strata: Column = None
    ) -> pl.DataFrame:
        """Each row's probability of surviving past each time: `row`, `time` and `survival`.

        A stratified fit reads its column of strata from `X`, unless `strata` gives the values.
        """
        model = self.model_
        if strata is not None and model.strata is None:
            raise ValueError("pass strata= only if the fit had strata")
        source = X
        if strata is not None and model.strata is not None:
            source = _strata_column(X, strata).alias(model.strata).to_frame()
            X = _frames.to_frame(X).with_columns(source) if _frames.has_names(X) else X
        return model._survival(self._read(X, model, offset), source, times)

    def score(self, X: Table, y: Column, *, offset: Column = None, strata: Column = None) -> float:
        """Harrell's concordance, within any `strata`; by default those of the fit, if `X` has that column."""
        name = self.model_.strata
        if strata is None and _frames.has_names(X) and name in _frames.to_frame(X).columns:
            strata = name
        arguments = Arguments.of(X, y, strata=strata)
        times = _survival.times_of(arguments.y, self.positive, arguments.strata)
        found = _core.concordance(times, self._predictions(X, offset).scores[0], None)
        return np.nan if found is None else found


def _strata_column(X: Table, strata: Column) -> pl.Series:
    return _frames.to_frame(X, [strata]).get_column(strata) if isinstance(strata, str) else _frames.to_series(strata)
