"""Users' tables as the one checked matrix that the crate reads."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from sparsemark import _core
from sparsemark._core import MAX_CELLS
from sparsemark._inputs import _pandas, _storage, _text
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._storage import Cells
from sparsemark._types import Codes, Columns, Flags, Floats, Table


@dataclass
class Matrix:
    """Numbers, with each categorical column as positions in its levels."""

    values: Cells
    names: list[str] | None = None
    levels: dict[int, list[str]] = field(default_factory=dict)
    #: The categorical columns whose levels are in a declared order.
    ordered: set[int] = field(default_factory=set)
    #: The cells of numeric columns that are not plain numbers: each one's row and text.
    text: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    #: Columns that stand in for those of `values`, which is too narrow for them or too large to change.
    doubles: dict[int, Floats] = field(default_factory=dict)
    #: If it is only these rows of `values`, which is too large to copy.
    rows: Codes | None = None

    def __len__(self) -> int:
        return len(self.values if self.rows is None else self.rows)

    def numbers(self, reading: Reading, columns: Sequence[int] | None = None) -> Floats:
        """These columns or all as doubles, once the crate has read the text and the codes."""
        if columns is None:
            if not (self.text or self.levels or self.doubles or reading.missing_numbers) and self.rows is None:
                return _storage.doubles(self.values)
            columns = range(self.values.shape[1])
        numbers = np.empty((len(self), len(columns)), order="F")
        _core.read(self, reading.json(), columns, numbers)
        return numbers

    def gaps(self, reading: Reading, columns: Sequence[int] | None = None) -> tuple[Flags, list[int]]:
        """Which rows lack a value in these columns or any, and how many each of them lacks."""
        return _core.gaps(self, reading.json(), range(self.values.shape[1]) if columns is None else columns)

    def take(self, rows: Codes) -> "Matrix":
        """These rows, with only the levels that they have, as if they had been read alone."""
        doubles, levels = dict(self.doubles), dict(self.levels)
        for j, names in self.levels.items():
            codes = self._column(j)
            present = np.flatnonzero(np.isin(np.arange(len(names)), codes[rows]))
            if len(present) < len(names):
                doubles[j] = np.where(np.isin(codes, present), np.searchsorted(present, codes), np.nan)
                levels[j] = [names[code] for code in present]
        text = {j: _text_at(cells, rows) for j, cells in self.text.items()}
        if _storage.is_large(self.values.shape) or _storage.is_sparse(self.values):
            return replace(self, doubles=doubles, levels=levels, text=text, rows=rows)
        doubles = {j: values[rows] for j, values in doubles.items()}
        return replace(self, values=_storage.rows_at(self.values, rows), doubles=doubles, levels=levels, text=text)

    def _column(self, j: int) -> Floats:
        """As it is held, with no rule applied."""
        return self.doubles[j] if j in self.doubles else _storage.columns_at(self.values, [j])[:, 0]

    def without_gaps(self, columns: list[int], reading: Reading) -> "Matrix":
        """With a known cell in each gap of these columns, which the fit leaves out but the crate still checks."""
        incomplete = list(compress(columns, self.gaps(reading, columns)[1])) if columns else []
        if not incomplete:
            return self
        filled = replace(self, doubles=dict(self.doubles), levels=dict(self.levels), text=dict(self.text))
        for j, numbers in zip(incomplete, self.numbers(reading, incomplete).T, strict=True):
            is_gap = np.isnan(numbers)
            cells = self._column(j) if j in self.levels else numbers
            filled.doubles[j] = np.where(is_gap, next(iter(cells[~is_gap]), 1.0), cells)
            filled.text.pop(j, None)
            if is_gap.all():
                filled.levels.pop(j, None)
        return filled

    def after(self, names: list[str], values: Floats) -> "Matrix":
        """With these numeric columns put first."""
        shift = len(names)
        return replace(
            self,
            values=np.column_stack([values, _storage.doubles(self.values)]),
            names=[*names, *self.labels()],
            levels={j + shift: levels for j, levels in self.levels.items()},
            ordered={j + shift for j in self.ordered},
            text={j + shift: cells for j, cells in self.text.items()},
            doubles={j + shift: column for j, column in self.doubles.items()},
        )

    def labels(self) -> list[str]:
        return self.names if self.names is not None else default_names(self.values.shape[1])

    def positions(self, names: Iterable[str]) -> list[int]:
        names = list(names)
        if self.names is None:
            # Only the columns that are asked for get their names, since a table may have very many.
            numbers = (int(name[1:]) for name in names if re.fullmatch("x[0-9]{1,18}", name))
            known = {f"x{j}": j for j in numbers if j < self.values.shape[1]}
        else:
            known = dict(zip(self.names, count())) if names else {}
        require_columns(names, known)
        return [known[name] for name in names]


def _text_at(cells: list[tuple[int, str]], rows: Codes) -> list[tuple[int, str]]:
    by_row = dict(cells)
    return [(place, by_row[rows[place]]) for place in np.flatnonzero(np.isin(rows, list(by_row))).tolist()]


def default_names(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def require_columns(wanted: Iterable[str], known: Iterable[str]) -> None:
    known = known if isinstance(known, dict | set) else set(known)
    absent = [name for name in wanted if name not in known]
    if absent:
        alike = [name for name in known if name.strip().casefold() == absent[0].strip().casefold()]
        others = f" (nor {len(absent) - 1} more, such as {absent[1]!r})" if len(absent) > 1 else ""
        remedy = f"Did you mean {alike[0]!r}?" if alike else "Add it, or check its spelling"
        raise ValueError(f"the table has no column {absent[0]!r}{others}. {remedy}")


def require_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"{rows} rows by {columns} columns is past the limit of {MAX_CELLS} cells. Use fewer rows or columns"
        )


def refuse_codes(frame: pl.DataFrame) -> None:
    """Refuses a classic code for a missing value, such as −999, that lies far outside a numeric column's values."""
    numeric = [name for name, dtype in zip(frame.columns, frame.dtypes, strict=True) if dtype.is_numeric()]
    if numeric and frame.height:
        matrix = to_matrix(frame if len(numeric) == frame.width else frame[numeric])
        _core.refuse_codes(matrix, Reading().json(), range(len(numeric)))


