"""What `demo`, `fit` and `compare` do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

import sparsemark as sm
from sparsemark._inputs._outcome import counted
from sparsemark.cli.request import Request
from sparsemark.cli.terminal import inert
from sparsemark.files.writing import require_writable

_STABLE_SHOWN = 15


def _say(text: object) -> None:
    click.echo(inert(text))


def _show_model(fitted: Any, rows: int, dropped: int, remarks: Sequence[str]) -> None:
    for line in filter(None, [fitted._fitted.outcome.counts, *remarks]):
        _say(line)
    count = len(fitted.selected_)
    left_out = f" ({dropped} dropped for missing values)" if dropped else ""
    _say(f"{count} marker{'s' * (count != 1)} chosen from {rows} rows{left_out}\n\n{fitted.model_}")
    if smaller := _much_smaller_size(fitted):
        markers = counted(smaller, "marker")
        _say(f"\nOn the tuning folds {markers} came within a standard error of the best. Try --max-markers {smaller}")


def _much_smaller_size(fitted: Any) -> int | None:
    """The least size of a subset search that does as well as the best, if it is at most half of the panel's."""
    search = fitted._fitted.result.search
    if not search.is_by_size or not search.curves:
        return None
    curve = search.curves[0]
    best = curve.merit.argmax()
    is_as_good = curve.merit >= curve.merit[best] - np.nan_to_num(curve.error[best])
    size = int(search.cells["max_markers"][is_as_good.argmax()])
    return size if 2 * size <= len(fitted.selected_) else None


def _conclude(check: Any, model: Path | None, report: Path | None, remarks: Sequence[str] = ()) -> None:
    _show_model(check.fitted, check.n_rows, check.n_dropped, remarks)
    _say(f"\n{check}")
    chosen = check.selection.filter("in_model").select("marker", "frequency").rows()
    if chosen:
        shares = [f"{name} {share:.0%}" for name, share in chosen[:_STABLE_SHOWN]]
        _say(f"\nShare of splits that chose each: {', '.join(shares)}{', …' * (len(chosen) > _STABLE_SHOWN)}")
    _save(check.fitted, model)
    _write_report(check, report)


def _save(fitted: Any, path: Path | None) -> None:
    if path:
        fitted.model_.save(path)
        click.echo(f"Saved the model to {path}", err=True)


def _write_report(result: Any, path: Path | None) -> None:
    if path:
        sm.report(result, path)
        click.echo(f"Wrote the report to {path}", err=True)
    if result.failures.height:
        raise ValueError(f"{result.failures.height} validation fits failed, such as with {result.failures['error'][0]}")


def demo(model: Path | None, report: Path | None, jobs: int | None) -> None:
    from sklearn.datasets import load_breast_cancer

    require_writable([model, report], [])
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    table = table.with_columns(diagnosis=pl.Series(data.target_names[data.target]))
    _say("Wisconsin breast cancer table: which 4 of 30 measurements tell a malignant mass from a benign one?\n")
    panel = sm.YoudenClassifier(max_markers=4, positive="malignant")
    _conclude(sm.validate(panel, table, "diagnosis", n_jobs=jobs), model, report)


def _splitting(request: Request) -> dict[str, Any]:
    return {"groups": request.group, "repeats": request.repeats, "random_state": request.seed, "n_jobs": request.jobs}


def fit(request: Request, method: str, model: Path | None, validate: bool) -> None:
    require_writable([model, request.report], [request.data, request.outcome_file])
    if request.report and not validate:
        raise ValueError("a report holds validated figures. Leave out --no-validate or --report")
    table = request.table()
    estimator = request.estimators([method], table)[method]
    if validate:
        check = sm.validate(estimator, table, request.outcome, **_splitting(request))
        _conclude(check, model, request.report, request.remarks)
    else:
        estimator.fit(table, request.outcome, groups=request.group)
        _show_model(estimator, estimator.n_rows_, estimator.n_dropped_, request.remarks)
        _save(estimator, model)


def compare(request: Request, methods: list[str]) -> None:
    require_writable([request.report], [request.data, request.outcome_file])
    table = request.table()
    estimators = request.estimators(methods, table)
    comparison = sm.compare(estimators, table, request.outcome, weight=request.weight, **_splitting(request))
    _say(comparison)
    for remark in request.remarks:
        _say(remark)
    _write_report(comparison, request.report)
