"""Results as sentences that a clinician can read without the manual."""

from typing import Any

from sparsemark._inputs._outcome import counted
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.nesting import last_step
from sparsemark.validation import Validation
from sparsemark.validation.judged import Judged
from sparsemark.validation.tables import number

MEASURES = {
    "youden": "Youden index",
    "auc": "AUC",
    "weighted_youden": "Weighted Youden index",
    "trivial_weighted_youden": "The same, calling all or none",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "fdr": "False discovery rate",
    "mcc": "Matthews correlation",
    "geometric_mean": "Geometric mean of the two",
    "partial_auc": "Partial AUC above the floor",
    "rule_out_sensitivity": "Cases not ruled out",
    "rule_out_share": "Share ruled out",
    "grey_share": "Share in the grey zone",
    "rule_in_share": "Share ruled in",
    "brier": "Brier score",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
    "share_below": "Share below the quantile",
}
_METHODS = {
    "youden": "the penalised Youden index",
    "adjusted_cutoff": "a cut-off by the smoothed Youden index",
    "glm": "penalised regression",
    "svm": "a sparse support vector machine",
    "auc": "the penalised AUC",
    "pliable": "the pliable lasso",
    "cosso": "sparse smoothing splines (COSSO)",
    "trimmed": "the trimmed elastic net",
}
#: A sentence names no more markers than this.
_MARKERS_NAMED = 15
#: An outcome without a cut-off is summed up by those of these that it has.
_HEADLINES = ("accuracy", "balanced_accuracy", "concordance", "rmse", "r2")


def measure(key: str) -> str:
    return MEASURES.get(key, key.replace("_", " ").capitalize())


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def listed(names: list[str]) -> str:
    if len(names) > _MARKERS_NAMED:
        return f"{', '.join(names[:_MARKERS_NAMED])} and {len(names) - _MARKERS_NAMED} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _estimates(result: Judged) -> dict[str, tuple[float, float | None, float | None]]:
    return {name: (value, *limits) for name, value, *limits in result.summary.rows() if value is not None}


def _shown(found: tuple[float, float | None, float | None], show: Any) -> str:
    value, lower, upper = found
    return str(show(value)) + ("" if lower is None or upper is None else f" ({show(lower)} to {show(upper)})")


def who(result: Judged) -> str:
    text = f"{result.n_rows} rows were used"
    if result.n_groups is not None:
        text += f", from {result.n_groups} patients or other groups"
    text += f": {result._task.counts}." if result._task.counts else "."
    if result.n_dropped:
        text += f" A further {result.n_dropped} were dropped for missing values."
    if result.n_weightless:
        text += f" A further {result.n_weightless} had a weight of zero."
    if result.n_uncalled:
        text += (
            f" {result._uncalled_text()} lack too many of the rule's markers to get a result, and are in no measure."
        )
    if result.horizon is not None:
        text += " A case is an event by that time, and rows are weighted to stand for those censored sooner."
    if result._is_weighted:
        text += " Every measure is weighted by the rows' sample weights."
    return text


def how_chosen(check: Validation) -> str:
    last = last_step(check.fitted)[1]
    markers = check._apparent.selection.markers
    covariates = check._apparent.selection.covariates
    method = _METHODS[last._method] if isinstance(last, Estimator) else type(last).__name__
    if markers is None:
        return f"It was fitted by {method}, to {counted(len(check._columns), 'column')}."
    text = f"It was fitted by {method}, and uses {len(markers)} of {counted(len(check._columns), 'column')}"
    text += f": {listed(markers)}." if markers else "."
    if covariates:
        text += f" Its cut-off depends on {listed(covariates)}."
    if check.baseline_columns:
        text += f" It was made to include {listed(check.baseline_columns)}."
    floors = last._floors() if isinstance(last, Estimator) else {}
    aims = [
        f"a {name} of at least {percent(floor)}"
        for name in ("specificity", "sensitivity")
        if (floor := floors.get(f"min_{name}")) is not None
    ]
    if aims:
        sureness = (
            "on average" if (confidence := floors["confidence"]) is None else f"with {percent(confidence)} confidence"
        )
        text += f" It was set to reach {' and '.join(aims)} in new patients, {sureness}."
    return text


def how_it_did(result: Judged) -> str:
    """Starts in the middle of a sentence."""
    found = _estimates(result)
    if not found:
        return "there is no estimate, since some of the fits failed."
    if result.positive is None:
        parts = [f"{measure(name).lower()} {_shown(found[name], number)}" for name in _HEADLINES if name in found]
        return f"it had {listed(parts)}."
    verbs = {"sensitivity": "found {} of the cases", "specificity": "cleared {} of the controls"}
    parts = [verb.format(_shown(found[name], percent)) for name, verb in verbs.items() if name in found]
    text = f"it {' and '.join(parts)}."
    if "auc" in found:
        text += f" Its AUC was {_shown(found['auc'], number)}."
    if "grey_share" in found and "rule_out_sensitivity" in found:
        out, grey = (percent(found[name][0]) for name in ("rule_out_share", "grey_share"))
        kept = _shown(found["rule_out_sensitivity"], percent)
        text += f" It ruled out {out} of patients and left {grey} in the grey zone; {kept} of cases were not ruled out."
    if result.prevalence is not None and "ppv" in found:
        text += (
            f" Where {percent(result.prevalence)} of people are cases, {_shown(found['ppv'], percent)} of those whom it"
            " calls would be."
        )
    return text


def gain(check: Validation) -> str | None:
    if check.baseline is None:
        return None
    gains = {name: row for name, *row in check.added_value.drop_nulls("estimate").rows()}
    name = next((name for name in ("auc", "concordance", "balanced_accuracy", "r2") if name in gains), None)
    if name is None:
        return None
    change = _shown(tuple(gains[name][:3]), number)
    return f"Over {listed(check.baseline_columns)} alone, the markers changed the {measure(name)} by {change}."