def has_names(table: Table) -> bool:
    return isinstance(table, pl.DataFrame | pl.LazyFrame) or _pandas.has_names(table)


def unmasked(values: Any) -> Any:
    """A masked array with NaN or None in its masked cells, which NumPy's conversions would uncover."""
    if not isinstance(values, np.ma.MaskedArray) or values.dtype.names:
        return values
    if not np.ma.is_masked(values):
        return values.data
    gap: Any = np.nan if values.dtype.kind in "biuf" else None
    return np.where(values.mask, gap, values.data)


def to_series(values: Any, name: str = "") -> pl.Series:
    """One column from NumPy, pandas, Polars or a list, with pandas' missing values as null."""
    if isinstance(values, pl.Series):
        return values
    if _pandas.is_category(values):
        return _pandas.to_enum(values, name)
    if hasattr(values, "isna") and not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "biufM"):
        return _pandas.cells(values, name)
    array = np.asarray(unmasked(values))
    if array.ndim != 1:
        raise ValueError(f"{name or 'a column'} must have one dimension, not the shape {array.shape}")
    return pl.Series(name, array.tolist() if array.dtype == object else array, strict=False)


def to_frame(table: Table, wanted: Sequence[str] | None = None) -> pl.DataFrame:
    """A named table as a Polars frame: all of it, or the `wanted` columns alone."""
    if isinstance(table, pl.LazyFrame):
        if wanted is None:
            return table.collect()
        require_columns(wanted, table.collect_schema().names())
        return table.select(cs.by_name(wanted) if wanted else cs.first()).collect()
    if isinstance(table, pl.DataFrame) and wanted:
        # Listing the columns of a wide table would take longer than reading these.
        found = [column for name in wanted if (column := table.get_column(name, default=None)) is not None]
        if len(found) == len(wanted):
            return pl.DataFrame(dict(zip(wanted, found, strict=True)))
    names = table.columns if isinstance(table, pl.DataFrame) else [str(name) for name in table.columns]
    if wanted is not None:
        require_columns(wanted, names)
    if isinstance(table, pl.DataFrame):
        return table
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are called {next(n for n in names if names.count(n) > 1)!r}. Rename one")
    places = {name: j for j, name in enumerate(names)}
    return pl.DataFrame([to_series(table.iloc[:, places[name]], name).alias(name) for name in wanted or names])


