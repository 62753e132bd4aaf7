"""The tables and figures that a report gives of one result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sparsemark._report import words
from sparsemark._report.pictures import Picture
from sparsemark._report.settings import in_force
from sparsemark.estimators.base import Estimator
from sparsemark.validation import Evaluation, Validation, marker_tables
from sparsemark.validation.judged import Judged
from sparsemark.validation.rule import Rule
from sparsemark.validation.tables import beside, number, with_limits
from sparsemark.validation.tasks import MultiClass

Columns = dict[str, list[Any]]

#: A table of markers lists no more than this, beside those of the final model.
_MARKERS_SHOWN = 30
#: A figure has room for this many subgroups.
_SUBGROUPS_DRAWN = 16


def drawable(check: Validation) -> Validation:
    """Without the estimators, which its figures do not read and which may not pickle."""
    return replace(check, fitted=None, baseline=None)


def _has(result: Judged, measure: str) -> bool:
    return bool(result.summary.filter(measure=measure)["estimate"].is_not_null().any())


def _pictures(result: Validation | Evaluation) -> Iterator[Picture]:
    is_validated = isinstance(result, Validation)
    source = drawable(result) if isinstance(result, Validation) else result
    if result.horizon is not None and _has(result, "youden"):
        yield Picture("survival", source, "Kaplan–Meier curves of the risk groups, on rows that the fit had not seen.")
    if _has(result, "auc"):
        apparent = "The mean ROC curve on held-out rows, and the apparent one."
        yield Picture("roc", source, apparent if is_validated else "The ROC curve, and the rule's own point.")
    if result.positive is not None:
        apparent = "Apparent: the final model's scores on its own training rows."
        yield Picture("scores", source, apparent if is_validated else "The scores of each class.")
    if _has(result, "brier") and _has(result, "youden"):
        yield Picture("calibration", source, "Calibration: the risks should lie on the diagonal. Limits are 95%.")
        yield Picture("decision_curve", source, "Net benefit: true positives for each patient, less the harm of false.")
    if 0 < len(result._subgroups) <= _SUBGROUPS_DRAWN and result.by_subgroup["estimate"].is_not_null().any():
        yield Picture("subgroups", source, "Within subgroups.")


def _fit_pictures(check: Validation) -> Iterator[Picture]:
    if check._knows_markers:
        yield Picture("selection", drawable(check), "How often each marker was chosen when the fit was redone.")
    fitted = getattr(check.fitted, "estimator_", check.fitted)
    if isinstance(fitted, Estimator) and fitted.cv_results_.height > 1:
        yield Picture("cv", fitted, "Tuning of the final model. These values chose it, so they flatter it.")
        if "max_markers" in fitted.cv_results_ or hasattr(fitted, "outliers_"):
            yield Picture("coefficients", fitted, "The final model's standardised coefficients.")
        else:
            own = {"theta_": "pliable_path", "kappa_": "norm_path"}
            plot = next((each for name, each in own.items() if hasattr(fitted, name)), "path")
            yield Picture(plot, fitted, "The final model's path.")


def _calls(result: Validation | Evaluation) -> Columns | None:
    """What was called against the truth."""
    if result.positive is None and not isinstance(result._task, MultiClass):
        return None
    table = result.confusion.filter(pl.col("rows") != "apparent").drop("rows")
    # Sums of raw weights could give a row's own away.
    scale = (result.n_rows - result.n_uncalled) / table.drop("class", strict=False).to_numpy().sum()
    cells = scale * table.drop("class", strict=False).to_numpy()
    digits = int(not np.allclose(cells, cells.round()))

    def shown(*cells: float) -> list[str]:
        return [f"{scale * cell:.{digits}f}" for cell in cells]

    if isinstance(result._task, MultiClass):
        calls = {name.replace("_", " ", 1): shown(*table[name]) for name in table.columns[1:]}
        sensitivities = with_limits(result.by_class.rename({"sensitivity": "estimate"}))
        return {"truly": table["class"].to_list()} | calls | {"sensitivity": sensitivities}
    control, case = result._binary().labels if result.horizon is None else ("no event", "event")
    hits, alarms, passes, misses = table.row(0)
    return {
        "": [f"called {case}", f"called {control}"],
        f"truly {case}": shown(hits, misses),
        f"truly {control}": shown(alarms, passes),
    }


def _zones(result: Judged) -> Columns | None:
    if not result._gives("zone"):
        return None
    table = result.zones
    titles = {"share": "of patients", "share_of_cases": "of cases", "share_of_controls": "of controls"}
    titles["risk"] = "who are cases"
    shares = {title: ["" if v is None else words.percent(v) for v in table[name]] for name, title in titles.items()}
    return {"zone": [zone.replace("_", " ") for zone in table["zone"]]} | shares


def _in_words(columns: Columns, keys: tuple[str, ...] = ("by", "subgroup", "rows")) -> Columns:
    return {name if name in keys else words.measure(name): cells for name, cells in columns.items()}


def measures(results: dict[str, Validation | Evaluation]) -> Columns:
    """Each result's measures side by side, and then the apparent ones of a single validation."""
    names = pl.concat(result.summary.select("measure") for result in results.values()).unique(maintain_order=True)
    columns = {"": [words.measure(name) for name in names["measure"]]}
    columns |= {label: beside(names, result.summary) for label, result in results.items()}
    checks = [result for result in results.values() if isinstance(result, Validation)]
    if len(checks) == 1:
        if checks[0].summary_before is not None:
            columns["With one cut-off for all"] = beside(names, checks[0].summary_before)
        apparent = dict(checks[0].apparent.rows())
        columns["Apparent (too good)"] = [
            number(apparent[name]) if name in apparent else "" for name in names["measure"]
        ]
    return columns


