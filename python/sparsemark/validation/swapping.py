"""`substitutes`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark._bridge import _settings
from sparsemark._feedback._notices import collecting, notify
from sparsemark._inputs import _frames, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments, names_columns
from sparsemark._types import Column, Table
from sparsemark.estimators.kinds import Sized, by_column, positions_of
from sparsemark.validation import correlates, preparing
from sparsemark.validation.results import Validation
from sparsemark.validation.study import Design, fitted_strata, notice_forgotten_roles, run_study
from sparsemark.validation.tables import table_of
from sparsemark.validation.tasks import STEADIEST

_LOSSES = ("rmse", "mae", "brier", "log_loss", "poisson_deviance", "pinball_loss")
#: The keywords that give each column a number, and what a column has without one.
_BY_COLUMN = {"penalty_factor": 1.0, "lower_limits": -np.inf, "upper_limits": np.inf, "signs": 0.0}
_COSTS = {"measure": pl.String} | dict.fromkeys(("cost", "lower", "upper", "cost_of_dropping"), pl.Float64)


def _narrowed(fit: Sized, matrix: Matrix, kept: list[str]) -> Any:
    """The recipe for a table of these columns, with no cap that could bind."""
    given, names = fit.get_params(), matrix.labels()
    places = dict(zip(kept, matrix.positions(kept), strict=True))
    changes: dict[str, Any] = {"assays": None} if "assays" in given else {}
    for keyword, default in _BY_COLUMN.items():
        if given.get(keyword) is not None:
            values = by_column(keyword, given[keyword], matrix, default)
            changes[keyword] = {name: values[j] for name, j in places.items()}
    for keyword in ("covariates", "modifiers"):
        if given.get(keyword) is not None:
            changes[keyword] = _frames.resolve(given[keyword], matrix)
    if isinstance(rules := given.get("transform"), Mapping):
        pairs = zip(positions_of(rules, matrix), rules.values(), strict=True)
        changes["transform"] = {names[j]: rule for columns, rule in pairs for j in columns if names[j] in places}
    if fit.max_markers is not None:
        changes["max_markers"] = len(kept)
    return clone(fit).set_params(**changes)


def _among(recipe: Any, panel: list[str], candidates: list[str]) -> Any:
    left_out = {name: np.inf for name in candidates if name not in panel}
    return clone(recipe).set_params(penalty_factor=(recipe.penalty_factor or {}) | left_out)


def _cost(whole: Validation, other: Validation | None, measure: str) -> tuple[float | None, ...]:
    """How much worse `other` does, with limits."""
    found = [] if other is None else (other._less(whole) if measure in _LOSSES else whole._less(other)).rows()
    return next((row[1:4] for row in found if row[0] == measure), (None, None, None))


def _measure(whole: Validation, asked: str | None) -> str:
    known: list[str] = whole._less(whole)["measure"].to_list()
    measure = asked or next((name for name in STEADIEST if name in known), known[0])
    if measure not in known:
        raise ValueError(f"measure must be one of {', '.join(known)}, not {measure!r}")
    return measure


def substitutes(
    fit: Any,
    X: Table,
    y: Column,
    *,
    count: int = correlates.USUAL_COUNT,
    measure: str | None = None,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    strata: Column = None,
    repeats: int = 10,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pl.DataFrame:
    """For each `marker` of a fitted panel, each `substitute` that correlates with it, the closest first.

    `cost` is how much worse the panel does on held-out rows once it is refitted with that swap, with `lower` and
    `upper` limits. `cost_of_dropping` is the same without either. A marker with no correlate has no row.

    Parameters
    ----------
    count
        The most substitutes for each marker.
    measure
        What the costs are in; by default the AUC, concordance, R² or balanced accuracy.
    groups, sample_weight, offset, strata, repeats, random_state, n_jobs, progress
        As in `validate`.
    """
    if not (isinstance(fit, Sized) and fit.__sklearn_is_fitted__()):
        raise TypeError(
            "substitutes takes a fitted estimator that has max_markers, such as YoudenClassifier().fit(X, y), outside "
            "any pipeline. For a validation, give its fitted"
        )
    strata = fitted_strata([fit], X) if strata is None else strata
    roles = {"groups": groups, "sample_weight": sample_weight, "offset": offset, "strata": strata}
    arguments = _as_fitted(fit, Arguments.of(X, y, sample_weight, groups, offset, strata))
    with collecting():
        table = fit._prepare_arguments(arguments)
    pairs = correlates.of_panel(fit, table, _settings.count("count", count, least=1), n_jobs)
    if pairs.is_empty():
        notify("no other column correlates well with a marker of this panel, so none has a substitute")
        return pairs.hstack(table_of([], _COSTS))
    panel: list[str] = fit.selected_
    candidates = list(dict.fromkeys([*panel, *pairs["substitute"]]))
    kept = list(dict.fromkeys([*candidates, *preparing.named_columns(fit, arguments)[1]]))
    matrix = table.sample.matrix
    recipe = _narrowed(fit, matrix, kept)
    recipes = {"panel": _among(recipe, panel, candidates)}
    for marker, substitute, _ in pairs.rows():
        rest = [name for name in panel if name != marker]
        recipes[f"{substitute} for {marker}"] = _among(recipe, [*rest, substitute], candidates)
        if rest:
            recipes[f"without {marker}"] = _among(recipe, rest, candidates)
    design = Design(**roles, repeats=repeats, random_state=random_state, n_jobs=n_jobs, progress=progress)
    notice_forgotten_roles(fit, design)
    with collecting():
        results = run_study(recipes, _columns_of(X, matrix, kept, [y, *roles.values()]), y, design)
    whole = results["panel"]
    measure = _measure(whole, measure)
    costs = []
    for marker, substitute, _ in pairs.rows():
        dropping = _cost(whole, results.get(f"without {marker}"), measure)[0]
        costs.append((measure, *_cost(whole, results[f"{substitute} for {marker}"], measure), dropping))
    return pairs.hstack(table_of(costs, _COSTS))


def _as_fitted(fit: Sized, arguments: Arguments) -> Arguments:
    """Without the columns that the fit never saw, such as those that gave a validation its subgroups."""
    names = fit._fitted.inputs.names
    if names is not None and isinstance(arguments.markers, pl.DataFrame):
        _frames.require_columns(names, arguments.markers.columns)
        arguments.markers = arguments.markers[names]
    else:
        fit._fitted.inputs.require_width(arguments.markers.shape[1])
    return arguments


def _columns_of(X: Table, matrix: Matrix, kept: list[str], roles: list[Column]) -> pl.DataFrame:
    """The `kept` columns of `X`, and any that the `roles` name."""
    if not _frames.has_names(X):
        return pl.DataFrame(_storage.columns_at(matrix.values, matrix.positions(kept)), schema=kept, orient="row")
    frame = _frames.to_frame(X)
    named = [name for role in roles if names_columns(role, frame) for name in _frames.resolve(role, frame)]
    return frame[list(dict.fromkeys([*kept, *named]))]
