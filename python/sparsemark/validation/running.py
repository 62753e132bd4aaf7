"""Setting a study up, and gathering its results."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn import get_config
from sklearn.base import clone, is_classifier

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._feedback._progress import threads
from sparsemark._inputs import _frames, _outcome, _spelling
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments, Sample
from sparsemark._types import Codes, Column, Columns, Label, Table
from sparsemark.estimators.adjusted import AdjustedCutoff
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.folds import fold_settings
from sparsemark.estimators.kinds import Classifier, Survival
from sparsemark.estimators.nesting import last_step, parts_of
from sparsemark.validation import splits, trial, workers
from sparsemark.validation.comparison import Comparison
from sparsemark.validation.results import Validation
from sparsemark.validation.selection import selection_of
from sparsemark.validation.tasks import Binary, Task, TimeToEvent, row_weights, task_for
from sparsemark.validation.trial import Study, Trial


def validate(
    estimator: Any,
    X: Table,
    y: Column,
    *,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    repeats: int | None = None,
    cv: Any = None,
    test_size: float | None = None,
    positive: Label | None = None,
    weight: float | None = None,
    truth: Columns = None,
    trust: Columns = None,
    level: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Validation:
    """Fits afresh on each split, selection, tuning and cut-off included, and measures on its held-out rows.

    `estimator` is any scikit-learn classifier, regressor or pipeline, fitted or not; it is left as it was.

    Parameters
    ----------
    groups
        Rows with the same value stay together, in the splits and in the folds that tune each fit.
    sample_weight, offset
        Passed to each fit. The weights also weight every measure and interval; rows of weight zero are left out.
    repeats, cv, test_size
        By default, 25 repeats that each hold out the next fifth of a stratified shuffle. With `test_size`, each
        holds out that share at random. With a number for `cv`, each is a whole cross-validation. `cv` may also
        be a splitter, index pairs or fold labels.
    positive, weight
        The label of a case or an event, and sensitivity's weight in `weighted_youden`; by default, the estimators' own.
    truth
        The columns that really matter, for `recovery`.
    trust
        For a pipeline or another library's estimator: true markers that look like the outcome or an identifier.
    n_jobs
        The fits that run at once, each on one thread; by default, joblib's setting or every core.
    level
        Of the intervals.
    random_state
        Seeds the splits, and any estimator whose own is None.
    progress
        Whether to show a bar; by default, on a terminal.

    Examples
    --------
    >>> from sparsemark import GLMClassifier
    >>> x = np.random.default_rng(0).normal(size=(100, 5))
    >>> validate(GLMClassifier(lam=0.1), x, x[:, 2] > 0, repeats=5).selection.row(0)
    ('x2', 'marker', 5, 1.0, True)
    """
    return compare(
        {"": estimator},
        X,
        y,
        groups=groups,
        sample_weight=sample_weight,
        offset=offset,
        repeats=repeats,
        cv=cv,
        test_size=test_size,
        positive=positive,
        weight=weight,
        truth=truth,
        trust=trust,
        level=level,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )[""]


def compare(
    estimators: Mapping[str, Any],
    X: Table,
    y: Column,
    *,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    repeats: int | None = None,
    cv: Any = None,
    test_size: float | None = None,
    positive: Label | None = None,
    weight: float | None = None,
    truth: Columns = None,
    trust: Columns = None,
    level: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Validates each named estimator on the same splits, and pairs their results. The keywords are `validate`'s."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError("compare takes a dict of names and estimators, such as {'youden': YoudenClassifier()}")
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    threads(n_jobs)
    given, seed = list(estimators.values()), _settings.seed(random_state)
    arguments = Arguments.of(X, y, sample_weight, groups, offset)
    arguments = arguments.with_labels() if is_classifier(given[0]) else arguments
    for part in (part for estimator in given for part in _own_parts(estimator)):
        arguments = arguments.with_missing_outcomes(part._reading())
    markers = arguments.markers
    table = markers if isinstance(markers, pl.DataFrame) else Matrix(markers)
    true_names = None if truth is None else _frames.resolve(truth, table)
    rows, complete = len(markers), _complete_rows(given, arguments)
    kept = _rows_with_weight(arguments, complete)
    arguments = arguments if len(kept) == rows else arguments.take(kept)
    task = task_for(given, arguments, positive, weight)
    everyone = np.arange(len(kept))
    sample = trial.blank_sample(arguments, task, everyone)
    task.groups = sample.groups
    folds = fold_settings(cv, arguments, sample, kept, rows)
    plan = splits.plan(sample, folds, repeats=repeats, test_size=test_size, seed=seed)
    planned = plan.splits
    ready = [_prepared(estimator, task, seed) for estimator in given]
    # The fit to all rows checks for leaks. In a part of them, a good marker could look like one by chance.
    serial = [_with(each, n_jobs=1, progress=False, trust=True) for each in ready]
    study = Study(serial, arguments, task, planned, kept, seed, get_config())
    with workers.without_fork():
        # Fitting all rows first also refuses bad input at once, with the user's own row numbers.
        fits = [trial.fit(study, each if n_jobs is None else _with(each, n_jobs=n_jobs)) for each in ready]
        for fitted in fits:
            _refuse_hidden_leaks(fitted, study, trust)
        trials = workers.run_all(study, n_jobs, progress)
    results = {}
    for at, (name, fitted) in enumerate(zip(estimators, fits, strict=True)):
        own = trials[at * len(planned) : (at + 1) * len(planned)]
        last = last_step(fitted)[1]
        notices = [
            *(last.notices_ if isinstance(last, Estimator) else ()),
            *_announce(f"{name}: " if name else "", own, planned),
        ]
        results[name] = Validation(
            *(fitted, plan.scheme, level, seed, rows - len(complete), len(complete) - len(kept), notices),
            *(task, planned, plan.test_ratio, own, trial.judge(study, fitted, everyone, everyone)),
            *(kept, true_names, study.columns),
        )
    return Comparison(results)


def _own_parts(estimator: Any) -> list[Estimator]:
    return [part for part in (estimator, *estimator.get_params().values()) if isinstance(part, Estimator)]


def _refuse_hidden_leaks(fitted: Any, study: Study, trust: Columns) -> None:
    """A sparsemark estimator checks its own table. Behind other steps, or without one, the chosen columns are."""
    markers, parts = study.arguments.markers, _own_parts(fitted)
    if isinstance(fitted, Estimator) or not isinstance(markers, pl.DataFrame):
        return
    chosen = set(selection_of(fitted, study.columns).markers or ()) - set(_frames.resolve(trust, markers))
    matrix = _frames.to_matrix(markers.select(cs.numeric() | cs.boolean()))
    trusted = {j for part in parts for j in part._cell_rules().trusted(matrix)}
    trusted |= {j for j, name in enumerate(matrix.labels()) if name not in chosen}
    if len(trusted) < len(matrix.labels()):
        _core.refuse_leaks(Sample(matrix, study.task.target, trusted=list(trusted)))


def _complete_rows(estimators: list[Any], arguments: Arguments) -> Codes:
    """Rows that any estimator would drop are dropped for all, before splitting, so that all are judged alike."""
    markers, gaps = arguments.markers, arguments.gaps()
    dropping = [(whole, part) for whole in estimators for part in _own_parts(whole) if part.missing == "drop"]
    is_missing = np.zeros(len(markers), dtype=bool)
    for name, gap in gaps.items():
        if not dropping:
            _outcome.require_complete(name, gap)
        is_missing |= gap
    for whole, part in dropping:
        if isinstance(whole, Estimator):
            is_missing |= clone(whole)._incomplete(arguments)
        elif _reads_the_table(part, whole):
            is_missing |= clone(part)._incomplete(arguments)
        else:
            # Behind other steps, its keywords may name columns that the table lacks.
            matrix = _frames.as_matrix(markers, part._reading())
            is_missing |= np.isnan(matrix.numbers(part._reading())).any(axis=1)
    if dropped := int(is_missing.sum()):
        notify(
            f"{dropped} of {len(markers)} rows have a missing value and were dropped; {len(markers) - dropped} remain"
        )
    return np.flatnonzero(~is_missing)


def _reads_the_table(part: Estimator, whole: Any) -> bool:
    """Whether the columns that its keywords name are those of the user's table."""
    has_one_marker = isinstance(part, AdjustedCutoff) and not part._is_wrapped()
    return has_one_marker or all(each.is_final for each in parts_of(whole))


