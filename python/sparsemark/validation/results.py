"""The tables of a validation."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge._settings import to_json
from sparsemark._types import Codes, Flags, Floats, Label
from sparsemark.validation.rule import Rule
from sparsemark.validation.splits import Split
from sparsemark.validation.tables import ESTIMATES, Printed, aligned, table_of, title, with_limits
from sparsemark.validation.tasks import RATES, Binary, Said, Task
from sparsemark.validation.trial import Trial

_KEYS = {"repeat": pl.Int64, "fold": pl.Int64}
_RECOVERY = ("true_selected", "false_selected", "true_missed", "true_zero")


@dataclass(repr=False, eq=False)
class Validation(Printed):
    """How an estimator did on held-out rows. `docs/validation.md` describes each table."""

    #: The estimator fitted to all rows: the model to use, whose performance `summary` estimates.
    fitted: Any
    #: How the rows were split, in words.
    scheme: str
    level: float
    random_state: int
    #: The rows that were left out for a missing value, and for a weight of zero.
    n_dropped: int
    n_weightless: int
    #: What the fit to all rows, and the repeats, had to say.
    notices: list[str]
    _task: Task
    _splits: list[Split]
    _test_ratio: float
    _trials: list[Trial]
    _apparent: Trial
    _kept: Codes
    _truth: list[str] | None
    _columns: list[str]

    @property
    def n_rows(self) -> int:
        """The rows that were used."""
        return len(self._kept)

    @property
    def n_uncalled(self) -> int:
        """The rows to which `fitted` gives no result, since they lack over half of its markers."""
        return self.n_rows - len(self._apparent.rows)

    @property
    def n_groups(self) -> int | None:
        """The groups that were kept whole, if any."""
        return None if self._task.groups is None else len(np.unique(self._task.groups))

    @property
    def positive(self) -> Label | None:
        """The label of a case, if there are two classes."""
        return self._task.labels[1] if isinstance(self._task, Binary) else None

    @property
    def weight(self) -> float | None:
        """The weight of sensitivity in `weighted_youden`."""
        return self._task.weight if isinstance(self._task, Binary) else None

    def _done(self) -> Iterator[tuple[tuple[int, int], Trial]]:
        pairs = zip(self._splits, self._trials, strict=True)
        return (((split.repeat, split.fold), trial) for split, trial in pairs if trial.error is None)

    @property
    def _is_weighted(self) -> bool:
        return self._task.weights is not None

    @property
    def _knows_markers(self) -> bool:
        """Whether every fit could say which markers it uses."""
        trials = [self._apparent, *(trial for _, trial in self._done())]
        return all(trial.selection.markers is not None for trial in trials)

    def _assessed(self, stage: str) -> tuple[Task, str, list[Said | None], float]:
        """What the crate needs to summarise the splits."""
        assessment = to_json(self._task.assessment() | {"level": self.level})
        return self._task, assessment, [trial.said.get(stage) for trial in self._trials], self._test_ratio

    @cached_property
    def _held_out(self) -> dict[str, Floats]:
        """Each measure's value on each split, such that their plain mean and spread allow for the rows' weights."""
        by_split = _core.summary(*self._assessed("final"))[1]
        return dict(zip(self.summary["measure"], map(np.array, by_split), strict=True))

    def _total_weight(self, is_counted: Flags) -> float:
        return float(is_counted.sum() if self._task.weights is None else self._task.weights[is_counted].sum())

    def _summary(self, stage: str) -> pl.DataFrame:
        estimates = json.loads(_core.summary(*self._assessed(stage))[0])
        return pl.DataFrame(estimates, schema={"measure": pl.String} | ESTIMATES)

    def _calls(self) -> tuple[Codes, Flags]:
        """The row of every held-out call, and that call."""
        said = [trial.said["final"] for _, trial in self._done()]
        return np.concatenate([each.rows for each in said]), np.concatenate([each.calls for each in said]) == 1

    def _binary(self) -> Binary:
        if not isinstance(self._task, Binary):
            raise ValueError("this needs an outcome of two classes")
        return self._task

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Each held-out `measure` with its `estimate`, `lower` and `upper`. All are null if a repeat failed."""
        return self._summary("final")

    @cached_property
    def summary_before(self) -> pl.DataFrame | None:
        """If covariates move the cut-off: the summary of the same scores under one cut-off for all."""
        return self._summary("before") if "before" in self._apparent.measures else None

    @property
    def apparent(self) -> pl.DataFrame:
        """Each `measure` of `fitted` on its own training rows. These are flattered; report `summary`."""
        return table_of([*self._apparent.measures["final"][1].items()], {"measure": pl.String, "estimate": pl.Float64})

    @cached_property
    def by_repeat(self) -> pl.DataFrame:
        """Each measure on the `train` and `test` rows of each split. `stage` is "final", or "before" covariates."""
        rows = [
            (*key, stage, name, train[name], test[name])
            for key, trial in self._done()
            for stage, (train, test) in trial.measures.items()
            for name in test
        ]
        return table_of(
            rows, _KEYS | {"stage": pl.String, "measure": pl.String, "train": pl.Float64, "test": pl.Float64}
        )

    def _said(self, trials: list[Trial]) -> pl.DataFrame:
        rows = np.concatenate([trial.rows for trial in trials])
        found = {name: np.concatenate([trial.found[name] for trial in trials]) for name in trials[0].found}
        found |= {name: trials[0].sign * found[name] for name in ("score", "cutoff") if name in found}
        observed = {name: values[rows] for name, values in self._task.observed.items()}
        weights = {} if self._task.weights is None else {"sample_weight": self._task.weights[rows]}
        columns = {"row": self._kept[rows]} | weights | observed | found
        return pl.DataFrame({name: v.tolist() if v.dtype == object else v for name, v in columns.items()})

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """What each split's model said of each of its held-out rows. `row` is a position in `X`, from 0."""
        keys, trials = zip(*self._done(), strict=True)
        owners = np.repeat(keys, [len(trial.rows) for trial in trials], axis=0)
        return pl.DataFrame(owners, schema=_KEYS, orient="row").hstack(self._said(list(trials)))

    @property
    def apparent_predictions(self) -> pl.DataFrame:
        """What `fitted` says of its own training rows."""
        return self._said([self._apparent])

    @property
    def confusion(self) -> pl.DataFrame:
        """The 2 × 2 table: held-out calls scaled to one test of each row, and those of `fitted` on its own rows.

        With `sample_weight`, the cells are sums of weights.
        """
        task, own = self._binary(), self._apparent
        parts = {"validated": self._calls(), "apparent": (own.rows, own.found["prediction"] == self.positive)}
        is_called = np.isin(np.arange(self.n_rows), own.rows)
        cases, controls = self._total_weight(task.is_case & is_called), self._total_weight(~task.is_case & is_called)
        rows = []
        for name, (called_rows, calls) in parts.items():
            is_case = task.is_case[called_rows]
            weights = np.ones(len(calls)) if task.weights is None else task.weights[called_rows]
            hits = cases * weights[is_case & calls].sum() / weights[is_case].sum()
            alarms = controls * weights[~is_case & calls].sum() / weights[~is_case].sum()
            rows.append((name, hits, alarms, controls - alarms, cases - hits))
        counts = "true_positives", "false_positives", "true_negatives", "false_negatives"
        return table_of(rows, {"rows": pl.String} | dict.fromkeys(counts, pl.Float64))

    @cached_property
    def roc_by_repeat(self) -> pl.DataFrame:
        """Each split's sensitivity on its `train` and `test` rows, at 21 false-positive rates."""
        self._binary()
        rows = [(*key, *row) for key, trial in self._done() for row in zip(RATES, *trial.curves or (), strict=True)]
        return table_of(rows, _KEYS | dict.fromkeys(("false_positive_rate", "train", "test"), pl.Float64))

    @cached_property
    def roc(self) -> pl.DataFrame:
        """The mean held-out `sensitivity` at each `false_positive_rate`, with pointwise limits."""
        self._binary()
        points = json.loads(_core.mean_roc(*self._assessed("final"), RATES))
        rows = [(rate, *(point[name] for name in ESTIMATES)) for rate, point in zip(RATES, points, strict=True)]
        return table_of(rows, dict.fromkeys(("false_positive_rate", "sensitivity", "lower", "upper"), pl.Float64))

    @cached_property
    def coefficients(self) -> pl.DataFrame:
        """Each split's coefficients that are not zero. A covariate's belongs to the cut-off."""
        rows = [(*key, *row) for key, trial in self._done() for row in trial.selection.coefficients]
        return table_of(rows, _KEYS | {"term": pl.String, "role": pl.String, "coefficient": pl.Float64})

    @cached_property
    def selection(self) -> pl.DataFrame:
        """How often each marker and covariate was chosen, and whether `fitted` has it; null where that is unknown."""
        knows_markers = self._knows_markers

        def chosen(trial: Trial) -> list[tuple[str, str]]:
            markers = trial.selection.markers if knows_markers else None
            covariates = trial.selection.covariates
            return [(name, "marker") for name in markers or ()] + [(name, "covariate") for name in covariates]

        final, done = set(chosen(self._apparent)), [trial for _, trial in self._done()]
        counts = Counter(dict.fromkeys(final, 0))
        counts.update(key for trial in done for key in chosen(trial))
        rows: list[Any] = [(*key, count, count / len(done), key in final) for key, count in counts.items()]
        if not knows_markers:
            rows += [(name, "marker", None, None, None) for name in self._columns if (name, "covariate") not in counts]
        schema = {"marker": pl.String, "role": pl.String, "count": pl.Int64, "frequency": pl.Float64}
        table = table_of(rows, schema | {"in_model": pl.Boolean})
        return table.sort("count", "marker", "role", descending=[True, False, False], nulls_last=True)

    @cached_property
    def recovery(self) -> pl.DataFrame:
        """For each split, how the chosen columns match those given as `truth`."""
        if self._truth is None:
            raise ValueError("recovery needs the true columns. Pass truth=… to validate")
        rows: list[Any] = []
        truth = set(self._truth)
        for key, trial in self._done():
            if trial.selection.markers is None:
                rows.append((*key, None, None, None, None))
                continue
            chosen = {*trial.selection.markers, *trial.selection.covariates}
            cells = (
                len(chosen & truth),
                len(chosen - truth),
                len(truth - chosen),
                len(self._columns) - len(chosen | truth),
            )
            rows.append((*key, *cells))
        return table_of(rows, _KEYS | dict.fromkeys(_RECOVERY, pl.Int64))

    @cached_property
    def adjusted(self) -> pl.DataFrame:
        """Each split's held-out AUC and Youden index, adjusted for the rows' own cut-offs."""
        task, rows = self._binary(), []
        if self.summary_before is None:
            raise ValueError("this needs a cut-off that depends on covariates")
        for key, trial in self._done():
            weights = np.ones(len(trial.rows)) if task.weights is None else task.weights[trial.rows]
            scores, cutoffs = trial.found["score"], trial.found["cutoff"]
            auc, youden = _core.adjusted_for_cutoffs(task.is_case[trial.rows], scores, cutoffs, weights)
            rows += [(*key, "adjusted_auc", auc), (*key, "adjusted_youden", youden)]
        return table_of(rows, _KEYS | {"measure": pl.String, "test": pl.Float64})

    @cached_property
    def fits(self) -> pl.DataFrame:
        """Each split's `lam`, number of markers and fitting time."""
        rows = [(*key, trial.selection.lam, trial.selection.size, trial.seconds) for key, trial in self._done()]
        return table_of(rows, _KEYS | {"lam": pl.Float64, "n_markers": pl.Int64, "seconds": pl.Float64})

    @property
    def failures(self) -> pl.DataFrame:
        """The splits that failed, each with its `error`."""
        pairs = zip(self._splits, self._trials, strict=True)
        return table_of(
            [(s.repeat, s.fold, trial.error) for s, trial in pairs if trial.error], _KEYS | {"error": pl.String}
        )

    def _heading(self) -> str:
        groups = "" if self._task.groups is None else f" in {self.n_groups} groups"
        case = "" if self.positive is None else f"; a case is {self.positive!r}"
        weight = "" if self.weight in (None, 0.5) else f"; weighted_youden weights sensitivity by {self.weight:g}"
        rows = "weighted rows" if self._is_weighted else "rows"
        if self.n_uncalled:
            groups += f", of which {self.n_uncalled} lack too many markers to be judged"
        heading = f"Validated on {self.n_rows} {rows}{groups}, by {self.scheme}{case}{weight}"
        return f"{self._task.counts}\n{heading}" if self._task.counts else heading

    def __repr__(self) -> str:
        columns = {"measure": self.summary["measure"].to_list(), title(self.level): with_limits(self.summary)}
        if self.summary_before is not None:
            columns["without covariates"] = with_limits(self.summary_before)
        lines = [self._heading(), aligned(columns)]
        if self.failures.height:
            lines.append(f"{self.failures.height} of {len(self._splits)} fits failed: see failures")
        if not self._knows_markers:
            lines.append("Which markers were chosen is unknown, since the estimator does not say")
        rule = Rule.of(self.fitted, self._columns)
        if len(rule.steps) > 1:
            lines += ["These figures are for the whole rule:", *rule.numbered(), *filter(None, [rule.caveat])]
        return "\n".join(lines)
