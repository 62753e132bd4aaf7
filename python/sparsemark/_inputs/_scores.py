"""The columns that a measure is taken of: classes, scores and weights."""

from typing import cast

import numpy as np
import polars as pl

from sparsemark._bridge import _settings
from sparsemark._inputs import _frames, _outcome, _spelling, _text
from sparsemark._types import Column, Flags, Floats, Label


def name_of(values: Column, default: str) -> str:
    return str(getattr(values, "name", None) or default)


def cases_of(y: Column, positive: Label | None) -> tuple[Flags, Label]:
    """Which rows are cases, and their label. One class alone is left for the measure to refuse."""
    values = _outcome.to_values(y)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"y must hold one label for each row, and has the shape {values.shape}")
    classes = _outcome.Classes.of(name_of(y, "y"), values)
    if len(classes.labels) == 1 and (positive is not None or classes.labels[0] in (0, 1)):
        positive = 1 if positive is None else positive
        is_case = _spelling.position(positive, classes.labels.tolist()) is not None
        return np.full(len(values), is_case), positive
    case = classes.case(positive, must_be_clear=True)
    return classes.codes == case, classes.labels.tolist()[case]


def sign_of(direction: str) -> float:
    return _settings.pick("direction", direction, {"higher": 1.0, "lower": -1.0})


def ranks_of(score: Column) -> dict[str, float]:
    """The number that each level of an ordered category counts as. Any other score has none."""
    dtype = getattr(score, "dtype", None)
    if not (isinstance(dtype, pl.Enum) or getattr(dtype, "ordered", False)):
        return {}
    levels = cast(pl.Enum, _frames.to_series(score).dtype).categories
    numbers = levels.cast(pl.Float64, strict=False).to_numpy()
    are_rising = np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()
    return dict(zip(levels, map(float, numbers if are_rising else range(len(levels))), strict=True))


def _numbers(name: str, score: Column) -> Floats:
    if ranks := ranks_of(score):
        return _frames.to_series(score).alias("").replace_strict(ranks, return_dtype=pl.Float64).to_numpy()
    values = _outcome.to_values(score)
    if values.dtype.kind in "OU" and not _text.looks_numeric(_frames.to_series(values).cast(pl.String)):
        raise ValueError(
            f"{name} holds text in no declared order. If its levels are grades, cast it to a pl.Enum or an ordered "
            "pandas category that lists them from the lowest"
        )
    return _outcome.to_floats(name, values)


def scores_of(score: Column, direction: str = "higher") -> Floats:
    name = name_of(score, "score")
    values = _numbers(name, score)
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one number for each row, and has the shape {values.shape}")
    _outcome.require_complete(name, np.isnan(values))
    return values if sign_of(direction) > 0 else -values


def weights_of(sample_weight: Column, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _outcome.to_floats("sample_weight", _outcome.to_values(sample_weight))
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must hold one number for each of {rows} rows, not the shape {weights.shape}")
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be finite and at least 0, and is not in row {is_valid.argmin() + 1}")
    return weights
