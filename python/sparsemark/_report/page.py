"""The content of a report."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from os import PathLike
from typing import Any

import jinja2
import matplotlib
import polars as pl
from matplotlib.figure import Figure

from sparsemark import plot
from sparsemark._core import VERSION
from sparsemark.estimators.base import Estimator
from sparsemark.files.writing import replacing
from sparsemark.validation import Comparison, Validation
from sparsemark.validation.tables import number, title, with_limits

Columns = dict[str, list[Any]]

_STABLE_SHOWN = 30


def report(
    result: Validation | Comparison, path: str | PathLike[str] | None = None, *, title: str = "Validation report"
) -> str:
    """Writes what `validate` or `compare` found as one self-contained HTML page, and returns that page.

    It holds no script and no row of the data, and the same result gives the same bytes.
    """
    if not isinstance(result, Validation | Comparison):
        raise TypeError("report takes the result of validate or compare: report(validate(fit, X, y), 'report.html')")
    checks = result.results if isinstance(result, Comparison) else {"": result}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8")).render(
        title=title,
        version=VERSION,
        study=next(iter(checks.values())),
        comparison=_comparison(result) if isinstance(result, Comparison) else None,
        sections=[_section(name, check) for name, check in checks.items()],
    )
    if path is not None:
        with replacing(path) as stream:
            stream.write(page.encode())
    return page


def _picture(draw: Callable[..., Any], caption: str) -> dict[str, str]:
    """As an image, a figure can neither run a script nor clash with another's identifiers."""
    figure, svg = Figure(figsize=(5.6, 4), layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    # The browser sets the text, so names in any script are legible.
    with matplotlib.rc_context({"svg.hashsalt": "sparsemark", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return {"caption": caption, "svg": b64encode(svg.getvalue()).decode()}


def _pictures(check: Validation) -> Iterator[dict[str, str]]:
    fitted = check.fitted
    if check.positive is not None:
        if check.failures.is_empty():
            yield _picture(partial(plot.roc, check), "The mean ROC curve on held-out rows, and the apparent one.")
        yield _picture(partial(plot.scores, check), "Apparent: the final model's scores on its own training rows.")
        if "probability" in check.predictions:
            yield _picture(partial(plot.calibration, check), "Calibration on held-out rows, with exact 95% limits.")
    yield _picture(partial(plot.selection, check), "How often each marker was chosen when the fit was redone.")
    fitted = getattr(fitted, "estimator_", fitted)
    if isinstance(fitted, Estimator) and not fitted.cv_results_.is_empty():
        yield _picture(
            partial(plot.cv, fitted), "Tuning of the final model. These values chose it, so they flatter it."
        )
        if "max_markers" in fitted.cv_results_:
            yield _picture(partial(plot.coefficients, fitted), "The final model's standardised coefficients.")
        elif hasattr(fitted, "outliers_"):
            yield _picture(partial(plot.residuals, fitted), "The rows that the final model flags as outliers.")
        else:
            own = {"theta_": plot.pliable_path, "kappa_": plot.norm_path}
            draw = next((each for name, each in own.items() if hasattr(fitted, name)), plot.path)
            yield _picture(partial(draw, fitted), "The final model's path.")


def _two_by_two(check: Validation) -> dict[str, Columns]:
    control, case = check._binary().labels
    tables = {}
    for rows, hits, alarms, passes, misses in check.confusion.iter_rows():
        show = "{:.1f}".format if rows == "validated" else "{:.0f}".format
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
    stable = check.selection.filter(pl.col("in_model") | (pl.int_range(pl.len()) < _STABLE_SHOWN))
    settings = {key: value for key, value in check.fitted.get_params().items() if not hasattr(value, "get_params")}
    lam = getattr(check.fitted, "lam_", None)
    return {
        "name": name,
        "estimator": type(check.fitted).__name__,
        "formula": str(getattr(check.fitted, "model_", check.fitted)),
        "lam": None if lam is None else f"{lam:.4g}",
        "validated": validated,
        "apparent": measures | {"on the training rows": [number(value) for value in check.apparent["estimate"]]},
        "counts": _two_by_two(check) if check.positive is not None else {},
        "sizes": check.fits["n_markers"].to_list(),
        "stability": {
            "column": stable["marker"].to_list(),
            "role": stable["role"].to_list(),
            "splits that chose it": [f"{share:.0%}" for share in stable["frequency"]],
            "in the final model": ["yes" if kept else "no" for kept in stable["in_model"]],
        },
        "unlisted": check.selection.height - stable.height,
        "failures": check.failures.to_dict(as_series=False) if check.failures.height else None,
        "notices": check.notices,
        "pictures": list(_pictures(check)),
        # These two change nothing in the result.
        "settings": {key: repr(value) for key, value in settings.items() if not key.endswith(("n_jobs", "progress"))},
    }


def _comparison(result: Comparison) -> dict[str, Any]:
    methods, pairs = result._overview()
    pictures = [_picture(partial(plot.comparison, result), "Each method's estimate, over its single splits.")]
    if next(iter(result.results.values())).positive is not None and result.failures.is_empty():
        pictures.append(_picture(partial(plot.roc, result), "Mean held-out ROC curves and operating points."))
    return {"methods": methods, "pairs": pairs, "pictures": pictures}
