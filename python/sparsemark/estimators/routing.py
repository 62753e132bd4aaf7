"""Getting groups, weights and offsets to the parts of an estimator that need them.

Keywords such as `step__groups` reach only the steps of a pipeline. Anything deeper takes scikit-learn's metadata
routing, which some estimators do not support, so it is used only then. The user's own setting plays no part.
"""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from sparsemark._types import Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.grouped_folds import GroupedFolds, has_folds
from sparsemark.estimators.nesting import Part, last_step, parts_of, settings_of, wrapped_by
from sparsemark.estimators.routed_selectors import route_fit_transform


def fit_with(estimator: Any, X: Table, y: Any, extras: dict[str, Any], groups: Any, seed: int) -> None:
    """Fits in place. `extras` are for the estimator that predicts, and `groups` for every part with folds."""
    parts = parts_of(estimator)
    takers = [] if groups is None else _group_takers(parts, X, y, groups, seed)
    with config_context(enable_metadata_routing=True):
        reached = [part for part in takers if part.prefix is None and _request_groups(part)]
        if reached or _extras_need_routing(parts, list(extras)):
            reached += [part for part in takers if part.prefix is not None and _request_groups(part)]
            _request_extras(parts, list(extras))
            estimator.fit(X, y, **extras, **({"groups": groups} if reached else {}))
            return
    keywords = {last_step(estimator)[0] + name: value for name, value in extras.items()}
    keywords |= {f"{part.prefix}groups": groups for part in takers if part.prefix is not None}
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **keywords)


def _group_takers(parts: list[Part], X: Table, y: Any, groups: Any, seed: int) -> list[Part]:
    """Gives grouped folds to the parts that draw their own, and returns the parts that must be handed the groups."""
    takers = []
    for part in parts:
        if part.takes("groups"):
            takers.append(part)
        elif has_folds(part.estimator):
            folds = GroupedFolds(part.estimator.cv, is_classifier(parts[0].estimator), seed)
            if part.prefix is None:
                part.estimator.set_params(cv=folds)
                takers.append(part)
            else:
                # It sees every row, so its folds can be drawn now.
                part.estimator.set_params(cv=list(folds.split(X, y, groups)))
    return takers


def _request_groups(part: Part) -> bool:
    """Asks for the groups, and says whether they will arrive. A part that needs them in vain is refused."""
    can_request = part.takes("groups") and hasattr(part.estimator, "set_fit_request")
    if can_request:
        part.estimator.set_fit_request(groups=True)
    if not part.is_final:
        for estimator in (*part.wrappers, part.estimator):
            route_fit_transform(estimator)
    blocking = next((wrapper for wrapper in reversed(part.wrappers) if not _passes_groups(wrapper)), None)
    if blocking is None:
        return True
    if _is_tuned(part.estimator):
        inner, outer = type(part.estimator).__name__, type(blocking).__name__
        raise ValueError(
            f"groups cannot reach the folds of {inner}, since {outer} does not pass them on. Use a wrapper whose "
            f"fit takes `groups` and hands them to {inner}, or fix the settings that {inner} tunes, such as lam"
        )
    if can_request:
        part.estimator.set_fit_request(groups=False)
    return False


def _passes_groups(wrapper: Any) -> bool:
    if isinstance(wrapper, StackingClassifier | StackingRegressor):
        # A stack hands all that its members ask for to its final estimator too, which fails on it.
        return False
    if _has_mixed_candidates(wrapper):
        return False
    try:
        routing = get_routing_for_object(wrapper)
    except NotImplementedError:
        # That is how scikit-learn says that a wrapper routes nothing.
        return False
    return isinstance(routing, MetadataRouter) and bool(routing.consumes("fit", ["groups"]))


def _has_mixed_candidates(search: Any) -> bool:
    """Whether a search tries, in one place, estimators that take groups and others that would fail on them."""
    settings = settings_of(search)
    grids = settings.get("param_grid", settings.get("param_distributions", []))
    for grid in [grids] if isinstance(grids, dict) else grids:
        for path, values in grid.items():
            candidates = [
                search.estimator.get_params().get(path),
                *(values if isinstance(values, list | tuple) else ()),
            ]
            takes_groups = {
                any(part.takes("groups") or has_folds(part.estimator) for part in parts_of(candidate))
                for candidate in candidates
                if hasattr(candidate, "fit")
            }
            if len(takes_groups) > 1:
                return True
    return False


def _is_tuned(estimator: Any) -> bool:
    """False only for one of sparsemark's own that has a single value for all that it could tune."""
    if not isinstance(estimator, Estimator) or wrapped_by(estimator):
        return True
    settings = settings_of(estimator)
    grids = [estimator._strength()]
    if settings.get("covariates") is not None:
        grids.append(settings["tau"])
    if settings.get("reweight"):
        grids.append(settings["reweighted_lam"])
    if settings.get("l1_ratio") is not None:
        grids.append(settings["l1_ratio"])
    return bool(settings.get("adaptive")) or not all(np.isscalar(grid) for grid in grids)


def _request_of(consumer: Any, method: str, name: str) -> Any:
    """What the user asked for with `set_fit_request` and its like, or None."""
    request = getattr(consumer, "_metadata_request", None)
    return None if request is None else getattr(request, method).requests.get(name)


def _extras_need_routing(parts: list[Part], names: list[str]) -> bool:
    """They do to pass through a wrapper that lies inside another, and to follow a request of the user's."""
    inner = [part for part in parts if part.wrappers]
    buried = [part for part in inner if part.prefix is None and part.is_final and wrapped_by(part.estimator)]
    is_buried = any(not part.takes(name) for part in buried for name in names)
    is_requested = any(_request_of(part.estimator, "fit", name) is not None for part in inner for name in names)
    return is_buried or is_requested


def _request_extras(parts: list[Part], names: list[str]) -> None:
    """Where the user has not chosen, the parts that predict ask for them, and earlier steps do not."""
    for part in parts:
        estimator = part.estimator
        for name in names:
            if part.takes(name):
                # LassoCV and its like fail when they route groups and have declined the weights.
                is_routing_folds = isinstance(getattr(estimator, "cv", None), GroupedFolds)
                _request(estimator, "fit", name, part.is_final or is_routing_folds)
            elif part.is_final and not wrapped_by(estimator):
                raise TypeError(f"{type(estimator).__name__} takes no {name}. Leave it out, or use another estimator")
        if "sample_weight" in names:
            _request(estimator, "score", "sample_weight", part.is_final)
            if (scoring := _scoring_of(estimator)) is not None:
                estimator.set_params(scoring=_weighted_scoring(scoring, part.is_final))


def _scoring_of(estimator: Any) -> Any:
    """What another library's estimator makes a scorer from, if it makes one."""
    if isinstance(estimator, RFECV) and estimator.scoring is None:
        return "accuracy" if is_classifier(estimator.estimator) else "r2"
    scoring = None if isinstance(estimator, Estimator) else settings_of(estimator).get("scoring")
    # Boosting's "loss", for one, is no scorer.
    return None if isinstance(scoring, str) and scoring not in get_scorer_names() else scoring


def _request(consumer: Any, method: str, name: str, is_wanted: bool) -> None:
    setter = getattr(consumer, f"set_{method}_request", None)
    if setter is not None and _request_of(consumer, method, name) is None:
        setter(**{name: is_wanted})


def _weighted_scoring(scoring: Any, is_wanted: bool) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(each, is_wanted) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    _request(scorer, "score", "sample_weight", is_wanted)
    return scorer
