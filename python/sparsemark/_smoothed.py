"""The smoothed Youden index of a given rule."""

import json
from dataclasses import dataclass

import numpy as np

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _frames
from sparsemark._inputs._outcome import Classes
from sparsemark._inputs._sample import Arguments, Sample
from sparsemark._types import Column, Floats, Label, Table


@dataclass(frozen=True)
class SmoothedYouden:
    """The index, and its derivatives in each coefficient and last in the cut-off."""

    value: float
    gradient: Floats
    #: The derivatives with the bandwidths held still.
    gradient_at_frozen_bandwidth: Floats
    #: Those of controls and of cases.
    bandwidths: Floats


def smoothed_youden(
    X: Table,
    y: Column,
    coef: Column,
    cutoff: Column,
    *,
    weight: float = 0.5,
    kernel: str = "gaussian",
    bandwidth: float | None = None,
    bandwidth_exponent: float = 0.2,
    positive: Label | None = None,
    sample_weight: Column = None,
) -> SmoothedYouden:
    """The smoothed, weighted Youden index of `X @ coef >= cutoff`, on the columns as they are.

    `cutoff` is a number, or one for each row; the last derivative then moves them all together.
    The keywords are those of `YoudenClassifier`.

    Examples
    --------
    >>> round(smoothed_youden([[0.0], [0.1], [2.0], [2.1]], [0, 0, 1, 1], [1.0], 1.05).value, 6)
    1.0
    """
    arguments = Arguments.of(X, y, sample_weight)
    markers, classes = arguments.markers, Classes.of(*arguments.single_outcome())
    matrix = _frames.as_numbers(markers)
    if matrix.levels:
        raise TypeError(f"column {matrix.labels()[min(matrix.levels)]!r} is categorical. Code it as numbers")
    weights, width = np.array(coef, dtype=float).ravel(), matrix.values.shape[1]
    if np.ndim(cutoff):
        if (len(cutoff), len(weights)) != matrix.values.shape:
            raise ValueError(f"cutoff needs a value for each row and coef for each column, of {matrix.values.shape}")
        matrix, weights, cutoff = (
            _frames.Matrix(np.column_stack([_frames.to_array(matrix.values), cutoff])),
            np.r_[weights, -1],
            0.0,
        )
    sample = Sample.of(arguments, matrix, classes.target(classes.case(positive, must_be_clear=weight != 0.5)))
    smoothing = _settings.to_json(_settings.smoothing(weight, kernel, bandwidth, bandwidth_exponent))
    found = json.loads(_core.smoothed_youden(smoothing, sample, weights, cutoff))
    gradients = (np.array(found[name])[[*range(width), -1]] for name in ("gradient", "gradient_at_frozen_bandwidth"))
    return SmoothedYouden(found["value"], next(gradients), next(gradients), np.array(found["bandwidths"]))
