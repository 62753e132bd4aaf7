"""The arguments of `fit`, sorted into markers, outcome, weights, groups and offsets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames, _outcome, _pandas, _storage
from sparsemark._inputs._conversions import Conversions
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import Reading
from sparsemark._types import Codes, Column, Floats, Table

Named = dict[str, NDArray[Any]]


@dataclass
class Arguments:
    """The markers, and each other argument as named columns."""

    markers: pl.DataFrame | Floats
    y: Named
    weights: Named
    groups: Named
    offsets: Named
    strata: Named = field(default_factory=dict)
    conversions: Conversions = field(default_factory=Conversions)

    @classmethod
    def of(
        cls,
        X: Table,
        y: Column,
        weights: Column = None,
        groups: Column = None,
        offset: Column = None,
        strata: Column = None,
    ) -> "Arguments":
        """Columns of `X` that another argument names are not markers. Earlier `Arguments` stand for their markers."""
        if isinstance(X, Arguments):
            return replace(cls.of(X.markers, y, weights, groups, offset, strata), conversions=X.conversions)
        if y is None:
            raise ValueError("a fit requires y to be passed, but the target y is None")
        roles = {"y": y, "sample_weight": weights, "groups": groups, "offset": offset, "strata": strata}
        _pandas.require_same_order({"X": X} | roles)
        frame = _frames.to_frame(X) if _frames.has_names(X) else None
        markers = _frames.to_cells(X) if frame is None else frame
        named: list[str] = []

        def columns(given: Column, role: str) -> Named:
            found = columns_given(X, markers, given, role)
            if names_columns(given, markers):
                named.extend(found)
            return found

        parts = [columns(given, role) for role, given in roles.items()]
        if any(len(parts[at]) > 1 for at in (1, 2, 4)):
            raise ValueError("sample_weight, groups and strata are one column each")
        if frame is not None and not names_columns(y, frame):
            # An outcome that was taken from the table would be a perfect marker.
            shared = [name for name in parts[0] if name in frame]
            named += [name for name in shared if _is_same(_values(X, frame, name), parts[0][name])]
        if frame is not None and named:
            left_out = set(named)
            markers = frame[[name for name in frame.columns if name not in left_out]]
            if markers.width == 0:
                raise ValueError("the table has no column besides the outcome. Add a marker")
        return cls._of_parts(markers, parts)

    @classmethod
    def _of_parts(cls, markers: pl.DataFrame | Floats, parts: Iterable[Named]) -> "Arguments":
        y, weights, groups, offsets, strata = parts
        return cls(markers, y, weights, groups, offsets, strata)

    def matrix(self, reading: Reading) -> Matrix:
        """The markers, which the caller must not change."""
        markers = self.markers
        return self.conversions.of(markers, reading) if isinstance(markers, pl.DataFrame) else Matrix(markers)

    def take(self, rows: NDArray[Any]) -> "Arguments":
        """The rows at these positions."""
        parts = ({name: values[rows] for name, values in part.items()} for part in self._parts())
        markers = self.markers
        return self._of_parts(
            markers[rows] if isinstance(markers, pl.DataFrame) else _storage.rows_at(markers, rows), parts
        )

    def without_markers(self) -> "Arguments":
        """For work on the other columns, which should not copy the table."""
        return replace(self, markers=np.empty((len(self.markers), 0)))

    def _parts(self) -> Sequence[Named]:
        return self.y, self.weights, self.groups, self.offsets, self.strata

    def row_weights(self) -> Floats | None:
        return next((_outcome.to_floats(name, values) for name, values in self.weights.items()), None)

    def gaps(self) -> dict[str, NDArray[np.bool_]]:
        """The missing rows of each column besides the markers."""
        return {name: _outcome.missing_rows(values) for part in self._parts() for name, values in part.items()}

    def with_labels(self) -> "Arguments":
        """With one spelling for each label. One 0/1 column for each class becomes labels: the columns' positions."""
        if len(self.y) < 2:
            return replace(self, y={name: _outcome.to_labels(values) for name, values in self.y.items()})
        marks = np.column_stack(list(self.y.values()))
        if np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all():
            return replace(self, y={"y": marks.argmax(axis=1)})
        return self

    def with_missing_outcomes(self, reading: Reading) -> "Arguments":
        """With the codes for missing applied to the outcome, unless it has only two values, such as 0 and 1."""
        if not (reading.missing_numbers or reading.missing_words):
            return self
        y = dict(self.y)
        for name, values in self.y.items():
            kinds = set(values[~_outcome.missing_rows(values)].tolist())
            codes = [kind for kind in kinds if reading.means_missing(str(kind))]
            if codes and len(kinds) > 2:
                y[name] = values.astype(object)
                y[name][np.isin(values, codes)] = None
        return replace(self, y=y)

    def single_outcome(self) -> tuple[str, NDArray[Any]]:
        if len(self.y) != 1:
            raise ValueError(f"y should be a 1d array or one column, and has {len(self.y)} columns")
        return next(iter(self.y.items()))


