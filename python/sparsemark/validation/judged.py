"""The tables that a validated recipe and an evaluated model share."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge._expressions import ZONES
from sparsemark._bridge._settings import to_json
from sparsemark._inputs._outcome import counted
from sparsemark._inputs._times import Times
from sparsemark._types import Codes, Flags, Floats, Label
from sparsemark.validation.subgroups import Subgroup
from sparsemark.validation.tables import ESTIMATES, Printed, aligned, table_of, with_limits
from sparsemark.validation.tasks import Binary, MultiClass, Said, Task
from sparsemark.validation.trial import Trial

_COUNTS = "true_positives", "false_positives", "true_negatives", "false_negatives"
#: For each kind of outcome: the measure that shows whether a model has learnt anything, and what chance scores.
_CHANCE = {"auc": 0.5, "concordance": 0.5, "r2": 0.0}
#: These are printed for each subgroup, if the outcome has them.
_LEADING = ("sensitivity", "specificity", "auc", "balanced_accuracy", "rmse", "r2", "concordance")
#: A printed result lists no more subgroups than this.
_SUBGROUPS_SHOWN = 40
#: A decision curve has this many thresholds, up to this multiple of the prevalence.
_THRESHOLDS = 100
_WIDEST_THRESHOLD = 20
_RISK_GROUPS = {0: "low risk", 1: "high risk"}
#: Survival curves have this many times up to the horizon, and go on to that multiple of it.
_TIMES_TO_HORIZON = 100
_MOST_HORIZONS = 2


@dataclass(repr=False, eq=False, kw_only=True)
class Judged(Printed, ABC):
    level: float
    #: The rows that were left out for a missing value, and for a weight of zero.
    n_dropped: int
    n_weightless: int
    #: What the fits, or the new rows, gave cause to say.
    notices: list[str]
    _task: Task
    #: The positions of the rows that were used, among the user's.
    _kept: Codes
    _subgroups: list[Subgroup]

    @abstractmethod
    def _judged(self) -> list[Trial]:
        """What was said of rows that the model had not seen."""

    @abstractmethod
    def _estimates(self) -> pl.DataFrame: ...

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Each `measure` on unseen rows, with its `estimate`, `lower` and `upper`."""
        return self._estimates()

    @property
    def n_rows(self) -> int:
        """The rows that were used."""
        return len(self._kept)

    @property
    def n_groups(self) -> int | None:
        """The groups, such as patients, if there are any."""
        return None if self._task.groups is None else len(np.unique(self._task.groups))

    @property
    def positive(self) -> Label | None:
        """The label of a case, if there are two classes."""
        return self._task.labels[1] if isinstance(self._task, Binary) else None

    @property
    def weight(self) -> float | None:
        """The weight of sensitivity in `weighted_youden`."""
        return self._task.weight if isinstance(self._task, Binary) else None

    @property
    def horizon(self) -> float | None:
        """For survival measured as two classes: a case is an event by this time."""
        target = self._task.target
        return target.horizon if isinstance(target, Times) else None

    @property
    def prevalence(self) -> float | None:
        """The prevalence that predictive values, risks and zones are for, if one was given."""
        share: float | None = self._task.asked.get("prevalence")
        return share

    @property
    def beats_chance(self) -> bool | None:
        """Whether the interval of the AUC, or of this outcome's like measure, lies above chance, if it has one."""
        chance = _CHANCE
        if isinstance(self._task, MultiClass):
            chance = {"balanced_accuracy": 1 / len(self._task.labels)}
        lower = {name: limit for name, limit in self.summary.select("measure", "lower").rows() if limit is not None}
        return next((bool(lower[name] > value) for name, value in chance.items() if name in lower), None)

    @property
    def _is_weighted(self) -> bool:
        return self._task.weights is not None

    def _weights(self) -> Floats:
        weights = self._task.measured_weights()
        return np.ones(self.n_rows) if weights is None else weights

    def _binary(self) -> Binary:
        if not isinstance(self._task, Binary):
            raise ValueError("this needs an outcome of two classes")
        return self._task

    def _assessment(self) -> str:
        return to_json(self._task.assessment() | {"level": self.level})

    def _all_said(self) -> list[Said]:
        return [trial.said["final"] for trial in self._judged()]

    def _pooled(self, subgroups: list[Codes]) -> list[list[dict[str, Any]]]:
        found: list[list[dict[str, Any]]] = json.loads(
            _core.pooled(self._task, self._assessment(), self._all_said(), subgroups)
        )
        return found

    @cached_property
    def by_subgroup(self) -> pl.DataFrame:
        """Each measure within each `subgroup` of each column that it is `by`. Its limits count each patient once."""
        estimates = self._pooled([subgroup.rows for subgroup in self._subgroups])
        rows = [
            (by, name, len(own), *estimate.values())
            for (by, name, own), found in zip(self._subgroups, estimates, strict=True)
            for estimate in found
        ]
        keys = {"by": pl.String, "subgroup": pl.String, "rows": pl.Int64, "measure": pl.String}
        return table_of(rows, keys | ESTIMATES)

    @cached_property
    def by_class(self) -> pl.DataFrame:
        """For each `class`: its `rows`, and the `sensitivity` with which they are called that class, with limits."""
        task = self._task
        if not isinstance(task, Binary | MultiClass):
            raise ValueError("this needs an outcome of classes")
        members = [
            np.flatnonzero((task.observed["observed"] == label) & (self._weights() > 0)) for label in task.labels
        ]
        rows = [
            (
                len(own),
                *next((tuple(each.values())[1:] for each in found if each["measure"] == "accuracy"), (None,) * 3),
            )
            for own, found in zip(members, self._pooled(members), strict=True)
        ]
        table = table_of(rows, {"rows": pl.Int64} | dict.fromkeys(("sensitivity", "lower", "upper"), pl.Float64))
        return table.insert_column(0, pl.Series("class", task.labels))

    def _tally(self, trials: list[Trial], name: str, values: list[Any]) -> Floats:
        """For each class: how many of its rows got each value of a result, scaled to one test of each row."""
        task = self._task
        assert isinstance(task, Binary | MultiClass)
        rows = np.concatenate([trial.rows for trial in trials])
        found = np.concatenate([trial.found[name] for trial in trials])
        weights = self._weights()
        cells = np.zeros((len(task.labels), len(values)))
        for at, label in enumerate(task.labels):
            is_own: Flags = task.observed["observed"] == label
            if (entries := weights[rows] * is_own[rows]).any():
                total = weights[is_own & self._has_result()].sum()
                cells[at] = [total * entries[found == value].sum() / entries.sum() for value in values]
        return cells

    @abstractmethod
    def _has_result(self) -> Flags:
        """Which rows the model gives a result."""

    @property
    def n_uncalled(self) -> int:
        """The rows to which the model gives no result, since they lack its markers."""
        return int((~self._has_result()).sum())

    def _confusion(self, parts: dict[str, list[Trial]]) -> pl.DataFrame:
        task = self._task
        if not isinstance(task, Binary | MultiClass):
            raise ValueError("this needs an outcome of classes")
        tables = []
        for name, trials in parts.items():
            cells = self._tally(trials, "prediction", task.labels)
            if isinstance(task, Binary):
                (passes, alarms), (misses, hits) = cells
                table = pl.DataFrame(dict(zip(_COUNTS, ([hits], [alarms], [passes], [misses]), strict=True)))
            else:
                calls = {f"called_{label}": column for label, column in zip(task.labels, cells.T, strict=True)}
                table = pl.DataFrame({"class": task.labels} | calls)
            tables.append(table.select(pl.lit(name).alias("rows"), pl.all()))
        return pl.concat(tables)

    def _gives(self, result: str) -> bool:
        return isinstance(self._task, Binary) and all(result in trial.found for trial in self._judged())

    @cached_property
    def zones(self) -> pl.DataFrame:
        """For each `zone` of two floors: its `share` of all rows, of cases and of controls, and its `risk`."""
        if not self._gives("zone"):
            raise ValueError("zones need a rule with both min_specificity and min_sensitivity")
        controls, cases = self._tally(self._judged(), "zone", list(ZONES))
        with np.errstate(invalid="ignore"):
            shares = {"share_of_cases": cases / cases.sum(), "share_of_controls": controls / controls.sum()}
            if self.prevalence is not None:
                cases = self.prevalence * shares["share_of_cases"]
                controls = (1 - self.prevalence) * shares["share_of_controls"]
            everyone = cases + controls
            columns = {"share": everyone / everyone.sum()} | shares | {"risk": cases / everyone}
        return pl.DataFrame({"zone": ZONES} | columns, nan_to_null=True)

    @cached_property
    def net_benefit(self) -> pl.DataFrame:
        """The decision curve on unseen rows: at each `threshold` of risk, the `net_benefit` and that of `treat_all`."""
        task = self._binary()
        prevalence = self.prevalence or np.average(task.is_case, weights=self._weights())
        widest = min(1.0, _WIDEST_THRESHOLD * float(prevalence))
        thresholds = (widest * np.arange(1, _THRESHOLDS) / _THRESHOLDS).tolist()
        found = _core.pooled_net_benefit(task, self._assessment(), self._all_said(), thresholds)
        return pl.DataFrame(json.loads(found))

    def _said(self, trials: list[Trial]) -> pl.DataFrame:
        rows = np.concatenate([trial.rows for trial in trials])
        found = {name: np.concatenate([trial.found[name] for trial in trials]) for name in trials[0].found}
        found |= {name: trials[0].sign * found[name] for name in ("score", "cutoff") if name in found}
        columns = {"row": self._kept[rows]} | self._task.shown(rows) | found
        return pl.DataFrame({name: v.tolist() if v.dtype == np.dtype(object) else v for name, v in columns.items()})

    @cached_property
    def survival_curves(self) -> pl.DataFrame:
        """At a horizon: Kaplan and Meier's `survival` and the number `at_risk` in each risk `group`, by `time`.

        A row that was held out several times counts in each group by the share of those that put it there.
        """
        if self.horizon is None:
            raise ValueError("risk groups need a survival outcome and a horizon")
        step = self.horizon / _TIMES_TO_HORIZON
        end = min(self._task.observed["time"].max(), _MOST_HORIZONS * self.horizon)
        return self._survival_at((step * np.arange(int(end / step) + 1)).tolist())

    def _survival_at(self, grid: list[float]) -> pl.DataFrame:
        times = self._task.target
        assert isinstance(times, Times)
        trials = self._judged()
        name, groups = ("zone", {zone: zone for zone in ZONES}) if self._gives("zone") else ("prediction", _RISK_GROUPS)
        rows = np.concatenate([trial.rows for trial in trials])
        found = np.concatenate([trial.found[name] for trial in trials])
        held_out = np.maximum(np.bincount(rows, minlength=self.n_rows), 1)
        weights = 1.0 if self._task.weights is None else self._task.weights / self._task.weights.mean()
        curves = []
        for value, group in groups.items():
            shares = np.bincount(rows[found == value], minlength=self.n_rows) / held_out
            points = json.loads(_core.kaplan_meier(times, weights * shares, grid))
            curves += [(group, *point.values()) for point in points if shares.any()]
        return table_of(curves, {"group": pl.String} | dict.fromkeys(("time", "survival", "at_risk"), pl.Float64))

    def _rows_text(self) -> str:
        text = f"{self.n_rows} {'weighted rows' if self._is_weighted else 'rows'}"
        if self.n_groups is not None:
            text += f" in {self.n_groups} groups"
        if self.n_uncalled:
            text += f", of which {self._uncalled_text()} lack too many markers to be judged"
        return text

    def _uncalled_text(self) -> str:
        if not isinstance(self._task, Binary):
            return str(self.n_uncalled)
        cases = int((self._task.is_case & ~self._has_result()).sum())
        return f"{self.n_uncalled} ({counted(cases, 'case')})"

    def _terms_text(self) -> str:
        text = "" if self.positive is None else f"; a case is {self.positive!r}"
        if self.horizon is not None:
            text = f"; a case is an event by time {self.horizon:g}, and rows are weighted for censoring"
        if self.weight not in (None, 0.5):
            text += f"; weighted_youden weights sensitivity by {self.weight:g}"
        if self.prevalence is not None:
            text += f"; predictive values and risks are at a prevalence of {self.prevalence:g}"
        return text

    def _subgroup_columns(self) -> dict[str, list[str]]:
        """The leading measures of each subgroup, as text. One that a subgroup lacks the class for is left blank."""
        table = self.by_subgroup
        keys = table.select("by", "subgroup", "rows").unique(maintain_order=True)
        columns = {name: keys[name].cast(pl.String).to_list() for name in keys.columns}
        for measure in _LEADING:
            own = table.filter(measure=measure)
            if own["estimate"].is_not_null().any():
                texts = zip(with_limits(own), own["estimate"], strict=True)
                columns[measure] = ["" if estimate is None else text for text, estimate in texts]
        return columns

    def _further_lines(self) -> list[str]:
        """What is printed under the summary."""
        lines = []
        if self.beats_chance is False:
            lines.append("This does no better than chance, as far as these rows can show")
        if isinstance(self._task, MultiClass):
            classes = self.by_class.rename({"sensitivity": "estimate"})
            lines += ["", aligned({"class": list(map(str, self._task.labels)), "sensitivity": with_limits(classes)})]
        if self._subgroups and self.by_subgroup.height:
            columns = {name: cells[:_SUBGROUPS_SHOWN] for name, cells in self._subgroup_columns().items()}
            lines += ["", aligned(columns)]
            if len(self._subgroups) > _SUBGROUPS_SHOWN:
                lines.append("See by_subgroup for the rest")
        return lines
