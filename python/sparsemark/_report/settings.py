"""The settings that a fit ran with, in place of the None that stands for its own choice."""

from typing import Any

from sparsemark.estimators.base import Estimator
from sparsemark.estimators.glm import GLM
from sparsemark.estimators.kinds import Classifier, Searched
from sparsemark.validation.redaction import shown_settings


def in_force(fitted: Any, columns: list[str]) -> dict[str, str]:
    """Every keyword that has a value, with what the fit chose for those that were left to it."""
    settings = shown_settings(fitted, columns)
    parts = {"": fitted} | {f"{path}__": part for path, part in fitted.get_params().items()}
    for prefix, part in parts.items():
        if isinstance(part, Estimator) and part.__sklearn_is_fitted__():
            for name, value in _chosen(part).items():
                if settings.get(prefix + name) in ("None", "'auto'"):
                    settings[prefix + name] = value
        if isinstance(part, Classifier) and part._has_floor():
            settings.pop(f"{prefix}cutoff", None)
    return {name: value for name, value in settings.items() if value != "None"}


def _chosen(fitted: Estimator) -> dict[str, str]:
    search = fitted._fitted.result.search
    chosen = {}
    if isinstance(fitted, Searched):
        chosen["penalty"] = "'subset'" if search.is_by_size else "'lasso'"
    if not search.is_by_size:
        chosen[fitted._strength_name] = f"{float(fitted._fitted.result.chosen.lams[0]):.4g} (tuned)"
    if search.curves:
        chosen["scoring"] = repr(search.curves[0].measure.replace("weighted_", ""))
        chosen["cv"] = str(len(search.curves[0].by_fold) // len(search.curves[0].mean) // (fitted.cv_repeats or 1))
    if isinstance(fitted, GLM) and fitted.relax:
        chosen["gamma"] = f"{fitted.gamma_:g} (tuned)"
    if fitted._fitted.outcome.has_cutoff and fitted._horizon() is None:
        chosen["positive"] = repr(fitted._fitted.outcome.positive)
    if (tau := fitted._fitted.estimates.tau) is not None:
        chosen["tau"] = f"{tau:.4g} (tuned)"
    return chosen
