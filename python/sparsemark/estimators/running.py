"""One call into the crate, and its answer as a `Result`."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from sklearn.exceptions import ConvergenceWarning

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._bridge._steps import Steps, Terms
from sparsemark._feedback._notices import DataNotice, notify
from sparsemark._feedback._progress import progress_bar, threads
from sparsemark._model import wrap
from sparsemark._types import Floats
from sparsemark.estimators.enclosing import steps_that_feed_this_fit
from sparsemark.estimators.preparing import Prepared
from sparsemark.estimators.results import (
    AucDetails,
    CossoDetails,
    Details,
    Notice,
    PliableDetails,
    RelaxedDetails,
    Result,
    RowFlags,
    TrimmedDetails,
    YoudenDetails,
)
from sparsemark.estimators.search import Curve, Search

_DETAILS: dict[str, type[Details]] = {
    "youden": YoudenDetails,
    "glm": RelaxedDetails,
    "auc": AucDetails,
    "pliable": PliableDetails,
    "cosso": CossoDetails,
    "trimmed": TrimmedDetails,
}


def run(
    method: str,
    settings: dict[str, Any],
    data: Prepared,
    by_fold: Sequence[Floats],
    *,
    n_jobs: int | None,
    progress: bool | None,
    label: str,
) -> Result:
    """Fits one method of the crate. `by_fold` holds another estimator's predictions from each fold."""
    with progress_bar(progress, label) as show:
        raw = _core.fit(method, _settings.to_json(settings), data.sample, by_fold, threads(n_jobs), show)
    matrix = data.sample.matrix
    earlier_steps = steps_that_feed_this_fit(has_names=isinstance(data.arguments.markers, pl.DataFrame))
    curves = [Curve(*curve) for curve in raw["curves"]]
    return Result(
        model=wrap(raw["model"], earlier_steps),
        blueprint=raw["blueprint"],
        chosen=Steps(**raw["chosen"]),
        path=Steps(**raw["path"]),
        terms=Terms(raw["term_columns"], raw["term_levels"], matrix.names, matrix.levels),
        search=Search(dict(raw["cells"]), curves, raw["chosen_cell"], raw["predictions"]),
        notices=[Notice(*notice) for notice in raw["notices"]],
        l1_ratio=raw["l1_ratio"],
        details=_details(method, raw["details"], earlier_steps),
    )


def _details(method: str, fields: dict[str, Any] | None, earlier_steps: Sequence[str]) -> Details | None:
    if fields is None:
        return None
    if method == "trimmed":
        fields["raw_model"] = wrap(fields["raw_model"], earlier_steps)
        fields["raw"] = RowFlags(**fields["raw"])
        fields["reweighted"] = RowFlags(**fields["reweighted"])
    return _DETAILS[method](**fields)


def announce(notices: Sequence[Notice]) -> None:
    for notice in notices:
        notify(notice.text, ConvergenceWarning if notice.is_short else DataNotice)
