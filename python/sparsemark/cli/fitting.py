"""What `demo`, `fit` and `compare` do."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
import polars.selectors as cs

import sparsemark as sm
from sparsemark._feedback._notices import collecting
from sparsemark._inputs._outcome import counted
from sparsemark.cli.cohort import Cohort
from sparsemark.cli.evaluating import evaluated, write_report
from sparsemark.cli.request import Request
from sparsemark.cli.terminal import say
from sparsemark.estimators.kinds import Sized
from sparsemark.estimators.survival import Survival
from sparsemark.files.writing import require_writable
from sparsemark.validation import marker_tables
from sparsemark.validation.tables import aligned

_STABLE_SHOWN = 15


def _show_model(fitted: Any, rows: int, dropped: int, remarks: Sequence[str]) -> None:
    for line in filter(None, [fitted._fitted.outcome.counts, *remarks]):
        say(line)
    count = len(fitted.selected_)
    left_out = f" ({dropped} dropped for missing values)" if dropped else ""
    say(f"{count} marker{'s' * (count != 1)} chosen from {rows} rows{left_out}\n\n{fitted.model_}")
    if smaller := _much_smaller_size(fitted):
        markers = counted(smaller, "marker")
        say(f"\nOn the tuning folds {markers} came within a standard error of the best. Try --max-markers {smaller}")


def _much_smaller_size(fitted: Any) -> int | None:
    """The least size of a subset search that does as well as the best, if it is at most half of the panel's."""
    search = fitted._fitted.result.search
    if not search.is_by_size or not search.curves:
        return None
    curve = search.curves[0]
    best = curve.merit.argmax()
    is_as_good = curve.merit >= curve.merit[best] - np.nan_to_num(curve.error[best])
    size = int(search.cells["max_markers"][is_as_good.argmax()])
    return size if 2 * size <= fitted._fitted.result.chosen.markers[0] else None


def _show_validation(check: Any, remarks: Sequence[str] = ()) -> None:
    _show_model(check.fitted, check.n_rows, check.n_dropped, remarks)
    say(f"\n{check}")
    chosen = check.selection.filter("in_model").select("marker", "frequency").rows()
    if chosen:
        shares = [f"{name} {share:.0%}" for name, share in chosen[:_STABLE_SHOWN]]
        say(f"\nShare of splits that chose each: {', '.join(shares)}{', …' * (len(chosen) > _STABLE_SHOWN)}")


def _save(fitted: Any, path: Path | None) -> None:
    if path:
        fitted.model_.save(path)
        click.echo(f"Saved the model to {path}", err=True)


def _require_no_failure(result: Any) -> None:
    if result.failures.height:
        raise ValueError(f"{result.failures.height} validation fits failed, such as with {result.failures['error'][0]}")


def demo(model: Path | None, report: Path | None, jobs: int | None) -> None:
    from sklearn.datasets import load_breast_cancer

    require_writable([model, report], [])
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    table = table.with_columns(diagnosis=pl.Series(data.target_names[data.target]))
    say("Wisconsin breast cancer table: which 4 of 30 measurements tell a malignant mass from a benign one?\n")
    panel = sm.YoudenClassifier(max_markers=4, positive="malignant")
    check = sm.validate(panel, table, "diagnosis", n_jobs=jobs)
    _show_validation(check)
    _save(check.fitted, model)
    write_report(check, report)


def _design(request: Request) -> dict[str, Any]:
    return {
        "by": request.by or None,
        "prevalence": request.prevalence,
        "groups": request.group,
        "strata": request.strata,
        "cv": request.folds(),
        "repeats": request.repeats,
        "random_state": request.seed,
        "n_jobs": request.jobs,
    }


def _cohort_in(file: Path, request: Request) -> Cohort:
    """It is read with the options of the training file."""
    cohort = copy(request)
    cohort.data, cohort.remarks = file, []
    return cohort


def _evaluate_on(fitted: Any, request: Request, files: Sequence[Path]) -> dict[str, Any]:
    results = {}
    for file in files:
        cohort = _cohort_in(file, request)
        results[file.name] = evaluated(fitted.model_, cohort)
        for text in (f"\n{file.name}", *cohort.remarks, results[file.name]):
            say(text)
    return results


def _about_markers(fitted: Any, request: Request, table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Prints and returns the tables that --stability and --substitutes ask for."""
    table = table.drop(cs.by_name([name for name in request.labels() if name not in (request.strata, request.group)]))
    roles: dict[str, Any] = {"groups": request.group, "strata": request.strata}
    roles |= {"random_state": request.seed, "n_jobs": request.jobs}
    tables = {}
    if request.stability:
        with collecting():
            stable = tables["stability"] = sm.stability(fitted, table, request.outcome, **roles)
        say(f"\n{marker_tables.found_text(stable)}")
        say(aligned(marker_tables.stability_columns(stable, fitted.selected_)))
    if request.substitutes:
        swaps = tables["substitutes"] = sm.substitutes(fitted, table, request.outcome, **roles)
        if swaps.height:
            say(f"\n{aligned(marker_tables.substitute_columns(swaps))}")
    return tables


def fit(request: Request, method: str, model: Path | None, validate: bool, external: Sequence[Path]) -> None:
    require_writable([model, request.report], [request.data, request.outcome_file, *external])
    asked: dict[str, Any] = {"--report": request.report, "--baseline": request.baseline, "--cv": request.cv}
    asked["--permutations"] = request.permutations
    if not validate and (needs := [option for option, value in asked.items() if value]):
        raise ValueError(f"{needs[0]} needs validated figures. Leave out --no-validate or {needs[0]}")
    as_given = copy(request)
    for file in external if request.by else ():
        # A file that lacks a subgroup is refused before the work, and not after it.
        _cohort_in(file, as_given).read(request.by, columns=request.by, missing_values=[])
    table = request.table()
    estimator = request.estimators([method], table)[method]
    if request.substitutes and not isinstance(estimator, Sized):
        raise ValueError(
            "--substitutes is for a method that takes --max-markers, and for covariates only youden. Leave it out"
        )
    if not validate:
        strata = {"strata": request.strata} if request.strata else {}
        if strata and not isinstance(estimator, Survival):
            raise ValueError("--strata is for a Cox model. Leave it out")
        labels = [name for name in request.labels() if name not in (request.strata, request.group)]
        estimator.fit(table.drop(cs.by_name(labels)), request.outcome, groups=request.group, **strata)
        _show_model(estimator, estimator.n_rows_, estimator.n_dropped_, request.remarks)
        _save(estimator, model)
        _about_markers(estimator, request, table)
        _evaluate_on(estimator, as_given, external)
        return
    check = sm.validate(
        estimator,
        table,
        request.outcome,
        baseline=request.baseline or None,
        permutations=request.permutations,
        **_design(request),
    )
    _show_validation(check, request.remarks)
    _save(check.fitted, model)
    tables = _about_markers(check.fitted, request, table)
    cohorts = _evaluate_on(check.fitted, as_given, external)
    write_report({"Internal validation": check} | cohorts | tables, request.report)
    _require_no_failure(check)


def compare(request: Request, methods: list[str]) -> None:
    require_writable([request.report], [request.data, request.outcome_file])
    table = request.table()
    estimators = request.estimators(methods, table)
    comparison = sm.compare(estimators, table, request.outcome, weight=request.weight, **_design(request))
    say(comparison)
    for remark in request.remarks:
        say(remark)
    write_report(comparison, request.report)
    _require_no_failure(comparison)