def _rows_with_weight(arguments: Arguments, rows: Codes) -> Codes:
    """A row of weight zero stands for nobody, so it is neither split nor judged."""
    weights = row_weights(arguments)
    if weights is None:
        return rows
    weights = weights[rows]
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight must be finite and at least 0, and is not in row {rows[is_valid.argmin()] + 1}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some rows a weight")
    return rows[weights > 0]


def _with(estimator: Any, *, only_unset: bool = False, **values: Any) -> Any:
    """A copy with these keywords set wherever it, or a part of it, has them."""
    changes = {}
    for path, old in (settings := estimator.get_params()).items():
        owner, _, name = path.rpartition("__")
        is_own = isinstance(settings[owner] if owner else estimator, Estimator)
        # Other estimators run on one thread unless told otherwise, and some warn if they are told.
        if name in values and not (only_unset and old is not None) and (is_own or old is not None or only_unset):
            changes[path] = values[name]
    return clone(estimator).set_params(**changes)


def _prepared(estimator: Any, task: Task, seed: int) -> Any:
    estimator = _with(estimator, only_unset=True, random_state=seed)
    for part in _own_parts(estimator):
        if isinstance(part, Classifier) and isinstance(task, Binary):
            is_other = part.positive is not None and _spelling.position(part.positive, task.labels) != 1
            if is_other and part._needs_case():
                raise ValueError(
                    f"positive is {task.labels[1]!r}, but the estimator's keywords are for {part.positive!r}, so that "
                    "would be another rule. Give both the same positive"
                )
            part.set_params(positive=task.labels[1])
        elif isinstance(part, Survival) and isinstance(task, TimeToEvent):
            part.set_params(positive=task.event)
    return estimator


def _announce(method: str, trials: list[Trial], planned: list[splits.Split]) -> list[str]:
    """Says what went wrong in the repeats, and returns what it said."""
    failed, total = [each for each in trials if each.error], len(trials)
    if len(failed) == total:
        raise ValueError(f"{method}the fit to all rows works, but every split failed. The first gave {failed[0].error}")
    problems = []
    if failed:
        first = failed[0].redacted_error
        problems.append(f"{len(failed)} of {total} fits failed, so there is no estimate. The first gave {first}")
    if warned := Counter(each.warnings[0] for each in trials if each.warnings):
        problems.append(f"{warned.total()} of {total} fits warned, such as: {warned.most_common(1)[0][0]}")
    for problem in problems:
        warnings.warn(method + problem, RuntimeWarning, stacklevel=4)
    pairs = zip(trials, planned, strict=True)
    if unscored := {row for each, split in pairs if not each.error for row in np.setdiff1d(split.test, each.rows)}:
        problems.append(
            f"{len(unscored)} rows got no call in some split and were left out of it: they lack over half of its "
            "markers, or have a level that is too rare for its training rows to hold"
        )
        notify(method + problems[-1])
    return problems
