"""The rows of a study, and its estimators, before anything is fitted."""

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.base import clone

from sparsemark import _core
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames, _outcome, _spelling
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._sample import Arguments, Sample
from sparsemark._types import Codes, Columns
from sparsemark.estimators.adjusted import AdjustedCutoff
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.kinds import Classifier
from sparsemark.estimators.nesting import last_step, parts_of
from sparsemark.validation.selection import selection_of
from sparsemark.validation.tasks import AtHorizon, Binary, Task, TimeToEvent, is_survival
from sparsemark.validation.trial import Study


def own_parts(estimator: Any) -> list[Estimator]:
    return [part for part in (estimator, *estimator.get_params().values()) if isinstance(part, Estimator)]


def refuse_hidden_leaks(fitted: Any, study: Study, trust: Columns) -> None:
    """A sparsemark estimator checks its own table. Behind other steps, or without one, the chosen columns are."""
    markers, parts = study.arguments.markers, own_parts(fitted)
    if isinstance(fitted, Estimator) or not isinstance(markers, pl.DataFrame):
        return
    chosen = set(selection_of(fitted, study.columns).markers or ()) - set(_frames.resolve(trust, markers))
    matrix = _frames.to_matrix(markers.select(cs.numeric() | cs.boolean()))
    trusted = {j for part in parts for j in part._cell_rules().trusted(matrix)}
    trusted |= {j for j, name in enumerate(matrix.labels()) if name not in chosen}
    if len(trusted) < len(matrix.labels()):
        _core.refuse_leaks(Sample(matrix, study.task.target, trusted=list(trusted)))


def complete_rows(estimators: list[Any], arguments: Arguments) -> Codes:
    """Rows that any estimator would drop are dropped for all, before splitting, so that all are judged alike."""
    markers, gaps = arguments.markers, arguments.gaps()
    dropping = [(whole, part) for whole in estimators for part in own_parts(whole) if part.missing == "drop"]
    is_missing = np.zeros(len(markers), dtype=bool)
    for name, gap in gaps.items():
        if not dropping:
            _outcome.require_complete(name, gap)
        is_missing |= gap
    for whole, part in dropping:
        if isinstance(whole, Estimator):
            is_missing |= clone(whole)._incomplete(arguments)
        elif _reads_the_table(part, whole):
            is_missing |= clone(part)._incomplete(arguments)
        else:
            # Behind other steps, its keywords may name columns that the table lacks.
            is_missing |= arguments.matrix(part._reading()).gaps(part._reading())[0]
    if dropped := int(is_missing.sum()):
        notify(
            f"{dropped} of {len(markers)} rows have a missing value and were dropped; {len(markers) - dropped} remain"
        )
    return np.flatnonzero(~is_missing)


def _reads_the_table(part: Estimator, whole: Any) -> bool:
    """Whether the columns that its keywords name are those of the user's table."""
    has_one_marker = isinstance(part, AdjustedCutoff) and not part._is_wrapped()
    return has_one_marker or all(each.is_final for each in parts_of(whole))


def rows_with_weight(arguments: Arguments, rows: Codes) -> Codes:
    """A row of weight zero stands for nobody, so it is neither split nor judged."""
    weights = arguments.row_weights()
    if weights is None:
        return rows
    weights = weights[rows]
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight must be finite and at least 0, and is not in row {rows[is_valid.argmin()] + 1}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some rows a weight")
    return rows[weights > 0]


def with_keywords(estimator: Any, *, only_unset: bool = False, **values: Any) -> Any:
    """A copy with these keywords set wherever it, or a part of it, has them."""
    changes = {}
    for path, old in (settings := estimator.get_params()).items():
        owner, _, name = path.rpartition("__")
        is_own = isinstance(settings[owner] if owner else estimator, Estimator)
        # Other estimators run on one thread unless told otherwise, and some warn if they are told.
        if name in values and not (only_unset and old is not None) and (is_own or old is not None or only_unset):
            changes[path] = values[name]
    return clone(estimator).set_params(**changes)


def at_horizon(estimator: Any, horizon: float | None) -> Any:
    """With this horizon, which its last step must take."""
    prefix, last = last_step(estimator)
    if horizon is None or getattr(last, "horizon", None) == horizon:
        return estimator
    if not isinstance(last, Estimator) or "horizon" not in last.get_params():
        raise ValueError(f"{type(last).__name__} takes no horizon. Use YoudenClassifier or a Cox model")
    return clone(estimator).set_params(**{f"{prefix}horizon": horizon})


def prepared(estimator: Any, task: Task, seed: int) -> Any:
    estimator = with_keywords(estimator, only_unset=True, random_state=seed)
    for part in own_parts(estimator):
        if is_survival(part) and isinstance(task, TimeToEvent | AtHorizon):
            part.set_params(positive=task.event)
        elif isinstance(part, Classifier) and isinstance(task, Binary):
            is_other = part.positive is not None and _spelling.position(part.positive, task.labels) != 1
            if is_other and part._needs_case():
                raise ValueError(
                    f"positive is {task.labels[1]!r}, but the estimator's keywords are for {part.positive!r}, so that "
                    "would be another rule. Give both the same positive"
                )
            part.set_params(positive=task.labels[1])
    return estimator


def named_columns(estimator: Any, arguments: Arguments) -> tuple[list[str], list[str]]:
    """The covariates of an estimator that reads the user's table, and every column that its keywords give a role."""
    markers = arguments.markers
    table = markers if isinstance(markers, pl.DataFrame) else _frames.Matrix(markers)
    covariates: list[str] = []
    named: list[str] = []
    for part in own_parts(estimator):
        if isinstance(estimator, Estimator) or _reads_the_table(part, estimator):
            covariates += _frames.resolve(getattr(part, "covariates", None), table)
            named += _frames.resolve(part._side_columns(), table)
            if isinstance(part, AdjustedCutoff) and not part._is_wrapped():
                named += _frames.resolve(part.estimator, table)
    return covariates, covariates + named


def missing_counts(estimator: Any, arguments: Arguments) -> dict[str, int]:
    """How many rows lack each column that any do."""
    markers = arguments.markers
    readers = [part for part in own_parts(estimator) if part.missing != "error"]
    if readers and isinstance(estimator, Estimator):
        matrix = arguments.matrix(readers[0]._reading())
        counts = zip(matrix.labels(), matrix.gaps(readers[0]._reading())[1], strict=True)
    elif isinstance(estimator, Estimator):
        return {}
    elif isinstance(markers, pl.DataFrame):
        counts = zip(markers.columns, markers.fill_nan(None).null_count().row(0), strict=True)
    else:
        counts = zip(_frames.default_names(markers.shape[1]), _frames.Matrix(markers).gaps(Reading())[1], strict=True)
    return {name: int(count) for name, count in counts if count}
