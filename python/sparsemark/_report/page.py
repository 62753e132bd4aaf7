"""The content of a report."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from typing import Any

import jinja2
import polars as pl

from sparsemark._core import VERSION
from sparsemark._report.pictures import Picture, draw_all
from sparsemark.estimators.base import Estimator
from sparsemark.files.writing import replacing
from sparsemark.validation import Comparison, Validation
from sparsemark.validation.redaction import shown_settings
from sparsemark.validation.rule import Rule
from sparsemark.validation.tables import number, title, with_limits

Columns = dict[str, list[Any]]

_STABLE_SHOWN = 30


def report(
    result: Validation | Comparison, path: str | PathLike[str] | None = None, *, title: str = "Validation report"
) -> str:
    """Writes what `validate` or `compare` found as one self-contained HTML page, and returns that page.

    It holds no script and no value from a single row, and the same result gives the same bytes.
    """
    if not isinstance(result, Validation | Comparison):
        raise TypeError("report takes the result of validate or compare: report(validate(fit, X, y), 'report.html')")
    checks = result.results if isinstance(result, Comparison) else {"": result}
    comparison = _comparison(result) if isinstance(result, Comparison) else None
    sections = [_section(name, check) for name, check in checks.items()]
    draw_all([picture for part in (comparison, *sections) if part for picture in part["pictures"]])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8")).render(
        title=title,
        version=VERSION,
        study=next(iter(checks.values())),
        comparison=comparison,
        sections=sections,
    )
    if path is not None:
        with replacing(path) as stream:
            stream.write(page.encode())
    return page


def _drawable(check: Validation) -> Validation:
    """Without the estimator, which its figures do not read and which may not pickle."""
    return replace(check, fitted=None)


def _pictures(check: Validation) -> Iterator[Picture]:
    drawable = _drawable(check)
    if check.positive is not None:
        if check.failures.is_empty():
            yield Picture("roc", drawable, "The mean ROC curve on held-out rows, and the apparent one.")
        yield Picture("scores", drawable, "Apparent: the final model's scores on its own training rows.")
        if "probability" in check.predictions:
            yield Picture("calibration", drawable, "Calibration on held-out rows, with exact 95% limits.")
    if check._knows_markers:
        yield Picture("selection", drawable, "How often each marker was chosen when the fit was redone.")
    fitted = getattr(check.fitted, "estimator_", check.fitted)
    if isinstance(fitted, Estimator) and not fitted.cv_results_.is_empty():
        yield Picture("cv", fitted, "Tuning of the final model. These values chose it, so they flatter it.")
        if "max_markers" in fitted.cv_results_ or hasattr(fitted, "outliers_"):
            yield Picture("coefficients", fitted, "The final model's standardised coefficients.")
        else:
            own = {"theta_": "pliable_path", "kappa_": "norm_path"}
            plot = next((each for name, each in own.items() if hasattr(fitted, name)), "path")
            yield Picture(plot, fitted, "The final model's path.")


def _two_by_two(check: Validation) -> dict[str, Columns]:
    control, case = check._binary().labels
    tables = {}
    for rows, *cells in check.confusion.iter_rows():
        # Sums of raw weights could give a row's own away.
        hits, alarms, passes, misses = (cell * (check.n_rows - check.n_uncalled) / sum(cells) for cell in cells)
        show = "{:.1f}".format if rows == "validated" or check._is_weighted else "{:.0f}".format
        tables[rows] = {
            "": [f"called {case}", f"called {control}"],
            f"truly {case}": [show(hits), show(misses)],
            f"truly {control}": [show(alarms), show(passes)],
        }
    return tables


def _section(name: str, check: Validation) -> dict[str, Any]:
    measures = {"measure": check.summary["measure"].to_list()}
    validated = measures | {title(check.level): with_limits(check.summary)}
    if check.summary_before is not None:
        validated["with one cut-off for all"] = with_limits(check.summary_before)
    known = check.selection.drop_nulls("count")
    stable = known.filter(pl.col("in_model") | (pl.int_range(pl.len()) < _STABLE_SHOWN))
    failures = check.failures.with_columns(
        error=pl.Series([trial.redacted_error for trial in check._trials if trial.error], dtype=pl.String)
    )
    lam = getattr(check.fitted, "lam_", None)
    return {
        "name": name,
        "estimator": type(check.fitted).__name__,
        "rule": Rule.of(check.fitted, check._columns),
        "lam": None if lam is None else f"{lam:.4g}",
        "is_by_size": "max_markers" in getattr(check.fitted, "cv_results_", ()),
        "validated": validated,
        "apparent": measures | {"on the training rows": [number(value) for value in check.apparent["estimate"]]},
        "counts": _two_by_two(check) if check.positive is not None else {},
        "sizes": check.fits["n_markers"].to_list() if check._knows_markers else None,
        "stability": {
            "column": stable["marker"].to_list(),
            "role": stable["role"].to_list(),
            "splits that chose it": [f"{share:.0%}" for share in stable["frequency"]],
            "in the final model": ["yes" if kept else "no" for kept in stable["in_model"]],
        },
        "unlisted": known.height - stable.height,
        "failures": failures.to_dict(as_series=False) if failures.height else None,
        "notices": check.notices,
        "pictures": list(_pictures(check)),
        "settings": shown_settings(check.fitted, check._columns),
    }


def _comparison(result: Comparison) -> dict[str, Any]:
    methods, pairs = result._overview()
    drawable = Comparison({name: _drawable(check) for name, check in result.results.items()})
    pictures = [Picture("comparison", drawable, "Each method's estimate, over its single splits.")]
    if next(iter(result.results.values())).positive is not None and result.failures.is_empty():
        pictures.append(Picture("roc", drawable, "Mean held-out ROC curves and operating points."))
    return {"methods": methods, "pairs": pairs, "pictures": pictures}
