"""A study with its outcome shuffled, and the p-value that many of them give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparsemark import _core
from sparsemark._types import Label
from sparsemark.validation import splits, trial
from sparsemark.validation.tasks import STEADIEST, task_for
from sparsemark.validation.trial import Study, Trial

#: Real and shuffled outcomes are judged on the first repeat, or on so many splits if it has fewer.
_LEAST_SPLITS = 5
_ROUNDING = 1e-12


def shuffled(study: Study, number: int, positive: Label | None) -> Study:
    """Weights, offsets and strata move with the outcome. The table is shared."""
    given = study.arguments
    order = _core.shuffled(study.task, study.seed, number)
    moved = given.without_markers().take(order)
    arguments = replace(moved, markers=given.markers, groups=given.groups, conversions=given.conversions)
    task = task_for(study.estimators, arguments, positive, None)
    task.groups = study.task.groups
    other = replace(study, arguments=arguments, task=task)
    other.tables = [table and replace(table, arguments=arguments) for table in study.tables]
    return other


def _statistic(trials: list[Trial]) -> float:
    """The mean over the splits that have it; NaN if any failed."""
    if any(each.error for each in trials):
        return np.nan
    held_out = [each.measures["final"][1] for each in trials]
    name = next((name for name in STEADIEST if any(name in measures for measures in held_out)), "")
    known = [value for measures in held_out if (value := measures.get(name)) is not None]
    return float(np.mean(known)) if known else np.nan


@dataclass(frozen=True)
class Permutations:
    count: int
    positive: Label | None
    #: The keywords of `splits.plan`, if the splits are dealt by class and so must be dealt again.
    dealing: dict[str, Any] | None

    @staticmethod
    def _splits_used(study: Study) -> int:
        first = sum(split.repeat == study.splits[0].repeat for split in study.splits)
        return min(max(first, _LEAST_SPLITS), len(study.splits))

    def _run(self, study: Study, number: int) -> float:
        with trial.quietly(study):
            other = shuffled(study, number, self.positive)
            if self.dealing is not None:
                sample = trial.blank_sample(other.arguments, other.task, np.arange(len(study.kept)))
                other.splits = splits.plan(sample, **self.dealing).splits
        return _statistic([trial.run(other, 0, at) for at in range(len(other.splits[: self._splits_used(study)]))])

    def jobs(self) -> list[Callable[[Study], float]]:
        return [partial(self._run, number=number) for number in range(self.count)]

    def p_value(self, study: Study, trials: list[Trial], by_chance: list[float]) -> float | None:
        """A shuffle whose fit failed counts against the recipe."""
        observed = _statistic(trials[: self._splits_used(study)])
        if np.isnan(observed):
            return None
        beaten = sum(value < observed - _ROUNDING for value in by_chance)
        return (1 + self.count - beaten) / (1 + self.count)
