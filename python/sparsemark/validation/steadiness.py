"""`stability`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs._frames import Matrix
from sparsemark._types import Codes, Column, Columns, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.foreign import is_own
from sparsemark.estimators.kinds import FLOOR_KEYWORDS, Searched
from sparsemark.validation import preparing, trial, workers
from sparsemark.validation.chance import shuffled
from sparsemark.validation.selection import selection_of
from sparsemark.validation.study import Design, open_study
from sparsemark.validation.trial import Study

#: A job of whole fits takes so many halves, so that Ctrl-C and the bar are never far away.
_HALVES_PER_JOB = 2
#: Once every half has more than this share of the columns, chance fills the list of steady ones too.
_MOST_CHOSEN = 0.5
_USUAL_SHUFFLES = 10


def _version(study: Study, shuffle: int | None, positive: Label | None) -> Study:
    return study if shuffle is None else shuffled(study, shuffle, positive)


def _untuned_counts(study: Study, shuffle: int | None, positive: Label | None, pairs: int) -> list[int] | None:
    """All halves in one call of the crate, if the estimator runs the subset search."""
    estimator = study.estimators[0]
    if not (isinstance(estimator, Searched) and is_own(estimator)):
        return None
    with trial.quietly(study):
        study = _version(study, shuffle, positive)
        shared = study.tables[0]
        assert shared is not None
        table = estimator._with_outcome(shared)
        settings = _settings.to_json(estimator._settings(table, folds="auto"))
    return _core.untuned_counts(estimator._method, settings, table.sample, pairs, study.seed)


def _fitted_markers(study: Study, shuffle: int | None, positive: Label | None, halves: list[Codes]) -> list[str]:
    """The markers of a whole fit to each of these halves, one after another."""
    chosen: list[str] = []
    with trial.quietly(study):
        study = _version(study, shuffle, positive)
        for rows in halves:
            try:
                fitted = trial.fit(study, study.estimators[0], rows, study.tables[0])
            except ValueError as error:
                raise ValueError(f"a fit to half of the rows failed: {error}") from error
            chosen += selection_of(fitted, study.columns).markers or ()
    return chosen


def _counts(study: Study, design: Design, pairs: int, shuffles: int) -> tuple[list[str], list[list[int]]]:
    """The markers, and how many halves chose each: for the real outcome, and then for each shuffle."""
    run = partial(workers.run_all, study, n_jobs=design.n_jobs, progress=design.progress, label="halving")
    if (real := _untuned_counts(study, None, design.positive, pairs)) is not None:
        jobs = [partial(_untuned_counts, shuffle=at, positive=design.positive, pairs=pairs) for at in range(shuffles)]
        by_shuffle: list[Any] = run(jobs)
        return study.columns, [real, *by_shuffle]
    fits: list[Callable[[Study], Any]] = []
    for shuffle in (None, *range(shuffles)):
        halves = _core.halves(_version(study, shuffle, design.positive).task, pairs, study.seed)
        for first in range(0, len(halves), _HALVES_PER_JOB):
            some = halves[first : first + _HALVES_PER_JOB]
            fits.append(partial(_fitted_markers, shuffle=shuffle, positive=design.positive, halves=some))
    by_job = run(fits)
    # A pipeline may make columns of its own.
    others = sorted({name for chosen in by_job for name in chosen} - set(study.columns))
    places = {name: at for at, name in enumerate([*study.columns, *others])}
    counts = np.zeros((1 + shuffles, len(places)), dtype=int)
    for at, chosen in enumerate(by_job):
        np.add.at(counts[at * len(counts) // len(by_job)], [places[name] for name in chosen], 1)
    return list(places), counts.tolist()


def _assays(recipe: Any, study: Study) -> list[list[int]]:
    if not isinstance(recipe, Searched) or not recipe.assays:
        return []
    return recipe._assays(Matrix(np.empty((0, len(study.columns))), study.columns))


def stability(
    estimator: Any,
    X: Table,
    y: Column,
    *,
    pairs: int = 25,
    shuffles: int = _USUAL_SHUFFLES,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    strata: Column = None,
    horizon: float | None = None,
    positive: Label | None = None,
    trust: Columns = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Each `marker`'s `frequency` of selection on halves of the rows, and its `q_value`, the steadiest first.

    Of the markers with a q-value of at most 0.1, a tenth or fewer are expected to be unrelated to the outcome.
    `estimator` is any that says which columns it uses. See `docs/markers.md`.

    Parameters
    ----------
    pairs
        How many times the rows are cut into two stratified halves.
    shuffles
        How many shuffled outcomes are halved in the same way. A lone marker's q-value is at least its inverse.
    groups
        Rows with the same value stay together, in the halves and in the shuffles.
    sample_weight, offset, strata, horizon, positive, trust, random_state, n_jobs, progress
        As in `validate`.

    Examples
    --------
    >>> from sparsemark import YoudenClassifier
    >>> x = np.random.default_rng(0).normal(size=(200, 50))
    >>> stability(YoudenClassifier(), x, x[:, 3] > x[:, 7]).filter(pl.col("q_value") <= 0.1)["marker"].to_list()
    ['x3', 'x7']
    """
    pairs = _settings.count("pairs", pairs, least=1)
    shuffles = _settings.count("shuffles", shuffles, least=1)
    design = Design(
        groups=groups,
        sample_weight=sample_weight,
        offset=offset,
        strata=strata,
        horizon=horizon,
        cv=2,
        positive=positive,
        trust=trust,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    opened = open_study(estimator, X, y, design)
    study = opened.study
    if selection_of(opened.fits[0], study.columns).markers is None:
        raise TypeError(f"{type(estimator).__name__} does not say which columns it uses. Give one that selects")
    # Half of the rows may be too few for a floor.
    recipe = preparing.with_keywords(study.estimators[0], only_unset=False, **dict.fromkeys(FLOOR_KEYWORDS))
    study = replace(study, estimators=[recipe])
    names, (real, *by_chance) = _counts(study, design, pairs, shuffles)
    frequencies, q_values = _core.q_values(real, by_chance, 2 * pairs, _assays(recipe, study))
    table = pl.DataFrame({"marker": names, "frequency": frequencies, "q_value": pl.Series(q_values, dtype=pl.Float64)})
    if len(names) > len(study.columns):
        # The columns that a pipeline replaces were never offered.
        table = table.filter(np.add(real, np.sum(by_chance, axis=0)) > 0)
    if shuffles < _USUAL_SHUFFLES:
        notify(
            f"with {shuffles} shuffles, a lone marker cannot reach a q-value of 0.1. Give at least {_USUAL_SHUFFLES}"
        )
    if isinstance(recipe, Estimator):
        table = table.filter(~pl.col("marker").is_in(preparing.named_columns(recipe, study.arguments)[0]))
    if np.mean(by_chance) > _MOST_CHOSEN * 2 * pairs:
        notify("the estimator keeps most columns even for a shuffled outcome, so few can stand out. Make it sparser")
    return table.sort("frequency", descending=True, maintain_order=True)
