"""Setting a study up, running it, and gathering its results."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import is_classifier

from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._feedback._progress import threads
from sparsemark._inputs import _frames, _outcome, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments
from sparsemark._model import Model, wrap
from sparsemark._types import Codes, Column, Columns, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.folds import fold_settings
from sparsemark.estimators.nesting import last_step
from sparsemark.validation import preparing, splits, subgroups, trial, workers
from sparsemark.validation.baseline import with_and_without_markers
from sparsemark.validation.chance import Permutations
from sparsemark.validation.correlates import correlates
from sparsemark.validation.results import Validation
from sparsemark.validation.tables import table_of
from sparsemark.validation.tasks import Binary, Task, is_survival, task_for
from sparsemark.validation.trial import Study, Trial

_REFITTED = (
    "validate fits the recipe again on these rows, which are not those of the fit that it was given. Its figures are "
    "for that new rule. To judge the fit itself on these rows, use evaluate"
)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The keywords of `validate` and `compare`."""

    permutations: int | None = None
    by: Column = None
    prevalence: float | None = None
    groups: Column = None
    sample_weight: Column = None
    offset: Column = None
    strata: Column = None
    horizon: float | None = None
    repeats: int | None = None
    cv: Any = None
    test_size: float | None = None
    positive: Label | None = None
    weight: float | None = None
    truth: Columns = None
    trust: Columns = None
    level: float = 0.95
    random_state: int | None = 0
    n_jobs: int | None = None
    progress: bool | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Design":
        """From a function's arguments, of which others are passed over."""
        given = {each.name: keywords[each.name] for each in fields(cls) if each.name in keywords}
        if given.get("permutations") is not None:
            given["permutations"] = _settings.count("permutations", given["permutations"], least=1)
        return cls(**given)


@dataclass(frozen=True)
class _Rows:
    """The user's table, sorted by role."""

    #: Every row, with the columns that are markers or covariates.
    arguments: Arguments
    #: The columns that give subgroups.
    by: dict[str, pl.Series]
    #: The name of the column whose values are left out in turn, if any.
    site: str | None
    #: The columns of the table that give subgroups, and so are not markers.
    withheld: list[str]


def _recipe(estimator: Any, design: Design) -> Any:
    if isinstance(estimator, Model | str | PathLike):
        raise TypeError(
            "validate fits an estimator's recipe again on each split, and a saved model has none. To judge a locked "
            "model on new rows, use evaluate(model, X, y)"
        )
    notice_forgotten_roles(estimator, design)
    return preparing.at_horizon(estimator, design.horizon)


def fitted_strata(estimators: list[Any], X: Table) -> str | None:
    """The column of `X` that these estimators have all been fitted with as their strata."""
    names = {
        each.model_.strata if isinstance(each, Estimator) and each.__sklearn_is_fitted__() else None
        for each in estimators
    }
    name = names.pop() if len(names) == 1 else None
    return name if name and _frames.has_names(X) and name in _frames.to_frame(X).columns else None


def notice_forgotten_roles(estimator: Any, design: Design) -> None:
    if isinstance(estimator, Estimator) and estimator.__sklearn_is_fitted__():
        for role in estimator._fitted.row_roles:
            if getattr(design, role) is None:
                notify(f"the estimator was fitted with {role}, which is not used here unless it is passed again")


def _sorted_rows(estimators: list[Any], X: Table, y: Column, design: Design, baseline: Columns = None) -> _Rows:
    strata = fitted_strata(estimators, X) if design.strata is None else design.strata
    arguments = Arguments.of(X, y, design.sample_weight, design.groups, design.offset, strata)
    if is_classifier(estimators[0]) and not is_survival(estimators[0]):
        arguments = arguments.with_labels()
    for part in (part for estimator in estimators for part in preparing.own_parts(estimator)):
        arguments = arguments.with_missing_outcomes(part._reading())
    site = design.cv if isinstance(design.cv, str) else None
    by = subgroups.columns_of(X, site, "cv") | subgroups.columns_of(X, design.by, "by")
    named = set(_frames.resolve(baseline, _table(arguments)))
    covariates: dict[str, pl.Series] = {}
    for estimator in estimators:
        own, with_roles = preparing.named_columns(estimator, arguments)
        named.update(with_roles)
        covariates |= {name: _column(arguments, name) for name in own}
    if site in named or site in arguments.strata:
        raise ValueError(
            f"{site!r} cannot be both left out by cv and used by the model, which would know nothing of the value that "
            "is left out. Use by=… for it instead"
        )
    markers = arguments.markers
    withheld = [name for name in by if isinstance(markers, pl.DataFrame) and name in markers and name not in named]
    return _Rows(subgroups.without(arguments, withheld), by | covariates, site, withheld)


def _table(arguments: Arguments) -> pl.DataFrame | Matrix:
    markers = arguments.markers
    return markers if isinstance(markers, pl.DataFrame) else Matrix(markers)


def _column(arguments: Arguments, name: str) -> pl.Series:
    table = _table(arguments)
    if isinstance(table, pl.DataFrame):
        return table.get_column(name)
    return pl.Series(name, _storage.columns_at(table.values, table.positions([name]))[:, 0])


