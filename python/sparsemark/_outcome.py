"""Outcomes: class labels, numbers, and survival times."""

import json
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark._core import MAX_LEVELS
from sparsemark._frames import parse_numbers, to_series
from sparsemark._reading import Reading
from sparsemark._types import Codes, Flags, Floats, Label

#: Class codes with their labels as JSON, times with events, or a list of responses.
Target: TypeAlias = tuple[Codes, str] | tuple[Floats, Flags] | list[Floats]


def missing_rows(values: NDArray[Any]) -> Flags:
    if values.dtype.kind == "f":
        return np.asarray(np.isnan(values))
    if values.dtype == object:
        return np.array([item is None or item != item for item in values], dtype=bool)
    return np.zeros(len(values), dtype=bool)


def require_complete(name: str, is_missing: Flags) -> None:
    if is_missing.any():
        raise ValueError(
            f"column {name!r} has {is_missing.sum()} missing values (null or NaN; first in row "
            f"{is_missing.argmax() + 1}). Drop those rows"
        )


def to_values(values: Any) -> NDArray[Any]:
    """A column of any kind as a NumPy array."""
    return (
        to_series(values).to_numpy() if isinstance(values, pl.Series) or hasattr(values, "isna") else np.asarray(values)
    )


def to_floats(name: str, values: NDArray[Any]) -> Floats:
    if values.dtype.kind in "OUS":
        values = parse_numbers(to_series(values, name), Reading())
    elif values.dtype.kind not in "biuf":
        raise ValueError(f"column {name!r} must hold real numbers, not {values.dtype}. Complex data not supported")
    return np.require(values, np.float64, ["C", "A", "E"])


@dataclass
class Classes:
    """Class labels, sorted, with each row's position among them."""

    name: str
    labels: NDArray[Any]
    codes: Codes

    @classmethod
    def of(cls, name: str, values: NDArray[Any]) -> "Classes":
        require_complete(name, missing_rows(values))
        if values.dtype == object and not isinstance(values[0] if len(values) else "", str):
            values = np.array(values.tolist())
        if values.dtype.kind == "f" and not (np.isfinite(values).all() and (values == np.round(values)).all()):
            raise ValueError(
                f"Unknown label type: the outcome {name!r} is continuous or infinite, and classes are needed"
            )
        if values.dtype.kind in "biu" and len(values) and values.min() == 0 and values.max() == 1:
            return cls(name, np.array([0, 1], dtype=values.dtype), values.astype(np.int64))
        if values.dtype == object:
            text = to_series(values)
            levels = text.unique().sort()
            labels, codes = levels.to_numpy(), levels.search_sorted(text).to_numpy()
        else:
            labels, codes = np.unique(values, return_inverse=True)
        if len(labels) > MAX_LEVELS:
            raise ValueError(f"the outcome {name!r} has {len(labels)} classes, past the limit of {MAX_LEVELS}")
        return cls(name, labels, codes.astype(np.int64))

    def describe(self) -> str:
        return ", ".join(map(repr, self.labels[:6].tolist())) + (", …" if len(self.labels) > 6 else "")

    def require_several(self) -> None:
        if len(self.labels) < 2:
            raise ValueError(
                f"the outcome {self.name!r} has one class only ({self.describe()}). Add rows of another class"
            )

    def require_two(self) -> None:
        self.require_several()
        if len(self.labels) > 2:
            raise ValueError(
                f"Only binary classification is supported here, and the outcome {self.name!r} has "
                f"{len(self.labels)} classes ({self.describe()}). Merge or drop classes, or use GLMClassifier"
            )

    def is_case_clear(self) -> bool:
        """Whether the labels themselves say which is the case."""
        return self.labels.tolist() in ([0, 1], [-1, 1])

    def case(self, positive: Label | None, *, must_be_clear: bool) -> int:
        """The position of the case's label among two: `positive`, or else the last."""
        self.require_two()
        labels = self.labels.tolist()
        if positive is None:
            if must_be_clear and not self.is_case_clear():
                raise ValueError(
                    f"the outcome {self.name!r} has the labels {self.describe()}. "
                    "Say which is the case with positive=… (--positive on the command line)"
                )
            return 1
        if positive not in labels:
            raise ValueError(
                f"positive is {positive!r}, but the outcome {self.name!r} has the labels {self.describe()}"
            )
        return int(labels.index(positive))

    def target(self, case: int = 1) -> Target:
        """For the crate, which takes the second of two labels for the case."""
        labels = self.labels.tolist()
        return (self.codes, json.dumps(labels)) if case else (1 - self.codes, json.dumps(labels[::-1]))


def survival(columns: dict[str, NDArray[Any]]) -> tuple[Floats, Flags]:
    if len(columns) != 2:
        raise ValueError(f"a Cox outcome is two columns, such as ('time', 'status'), and y has {len(columns)}")
    (time_name, time), (status_name, status) = ((name, to_floats(name, values)) for name, values in columns.items())
    for name, values, is_bad, rule in (
        (time_name, time, ~np.isfinite(time) | (time < 0), "Times are finite and not negative"),
        (status_name, status, (status != 0) & (status != 1), "Code an event as 1 and censoring as 0"),
    ):
        if is_bad.any():
            raise ValueError(
                f"column {name!r} has the value {values[is_bad][0]:g} in row {is_bad.argmax() + 1}. {rule}"
            )
    return time, status == 1
