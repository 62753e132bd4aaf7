"""The `cv` keyword."""

from numbers import Integral
from typing import Any

import numpy as np

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _outcome
from sparsemark._inputs._sample import Arguments, Sample
from sparsemark._types import Codes


def fold_settings(cv: Any, arguments: Arguments, sample: Sample, kept: Codes, rows: int) -> Any:
    """The crate's folds for a count, a splitter, index pairs or fold labels.

    Labels and indices refer to all `rows` that the user gave, of which those at `kept` are used.
    """
    if cv is None:
        return "auto"
    if isinstance(cv, Integral | float | str):
        return {"count": _settings.count("cv", cv, least=2)}
    if hasattr(cv, "split"):
        # Splitters stratify by the last outcome column, which is a Cox model's status.
        values = sample.matrix.values if sample.matrix.rows is None else np.empty((len(kept), 0))
        splits = cv.split(values, [*arguments.y.values()][-1], sample.groups)
        return {"splits": [{"train": train, "test": test} for train, test in splits]}
    items = _outcome.to_values(cv) if hasattr(cv, "dtype") else list(cv)
    if len(items) and not isinstance(items[0], tuple | list | np.ndarray):
        if len(items) != rows:
            raise ValueError(f"cv has {len(items)} fold labels and X has {rows} rows")
        return {"labels": np.unique(items, return_inverse=True)[1][kept]}
    places = np.full(rows, -1)
    places[kept] = np.arange(len(kept))
    try:
        pairs = [(places[np.asarray(train)], places[np.asarray(test)]) for train, test in items]
    except IndexError as error:
        raise ValueError(f"cv names a row that X does not have: {error}") from None
    return {"splits": [{"train": train[train >= 0], "test": test[test >= 0]} for train, test in pairs]}


def fix_folds(settings: dict[str, Any], sample: Sample, default: int) -> list[Codes]:
    """Draws the folds now, for a fit that needs another estimator's predictions in each. Gives their training rows."""
    tuning = settings["tuning"]
    folds = {"count": default} if tuning["folds"] == "auto" else tuning["folds"]
    drawn = _core.folds(_settings.to_json(folds), sample, tuning["repeats"] or 1, tuning["seed"])
    if drawn["notice"]:
        notify(drawn["notice"])
    tuning["folds"] = {"splits": [{"train": train, "test": test} for train, test in drawn["splits"]]}
    return [train for train, _ in drawn["splits"]]