def run_study(estimators: Mapping[str, Any], X: Table, y: Column, design: Design) -> dict[str, Validation]:
    estimators = {name: _recipe(estimator, design) for name, estimator in estimators.items()}
    return _run(estimators, _sorted_rows(list(estimators.values()), X, y, design), design)


def run_with_baseline(estimator: Any, baseline: Columns, X: Table, y: Column, design: Design) -> Validation:
    estimator = _recipe(estimator, design)
    rows = _sorted_rows([estimator], X, y, design, baseline)
    names = _frames.resolve(baseline, _table(rows.arguments))
    whole, alone = with_and_without_markers(estimator, names, rows.arguments)
    results = _run({"": whole, "baseline": alone}, rows, design)
    return replace(results[""], baseline=results["baseline"], baseline_columns=names)


def _plan(rows: _Rows, arguments: Arguments, task: Task, kept: Codes, design: Design, seed: int) -> splits.Plan:
    sample = trial.blank_sample(arguments, task, np.arange(len(kept)))
    task.groups = sample.groups
    cv = design.cv
    if rows.site is not None:
        sites = _outcome.to_values(rows.by[rows.site])
        _outcome.require_complete(rows.site, _outcome.missing_rows(sites))
        if len(set(sites[kept].tolist())) < 2:
            raise ValueError(f"column {rows.site!r} has one value, so none can be left out. Leave cv out")
        cv = sites
        if isinstance(task, Binary):
            _require_classes_elsewhere(rows.site, sites[kept], task)
    folds = fold_settings(cv, arguments, sample, kept, len(rows.arguments.markers))
    plan = splits.plan(sample, folds, repeats=design.repeats, test_size=design.test_size, seed=seed)
    if rows.site is None:
        return plan
    return replace(plan, scheme=f"leaving out each of the {len(plan.splits)} values of {rows.site!r} in turn")


def _require_classes_elsewhere(name: str, sites: Any, task: Binary) -> None:
    for is_case, role in ((True, "case"), (False, "control")):
        if len(holders := set(sites[task.is_case == is_case].tolist())) == 1:
            raise ValueError(
                f"every {role} has {holders.pop()!r} in {name!r}, so nothing can be fitted without it. Use by=… instead"
            )


@dataclass(frozen=True)
class Opened:
    """A study that is ready for its jobs."""

    study: Study
    plan: splits.Plan
    #: Each estimator, fitted to all rows.
    fits: list[Any]
    #: How many rows have no missing value that drops them.
    n_complete: int


def _open(given: list[Any], rows: _Rows, design: Design) -> Opened:
    threads(design.n_jobs)
    seed = _settings.seed(design.random_state)
    complete = preparing.complete_rows(given, rows.arguments)
    kept = preparing.rows_with_weight(rows.arguments, complete)
    arguments = rows.arguments if len(kept) == len(rows.arguments.markers) else rows.arguments.take(kept)
    task = task_for(given, arguments, design.positive, design.weight)
    task.ask(design.prevalence, given, counts_rows=rows.site is not None)
    plan = _plan(rows, arguments, task, kept, design, seed)
    ready = [preparing.prepared(estimator, task, seed) for estimator in given]
    # The fit to all rows checks for leaks. In a part of them, a good marker could look like one by chance.
    serial = [preparing.with_keywords(each, n_jobs=1, progress=False, trust=True) for each in ready]
    study = Study(serial, arguments, task, plan.splits, kept, seed, get_config())
    if design.n_jobs is not None:
        ready = [preparing.with_keywords(each, n_jobs=design.n_jobs) for each in ready]
    with workers.without_fork():
        # Fitting all rows first also refuses bad input at once, with the user's own row numbers.
        fits = [trial.fit(study, each) for each in ready]
    for fitted in fits:
        preparing.refuse_hidden_leaks(fitted, study, design.trust)
    return Opened(study, plan, fits, len(complete))


def open_study(estimator: Any, X: Table, y: Column, design: Design) -> Opened:
    estimators = [_recipe(estimator, design)]
    return _open(estimators, _sorted_rows(estimators, X, y, design), design)


def _p_value(study: Study, trials: list[Trial], design: Design) -> float | None:
    """That of the first estimator."""
    if design.permutations is None:
        return None
    dealing = None
    if isinstance(design.cv, Integral | None):
        folds = "auto" if design.cv is None else {"count": int(design.cv)}
        dealing = {"folds": folds, "repeats": design.repeats, "test_size": design.test_size, "seed": study.seed}
    permutations = Permutations(design.permutations, design.positive, dealing)
    by_chance = workers.run_all(study, permutations.jobs(), design.n_jobs, design.progress, "shuffling")
    return permutations.p_value(study, trials, by_chance)