def to_cells(table: Table) -> Cells:
    """As `to_array`, but a sparse table stays sparse, and a large one keeps a narrow type."""
    table = unmasked(table)
    if len(shape := getattr(table, "shape", ())) == 2 and not _storage.is_sparse(table):
        require_cells(*shape)
    cells = _storage.compact(table)
    return to_array(table) if cells is None else cells


def to_array(table: Table) -> Floats:
    """An unnamed table as doubles, checked as scikit-learn checks it."""
    table = unmasked(table)
    if _storage.is_sparse(table):
        cells = to_cells(table)
        require_cells(*cells.shape)
        return _storage.doubles(cells)
    if not (isinstance(table, np.ndarray) and table.dtype == np.float64 and table.ndim == 2 and table.size):
        from sklearn.utils import check_array

        if len(shape := getattr(table, "shape", ())) == 2:
            require_cells(*shape)
        table = check_array(table, dtype="numeric", ensure_all_finite=False)
    require_cells(*table.shape)
    return np.require(table, np.float64, ["A", "E"])


def resolve(columns: Columns, table: pl.DataFrame | Matrix) -> list[str]:
    """The names of columns given by name, position or selector."""
    if columns is None:
        return []
    known = table.columns if isinstance(table, pl.DataFrame) else table.labels()
    names: list[str] = []
    for item in [columns] if isinstance(columns, str | int | Integral | pl.Expr) else columns:
        if isinstance(item, pl.Expr):
            schema = table.schema if isinstance(table, pl.DataFrame) else dict.fromkeys(known, pl.Float64())
            names += cs.expand_selector(schema, item, strict=False)
        elif isinstance(item, str):
            names.append(item)
        else:
            names.append(_numbered(item, known))
    require_columns(names, known)
    return list(dict.fromkeys(names))


def _numbered(number: Any, known: list[str]) -> str:
    """The column at this position, or with this number for its name."""
    is_position = isinstance(number, Integral) and -len(known) <= int(number) < len(known)
    if str(number) not in known:
        if not is_position:
            raise ValueError(f"{number!r} is not the name or position of one of the {len(known)} columns")
        return known[int(number)]
    if is_position and known[number] != str(number):
        raise ValueError(
            f"{number} is the name of one column and the position of another. Give a name as text: "
            f"{str(number)!r} or {known[number]!r}"
        )
    return str(number)


