"""Outcomes: class labels and numbers."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark._core import MAX_LEVELS
from sparsemark._inputs import _pandas, _spelling
from sparsemark._inputs._frames import parse_numbers, to_series, unmasked
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._times import Times
from sparsemark._types import Codes, Flags, Floats, Label

#: Class codes with their labels as JSON, survival times, or a list of responses.
Target: TypeAlias = tuple[Codes, str] | Times | list[Floats]


def of_rows(target: Target, rows: Codes) -> Target:
    if isinstance(target, Times):
        return target.take(rows)
    return [values[rows] for values in target] if isinstance(target, list) else (target[0][rows], target[1])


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
    """A column of any kind as a NumPy array. A pandas category gives its labels in their own type."""
    if _pandas.is_category(values):
        return _pandas.cells(values).to_numpy()
    if isinstance(values, pl.Series) or hasattr(values, "isna"):
        return to_series(values).to_numpy()
    return np.asarray(unmasked(values))


def to_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Class labels with one spelling each, and with Decimals as the numbers that JSON has."""
    if values.dtype.kind not in "OU":
        return values
    kinds = set(values.tolist())
    changes: dict[Any, Any] = _spelling.variants(kind for kind in kinds if isinstance(kind, str))
    for kind in kinds:
        if isinstance(kind, Decimal):
            changes[kind] = int(kind) if kind.is_finite() and kind == int(kind) else float(kind)
    if not changes:
        return values
    return np.array([changes.get(value, value) for value in values.tolist()], dtype=values.dtype)


def respelt(values: NDArray[Any], labels: list[Label]) -> NDArray[Any]:
    """`values` with each as the one of `labels` that it means, if any."""
    places = {kind: _spelling.position(kind, labels) for kind in set(values.tolist())}
    known = {kind: labels[place] for kind, place in places.items() if place is not None}
    return np.array([known.get(value, value) for value in values.tolist()])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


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
        values = to_labels(values)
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

    def counts(self, case: int | None) -> str:
        """How many rows each class has, in words: as cases and controls, if one of two is the `case`."""
        sizes, labels = np.bincount(self.codes, minlength=len(self.labels)).tolist(), self.labels.tolist()
        if case is None:
            return ", ".join(f"{size} of class {label!r}" for size, label in zip(sizes, labels, strict=True))
        roles = {"case": case, "control": 1 - case}
        return " and ".join(f"{counted(sizes[at], role)} ({labels[at]!r})" for role, at in roles.items())

    def position(self, keyword: str, label: Label) -> int:
        """The position of the label that a keyword names, however it is spelt."""
        place = _spelling.position(label, self.labels.tolist())
        if place is None:
            raise ValueError(f"{keyword} is {label!r}, but the outcome {self.name!r} has the labels {self.describe()}")
        return place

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
        if positive is None:
            if must_be_clear and not self.is_case_clear():
                raise ValueError(
                    f"the outcome {self.name!r} has the labels {self.describe()}. "
                    "Say which is the case with positive=… (--positive on the command line)"
                )
            return 1
        return self.position("positive", positive)

    def target(self, case: int = 1) -> Target:
        """For the crate, which takes the second of two labels for the case."""
        labels = self.labels.tolist()
        return (self.codes, json.dumps(labels)) if case else (1 - self.codes, json.dumps(labels[::-1]))