def columns_given(X: Table, markers: pl.DataFrame | Floats, given: Column, role: str) -> Named:
    """An argument that names columns of `X`, or holds a value for each row. `markers` is `X` as a frame or an array."""
    if given is None:
        return {}
    if names_columns(given, markers):
        if not isinstance(markers, pl.DataFrame):
            raise ValueError(f"{role} names a column, but X has no column names. Pass a frame, or the values")
        return {name: _values(X, markers, name) for name in _frames.resolve(given, markers)}
    found = _split(given, role)
    if any(len(values) != len(markers) for values in found.values()):
        rows = len(next(iter(found.values())))
        raise ValueError(f"{role} has {rows} rows and X has {len(markers)}: inconsistent numbers of samples")
    return found


def _values(table: Table, frame: pl.DataFrame, name: str) -> NDArray[Any]:
    """A column of `table`. In its `frame`, the labels of a pandas category have become text."""
    if _pandas.is_frame(table):
        return _outcome.to_values(table.iloc[:, frame.get_column_index(name)])
    return frame.get_column(name).to_numpy()


def _is_same(column: NDArray[Any], values: NDArray[Any]) -> bool:
    return bool(((column == values) | _outcome.missing_rows(values)).all())


def names_columns(given: Column, table: pl.DataFrame | Floats) -> bool:
    """A name, a selector, or a list of distinct names. Text with an item for each row is values, if it can be."""
    if isinstance(given, str | pl.Expr):
        return True
    if isinstance(given, Integral):
        return isinstance(table, pl.DataFrame) and str(given) in table.columns
    if not (isinstance(given, tuple | list) and given and all(isinstance(item, str) for item in given)):
        return False
    if len(given) == len(table) and not (isinstance(table, pl.DataFrame) and set(given) <= set(table.columns)):
        return False
    return len(set(given)) == len(given)


def _split(given: Column, role: str) -> Named:
    if _frames.has_names(given):
        frame = _frames.to_frame(given)
        return {name: _values(given, frame, name) for name in frame.columns}
    if isinstance(given, tuple) and given and np.ndim(given[0]) == 1:
        names = [str(getattr(part, "name", None) or f"{role}{k}") for k, part in enumerate(given)]
        return dict(zip(names, map(_outcome.to_values, given), strict=True))
    values = _outcome.to_values(given) if np.ndim(given := _array_like(given)) == 1 else np.asarray(given)
    if values.dtype.names:
        # scikit-survival's layout puts the event first.
        names = sorted(values.dtype.names, key=lambda name: values.dtype[name].kind == "b")
        return {name: values[name] for name in names}
    if values.ndim == 1:
        name = getattr(given, "name", None)
        return {str(name) if role in ("y", "strata") and isinstance(name, str | Integral) and name else role: values}
    if values.ndim != 2:
        raise ValueError(f"{role} must have one value for each row, not the shape {values.shape}")
    return {f"{role}{k}" if values.shape[1] > 1 else role: values[:, k] for k in range(values.shape[1])}


def _array_like(given: Column) -> Any:
    return given if isinstance(given, pl.Series) or hasattr(given, "isna") else np.asarray(_frames.unmasked(given))


def warn_if_column_vector(y: Column) -> None:
    if not (_frames.has_names(y) or isinstance(y, tuple | pl.Expr)) and _array_like(y).shape[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        notify("A column-vector y was passed when a 1d array was expected", DataConversionWarning)


@dataclass
class Sample:
    """What the crate fits."""

    matrix: Matrix
    target: _outcome.Target
    weights: Floats | None = None
    groups: Codes | None = None
    offsets: list[tuple[str, Floats]] = field(default_factory=list)
    impute: bool = False
    #: A `Reading`, as JSON.
    reading: str = "{}"
    trusted: list[int] = field(default_factory=list)
    may_have_codes: bool = True
    is_case_assumed: bool = False

    @classmethod
    def of(cls, arguments: Arguments, matrix: Matrix, target: _outcome.Target) -> "Sample":
        sample = cls(matrix, target, offsets=[(k, _outcome.to_floats(k, v)) for k, v in arguments.offsets.items()])
        for name, values in arguments.weights.items():
            sample = replace(sample, weights=_outcome.to_floats(name, values))
        for values in arguments.groups.values():
            sample = replace(sample, groups=np.unique(values, return_inverse=True)[1].astype(np.int64))
        return sample

    def of_rows(self, rows: Codes, arguments: Arguments, target: _outcome.Target) -> "Sample":
        """Some rows, with the `arguments` and `target` of those rows."""
        return self.with_rows_of(self.matrix.take(rows), arguments, target)

    def with_rows_of(self, matrix: Matrix, arguments: Arguments, target: _outcome.Target) -> "Sample":
        """Other rows, under the same rules."""
        own = Sample.of(arguments, matrix, target)
        return replace(self, matrix=matrix, target=target, weights=own.weights, groups=own.groups, offsets=own.offsets)
