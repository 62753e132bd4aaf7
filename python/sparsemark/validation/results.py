"""The tables of a validation."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._model import Model
from sparsemark._types import Codes, Flags, Floats
from sparsemark.validation.judged import Judged
from sparsemark.validation.rule import Rule
from sparsemark.validation.splits import Split
from sparsemark.validation.tables import ESTIMATES, aligned, beside, number, table_of, title, with_limits
from sparsemark.validation.tasks import POOLED, RATES, TRIVIAL, Said, Task
from sparsemark.validation.trial import Trial

_KEYS = {"repeat": pl.Int64, "fold": pl.Int64}
#: The measures of a gain over a baseline that are printed, if the outcome has them.
_GAINS = ("youden", "auc", "sensitivity", "specificity", "brier", "balanced_accuracy", "rmse", "r2", "concordance")
_ROUNDING = 1e-12
_RECOVERY = ("true_selected", "false_selected", "true_missed", "true_zero")


@dataclass(repr=False, eq=False, kw_only=True)
class Validation(Judged):
    """How a recipe did when it was fitted again on each split. `docs/validation.md` describes each table."""

    #: The estimator fitted to all rows: the model to use, whose performance `summary` estimates.
    fitted: Any
    #: How the rows were split, in words.
    scheme: str
    random_state: int
    #: Each `marker` that has missing values: `n_missing`, `n_imputed`, and whether it is `in_model`.
    missing: pl.DataFrame
    #: With `baseline`: those columns, and the same recipe's validation on them alone.
    baseline_columns: list[str] = field(default_factory=list)
    baseline: "Validation | None" = None
    #: With `permutations`: the chance that a shuffled outcome does as well. It is never zero.
    p_value: float | None = None
    permutations: int | None = None
    #: As `substitutes` gives them, without their costs.
    _correlates: pl.DataFrame
    _splits: list[Split]
    _test_ratio: float
    _trials: list[Trial]
    _apparent: Trial
    _truth: list[str] | None
    _columns: list[str]
    #: The columns of the table that gave subgroups, and so were not markers.
    _withheld: list[str]
    #: The model in the fewest digits that keep its training calls, if it is one of sparsemark's.
    _rounded: Model | None

    def _judged(self) -> list[Trial]:
        return [trial for _, trial in self._done()]

    def _has_result(self) -> Flags:
        return np.isin(np.arange(self.n_rows), self._apparent.rows)

    def _estimates(self) -> pl.DataFrame:
        return self._summary("final")

    def _pooled(self, subgroups: list[Codes]) -> list[list[dict[str, Any]]]:
        """Nothing once a fit has failed, since the splits that work may be the easy ones."""
        return [[] for _ in subgroups] if self.failures.height else super()._pooled(subgroups)

    def _done(self) -> Iterator[tuple[tuple[int, int], Trial]]:
        pairs = zip(self._splits, self._trials, strict=True)
        return (((split.repeat, split.fold), trial) for split, trial in pairs if trial.error is None)

    @property
    def _knows_markers(self) -> bool:
        """Whether every fit could say which markers it uses."""
        trials = [self._apparent, *(trial for _, trial in self._done())]
        return all(trial.selection.markers is not None for trial in trials)

    def _assessed(self, stage: str) -> tuple[Task, str, list[Said | None], float]:
        """What the crate needs to summarise the splits."""
        return self._task, self._assessment(), [trial.said.get(stage) for trial in self._trials], self._test_ratio

    @cached_property
    def _held_out(self) -> dict[str, Floats]:
        """Each measure's value on each split, such that their plain mean and spread allow for the rows' weights."""
        by_split = _core.summary(*self._assessed("final"))[1]
        return dict(zip(self.summary["measure"], map(np.array, by_split), strict=True))

    def _summary(self, stage: str) -> pl.DataFrame:
        estimates = json.loads(_core.summary(*self._assessed(stage))[0])
        return pl.DataFrame(estimates, schema={"measure": pl.String} | ESTIMATES)

    def _less(self, other: "Validation") -> pl.DataFrame:
        """Each measure less that of another recipe on the same splits, with limits and a `p_value`."""
        rows = []
        for measure in self.summary["measure"]:
            if measure in other.summary["measure"] and measure not in (*POOLED, TRIVIAL):
                gaps = self._held_out[measure] - other._held_out[measure]
                mean, reach, p_value = _core.mean_of_splits(gaps.tolist(), self._test_ratio, self.level)
                limits = (mean - reach, mean + reach) if reach > 0 else (None, None)
                # Gaps that cancel leave only rounding.
                rows.append((measure, 0.0 if abs(mean) < _ROUNDING * np.abs(gaps).max() else mean, *limits, p_value))
        return table_of(rows, {"measure": pl.String} | ESTIMATES | {"p_value": pl.Float64})

    @cached_property
    def added_value(self) -> pl.DataFrame:
        """For each `measure`: the paired gain as `estimate`, with limits and a `p_value`; and the `baseline`'s own."""
        if self.baseline is None:
            raise ValueError("added_value needs the columns to gain over. Pass baseline=… to validate")
        own = self.baseline.summary.select("measure", baseline="estimate")
        return self._less(self.baseline).join(own, on="measure", maintain_order="left")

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
        """Held-out calls scaled to one test of each row, and those of `fitted` on its own rows.

        Two classes give the four counts, and more give a row for each `class`. With `sample_weight`, the cells are
        sums of weights.
        """
        return self._confusion({"validated": self._judged(), "apparent": [self._apparent]})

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
            weights = self._weights()[trial.rows]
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
        heading = f"Validated on {self._rows_text()}, by {self.scheme}{self._terms_text()}"
        refits = "Each split fits the recipe afresh. To judge a locked model on new rows, use evaluate"
        withheld = self._withheld and f"These give subgroups, and so were not markers: {', '.join(self._withheld)}"
        return "\n".join(line for line in (self._task.counts, heading, refits, withheld) if line)

    def _chance_text(self) -> str:
        return f"Against {self.permutations} shuffles of the outcome, p = {self.p_value:.2g}"

    def _gain_columns(self) -> dict[str, list[str]]:
        """The leading measures of `added_value`, as text."""
        table = self.added_value.filter(pl.col("measure").is_in(_GAINS))
        return {
            "measure": table["measure"].to_list(),
            "baseline alone": [number(value) for value in table["baseline"]],
            "gain": with_limits(table),
            "p": [number(value) for value in table["p_value"]],
        }

    def __repr__(self) -> str:
        columns = {"measure": self.summary["measure"].to_list(), title(self.level): with_limits(self.summary)}
        if self.summary_before is not None:
            columns["without covariates"] = beside(self.summary, self.summary_before)
        lines = [self._heading(), aligned(columns)]
        lines += self._further_lines()
        if self.p_value is not None:
            lines.append(self._chance_text())
        if self.baseline is not None:
            lines += ["", f"Over {', '.join(self.baseline_columns)} alone:", aligned(self._gain_columns())]
        if self.failures.height:
            lines.append(f"{self.failures.height} of {len(self._splits)} fits failed: see failures")
        if not self._knows_markers:
            lines.append("Which markers were chosen is unknown, since the estimator does not say")
        rule = Rule.of(self.fitted, self._columns)
        if len(rule.steps) > 1:
            lines += ["These figures are for the whole rule:", *rule.numbered(), *filter(None, [rule.caveat])]
        return "\n".join(lines)