def _run(estimators: Mapping[str, Any], rows: _Rows, design: Design) -> dict[str, Validation]:
    if not 0 < design.level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {design.level!r}")
    truth = None if design.truth is None else _frames.resolve(design.truth, _table(rows.arguments))
    opened = _open(list(estimators.values()), rows, design)
    study, plan, fits = opened.study, opened.plan, opened.fits
    task, kept, arguments = study.task, study.kept, study.arguments
    jobs = [partial(trial.run, method=method, at=at) for method in range(len(fits)) for at in range(len(plan.splits))]
    trials = workers.run_all(study, jobs, design.n_jobs, design.progress, "validating")
    p_value = _p_value(study, trials, design)
    parts = [
        part
        for name, values in rows.by.items()
        for part in subgroups.subgroups_of(name, values, kept, may_cut=name != rows.site)
    ]
    everyone = np.arange(len(kept))
    results = {}
    for at, ((name, estimator), fitted) in enumerate(zip(estimators.items(), fits, strict=True)):
        own = trials[at * len(plan.splits) : (at + 1) * len(plan.splits)]
        apparent = trial.judge(study, fitted, everyone, everyone)
        last = last_step(fitted)[1]
        notices = list(last.notices_) if isinstance(last, Estimator) else []
        if _had_other_rows(estimator, last):
            notify(_REFITTED)
            notices.append(_REFITTED)
        results[name] = Validation(
            fitted=fitted,
            scheme=plan.scheme,
            level=design.level,
            random_state=study.seed,
            permutations=design.permutations if at == 0 else None,
            p_value=p_value if at == 0 else None,
            n_dropped=len(rows.arguments.markers) - opened.n_complete,
            n_weightless=opened.n_complete - len(kept),
            notices=notices + _announce(f"{name}: " if name else "", own, plan.splits),
            _withheld=rows.withheld,
            missing=_missing(fitted, rows.arguments, apparent),
            _task=task,
            _kept=kept,
            _subgroups=parts,
            _splits=plan.splits,
            _test_ratio=plan.test_ratio,
            _trials=own,
            _apparent=apparent,
            _truth=truth,
            _columns=study.columns,
            _rounded=_rounded(fitted, arguments),
            _correlates=correlates(fitted, arguments, study.tables[at], design.n_jobs),
        )
    return results


def _had_other_rows(given: Any, refitted: Any) -> bool:
    """Whether `given` was fitted already, and to other rows, as far as its counts and its markers' ranges show."""
    given = last_step(given)[1]
    if not (isinstance(given, Estimator) and given.__sklearn_is_fitted__()):
        return False
    if given.n_rows_ != refitted.n_rows_:
        return True
    ranges, others = given.model_._content["ranges"], refitted.model_._content["ranges"]
    return bool(ranges and others) and not any(others.get(name) == own for name, own in ranges.items())


def _missing(fitted: Any, arguments: Arguments, apparent: Trial) -> pl.DataFrame:
    used = {*(apparent.selection.markers or ()), *apparent.selection.covariates}
    imputes = any(part.missing == "impute" for part in preparing.own_parts(fitted))
    counts = preparing.missing_counts(fitted, arguments)
    rows = [(name, count, count * imputes, name in used) for name, count in counts.items()]
    return table_of(rows, {"marker": pl.String, "n_missing": pl.Int64, "n_imputed": pl.Int64, "in_model": pl.Boolean})


def _rounded(fitted: Any, arguments: Arguments) -> Model | None:
    final, X = trial.last_fit(fitted, arguments.markers)
    if not isinstance(final, Estimator) or final._rule() is not final.model_:
        return None
    model = final.model_
    return wrap(
        model._core.rounded(final._read(trial.with_strata(X, arguments), model, trial.offsets_of(arguments))),
        model._earlier_steps,
    )


def _announce(method: str, trials: list[Trial], planned: list[splits.Split]) -> list[str]:
    """Says what went wrong in the repeats, and returns what it said."""
    failed, total = [each for each in trials if each.error], len(trials)
    if len(failed) == total:
        trained = len(planned[0].train)
        rows = trained + len(planned[0].test)
        raise ValueError(
            f"{method}the fit to all rows works, but every split failed. The first, with {trained} of the "
            f"{rows} rows, gave {failed[0].error}"
        )
    problems = []
    if failed:
        first = failed[0].redacted_error
        problems.append(f"{len(failed)} of {total} fits failed, so there is no estimate. The first gave {first}")
    if warned := Counter(each.warnings[0] for each in trials if each.warnings):
        problems.append(f"{warned.total()} of {total} fits warned, such as: {warned.most_common(1)[0][0]}")
    for problem in problems:
        # Only what is kept for the report loses its numbers.
        whole = problem.replace(str(failed[0].redacted_error), str(failed[0].error)) if failed else problem
        warnings.warn(method + whole, RuntimeWarning, stacklevel=5)
    pairs = zip(trials, planned, strict=True)
    if unscored := {row for each, split in pairs if not each.error for row in np.setdiff1d(split.test, each.rows)}:
        problems.append(
            f"{len(unscored)} rows got no call in some split and were left out of it: they lack over half of its "
            "markers, or have a level that is too rare for its training rows to hold"
        )
        notify(method + problems[-1])
    return problems