def to_matrix(
    frame: pl.DataFrame, reading: Reading | None = None, is_categorical: Mapping[str, bool] | None = None
) -> Matrix:
    """A frame's columns for the crate. Their kinds come from `is_categorical`, or else from their types and cells."""
    require_cells(*frame.shape)
    # Listing the types of a wide frame takes longer than converting it, so that is done once.
    types = list(map(type, frame.dtypes))
    own_types = _storage.types_kept(frame.shape, types if is_categorical is None else [])
    names, recoded = frame.columns, {}
    matrix = Matrix(np.empty((frame.height, 0)), names)
    for j, (name, kind) in enumerate(zip(names, types, strict=True)):
        declared = None if is_categorical is None else is_categorical[name]
        if kind in own_types and not declared:
            continue
        values = frame.to_series(j)
        dtype = values.dtype
        is_number = dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)
        if not (is_number or dtype in (pl.String, pl.Categorical, pl.Enum)):
            raise TypeError(f"column {name!r} has the type {dtype}. Turn it into a number, or leave it out")
        if declared is None:
            declared = not is_number and _is_category(values, reading or Reading())
        if declared:
            values, matrix.levels[j] = _text.level_codes(values)
            if dtype == pl.Enum:
                matrix.ordered.add(j)
        elif is_number:
            values = values.cast(pl.Float64)
        else:
            values, matrix.text[j] = _text.split_numbers(values)
        recoded[j] = values
    if pl.Float64 not in own_types:
        matrix.doubles = {j: values.to_numpy() for j, values in recoded.items()}
        blank = pl.zeros(frame.height, next(iter(own_types)), eager=True)
        recoded = {j: blank.alias(values.name) for j, values in recoded.items()}
    if frame.width:
        matrix.values = _storage.converted(frame.with_columns(recoded.values()) if recoded else frame, own_types)
    return matrix


def as_matrix(markers: pl.DataFrame | Floats, reading: Reading | None = None) -> Matrix:
    return to_matrix(markers, reading) if isinstance(markers, pl.DataFrame) else Matrix(markers)


def as_numbers(markers: pl.DataFrame | Floats) -> Matrix:
    """For what takes no rules for reading cells, and so refuses text among numbers."""
    matrix = as_matrix(markers)
    return replace(matrix, values=matrix.numbers(Reading()), text={}, doubles={})


def as_read(markers: pl.DataFrame | Floats, reading: Reading) -> pl.DataFrame | Floats:
    """For another library: the same table, with the rules applied to its numeric columns."""
    matrix = as_matrix(markers, reading)
    values = matrix.numbers(reading)
    if not isinstance(markers, pl.DataFrame):
        return values
    return markers.with_columns(
        pl.Series(name, values[:, j]) for j, name in enumerate(markers.columns) if j not in matrix.levels
    )


def parse_numbers(text: pl.Series, reading: Reading) -> Floats:
    """A column of text as numbers, or an error that names the first cell that is not one."""
    return to_matrix(text.to_frame(), reading, {text.name: False}).numbers(reading)[:, 0]


def _is_category(text: pl.Series, reading: Reading) -> bool:
    if text.dtype != pl.String:
        return True
    if date := _text.first_date(text):
        raise TypeError(
            f"column {text.name!r} holds dates, such as {date!r}. Turn it into a number, or leave it out (--exclude on "
            "the command line). If each date is a batch, cast it to pl.Categorical (--categorical)"
        )
    if _text.looks_numeric(text, reading):
        if reading == Reading() and text.null_count() < len(text):
            parse_numbers(text, reading)
            raise TypeError(
                f"column {text.name!r} holds numbers as text. Cast it to pl.Float64, or to pl.Categorical if they "
                "are categories, or leave it out if it is an identifier"
            )
        return False
    if len(text) > 5 and text.n_unique() == len(text):
        raise ValueError(
            f"column {text.name!r} has different text in every row, so it is an identifier and not a marker. "
            "Leave it out (--id on the command line)"
        )
    return True


def select(table: Table, is_categorical: Mapping[str, bool], names: Sequence[str] | None) -> Matrix:
    """The columns that a model reads. An array's columns are called `names`, or x0, x1, …"""
    wanted = list(is_categorical)
    if has_names(table):
        frame = to_frame(table, wanted)
        return to_matrix(frame, None, is_categorical) if wanted else Matrix(np.empty((frame.height, 0)), [])
    whole = Matrix(to_cells(table), None if names is None else list(names))
    return Matrix(_storage.columns_at(whole.values, whole.positions(wanted)), wanted)