def performance(result: Validation | Evaluation) -> dict[str, Any]:
    has_subgroups = bool(result._subgroups) and not result.by_subgroup.is_empty()
    return {
        "calls": _calls(result),
        "zones": _zones(result),
        "subgroups": _in_words(result._subgroup_columns()) if has_subgroups else None,
        "shift": result._shift_columns() if isinstance(result, Evaluation) and result.shift.height else None,
        "notices": result.notices,
        "pictures": list(_pictures(result)),
    }


def rule(result: Validation | Evaluation) -> dict[str, Any] | None:
    if isinstance(result, Evaluation):
        locked: dict[str, Any] = {"steps": [], "formula": str(result.model), "caveat": None, "exact": None}
        return None if result.model is None else locked
    whole = Rule.of(result.fitted, result._columns)
    rounded = whole.formula if result._rounded is None else str(result._rounded)
    exact = None if rounded == whole.formula else whole.formula
    return {"steps": whole.steps, "formula": rounded, "caveat": whole.caveat, "exact": exact}


def markers(tables: dict[str, pl.DataFrame], checks: list[Validation]) -> dict[str, Any]:
    """Without a table of substitutes, a lone validation's own are named."""
    panel = (checks[0]._apparent.selection.markers or []) if len(checks) == 1 else []
    swaps = tables.get("substitute", checks[0]._correlates if len(checks) == 1 else pl.DataFrame())
    stable = tables.get("q_value")
    caption = "How often each marker was chosen on half of the rows."
    return {
        "found": None if stable is None else marker_tables.found_text(stable),
        "stability": None if stable is None else marker_tables.stability_columns(stable, panel),
        "substitutes": marker_tables.substitute_columns(swaps) if swaps.height else None,
        "pictures": [] if stable is None else [Picture("stability", stable, caption)],
    }


def development(check: Validation) -> dict[str, Any]:
    known = check.selection.drop_nulls("count")
    stable = known.filter(pl.col("in_model") | (pl.int_range(pl.len()) < _MARKERS_SHOWN))
    failures = check.failures.with_columns(
        error=pl.Series([trial.redacted_error for trial in check._trials if trial.error], dtype=pl.String)
    )
    missing = check.missing.sort("in_model", "n_missing", descending=True, maintain_order=True)
    gaps = missing.filter(pl.col("in_model") | (pl.int_range(pl.len()) < _MARKERS_SHOWN))
    gain = None if check.baseline is None else check._gain_columns()
    return {
        "estimator": type(check.fitted).__name__,
        "gain": gain and gain | {"measure": [words.measure(name) for name in gain["measure"]]},
        "missing": {
            "column": gaps["marker"].to_list(),
            "missing": gaps["n_missing"].to_list(),
            "imputed": gaps["n_imputed"].to_list(),
            "in the rule": ["yes" if kept else "no" for kept in gaps["in_model"]],
        },
        "missing_unlisted": missing.height - gaps.height,
        "sizes": check.fits["n_markers"].to_list() if check._knows_markers else None,
        "stability": {
            "column": stable["marker"].to_list(),
            "role": stable["role"].to_list(),
            "splits that chose it": [f"{share:.0%}" for share in stable["frequency"]],
            "in the rule": ["yes" if kept else "no" for kept in stable["in_model"]],
        },
        "unlisted": known.height - stable.height,
        "failures": failures.to_dict(as_series=False) if failures.height else None,
        "pictures": list(_fit_pictures(check)),
        "settings": in_force(check.fitted, check._columns),
    }
