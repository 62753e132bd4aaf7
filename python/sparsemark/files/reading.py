"""One function for every kind of input file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from sparsemark._bridge._settings import pick
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames
from sparsemark._inputs._frames import require_cells, require_columns
from sparsemark._inputs._reading import Reading, denies_codes
from sparsemark.files import delimited, layouts, rows, values, workbook
from sparsemark.files.formats import is_parquet, is_workbook, naming, scan
from sparsemark.files.grid import Grid
from sparsemark.files.header import numbered, respelt
from sparsemark.files.marks import Marks
from sparsemark.files.sheet import Sheet
from sparsemark.files.values import Roles

Names = str | Sequence[str] | None


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@dataclass(frozen=True)
class _Request:
    #: The columns that the user named. They also show which row is the header.
    wanted: list[str]
    #: Those of them that must be in this file.
    required: list[str]
    only_wanted: bool
    excluded: list[str]
    ids: list[str]
    roles: Roles
    markers_in_rows: bool
    long: list[str]
    duplicates: str
    reading: Reading
    may_have_codes: bool
    encoding: str
    separator: str | None
    decimal: str | None
    sheet: str | None

    def chooses(self, names: list[str]) -> list[bool]:
        wanted, excluded = set(self.wanted), set(self.excluded)
        return [name in wanted or not (self.only_wanted or name in excluded) for name in names]

    @property
    def missing_words(self) -> list[str]:
        return [word.lower() for word in self.reading.missing_words]


def read_table(
    path: str | PathLike[str],
    *,
    outcome: Names = None,
    id: Names = None,
    categorical: Names = None,
    include: Names = None,
    exclude: Names = None,
    columns: Names = None,
    markers_in_rows: bool = False,
    long: Sequence[str] | None = None,
    duplicates: str = "error",
    outcome_file: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    missing_values: str | float | Sequence[str | float] | None = None,
) -> pl.DataFrame:
    """Reads text, gzip, Parquet or a workbook, or says what in it is ambiguous. See `docs/files.md`.

    Parameters
    ----------
    outcome
        The outcome's column or columns. The header is the first row that holds a named column.
    id, categorical
        Columns to keep as text, leading zeros and all; and columns of categories, even if they look like numbers.
    include, exclude, columns
        Further columns that must be there; columns to leave out; or the only ones to read, besides those named.
    markers_in_rows
        The first column names the markers, and the header the samples, which become the first `id` or `"sample"`.
    long
        In a long table: the columns that name the assay, and last that of values. `id` names the sample.
    duplicates
        For a marker that is there twice: `"error"`, their `"mean"`, or `"separate"` columns called `A`, `A.1`, …
    missing_values
        Further words and numbers that mean missing. `[]` says that a number such as −999 is no code.
    outcome_file
        A second file, matched by the first `id`. It supplies the named columns that `path` lacks, and no others.
    encoding, separator, decimal, sheet
        The text's encoding; and the separator, decimal mark and sheet, where the file does not show them.
    """
    pick("decimal", decimal, dict.fromkeys([None, ".", ","]))
    pick("duplicates", duplicates, dict.fromkeys(["error", "mean", "separate"]))
    outcomes, ids, categories = _listed(outcome), _listed(id), _listed(categorical)
    if long is not None and (markers_in_rows or not ids or len(_listed(long)) < 2):
        raise ValueError(
            "long takes the columns of assay names and of values, such as ('Assay', 'NPX'), with the sample's column "
            "as id (--long Assay,NPX --id SampleID), and without markers_in_rows"
        )
    if long is not None and duplicates == "separate":
        raise ValueError(
            "the order of a long table's rows does not say which repeat is which. Add the column that does to long, "
            "as in ('Assay', 'Panel', 'NPX'), or give duplicates='mean'"
        )
    if outcome_file is not None and not ids:
        raise ValueError("name the identifier that the two files share with id=… (--id on the command line)")
    wanted = list(dict.fromkeys(outcomes + _listed(columns) + ids + categories + _listed(include)))
    request = _Request(
        wanted=wanted,
        required=wanted if outcome_file is None else ids[:1],
        only_wanted=columns is not None,
        excluded=_listed(exclude),
        ids=ids,
        roles=Roles(set(ids), set(categories), set(outcomes)),
        markers_in_rows=markers_in_rows,
        long=_listed(long),
        duplicates=duplicates,
        reading=Reading.of(missing_values=missing_values),
        may_have_codes=not denies_codes(missing_values),
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        sheet=sheet,
    )
    table = _read(Path(path), request)
    if outcome_file is not None:
        table = _joined(table, Path(outcome_file), request)
    for name in outcomes:
        table.replace_column(table.get_column_index(name), values.tidy_outcome(name, table[name]).alias(name))
    if missing_values is None:
        with naming(Path(path)):
            _frames.refuse_codes(table)
    return table


def _read(path: Path, request: _Request) -> pl.DataFrame:
    with naming(path):
        if is_parquet(path) and not (request.markers_in_rows or request.long):
            return _read_parquet(path, request)
        sheet = _sheet(path, request)
        grid = Grid.of(sheet, request.missing_words, will_transpose=request.markers_in_rows)
        is_identified = request.ids or request.roles.outcomes or request.markers_in_rows
        grid = rows.without_blank_rows(grid, go_by_position=not is_identified)
        if not grid.height:
            raise ValueError("the file has column names but no rows. Export it again")
        marks = Marks.of(grid, request.decimal)
        rows.require_no_totals(grid)
        named = request.excluded if request.markers_in_rows else request.wanted + request.excluded + request.long
        grid = replace(grid, names=respelt(grid.names, named))
        if not request.markers_in_rows and any(
            name in sheet.remarks for name in request.required if name not in grid.names
        ):
            raise ValueError(
                "its comments describe its columns, which are samples. Give markers_in_rows (--markers-in-rows)"
            )
        if request.markers_in_rows:
            columns = _from_markers_in_rows(rows.without_unnamed_columns(grid, "marker"), marks, request)
        else:
            grid = rows.without_unnamed_columns(
                grid, next((name for name in request.ids if name not in grid.names), None)
            )
            columns = _from_long(grid, marks, request) if request.long else _chosen(grid, marks, request)
        require_columns(request.required, [column.name for column in columns])
        return pl.DataFrame(columns)


def _sheet(path: Path, request: _Request) -> Sheet:
    wanted = [] if request.markers_in_rows else request.long or request.wanted
    if is_workbook(path):
        return workbook.read(path, wanted, request.sheet)
    if not is_parquet(path):
        return delimited.read(path, wanted, request.encoding, request.separator)
    table = _collected(scan(path, []))
    numbers = [
        column.cast(pl.Float64) if column.dtype.is_numeric() else np.full(len(column), np.nan) for column in table
    ]
    return Sheet.of_frame(table.columns, table, np.column_stack(numbers))


def _chosen(grid: Grid, marks: Marks, request: _Request, *, also_known: Sequence[str] = ()) -> list[pl.Series]:
    """The columns that are asked for. `also_known` are names that a layout has already dealt with."""
    grid = replace(grid, names=respelt(grid.names, request.wanted + request.excluded))
    if request.duplicates == "separate":
        grid = replace(grid, names=numbered(grid.names))
    require_columns(request.required + request.excluded, [*grid.names, *also_known])
    grid = grid.keep_columns(request.chooses(grid.names))
    counts = Counter(grid.names)
    for name, count in counts.most_common(1):
        if count > 1 and request.duplicates == "error":
            raise ValueError(
                f"{count} {'rows' if grid.is_transposed else 'columns'} are called {name!r}. Remove all but one, or "
                "give duplicates='mean' or duplicates='separate' (--duplicates)"
            )
    columns = values.typed(grid, marks, request.roles, request.reading)
    if request.may_have_codes and len(counts) < len(columns):
        # A mean would hide a code.
        for column in (column for column in columns if counts[column.name] > 1):
            _frames.refuse_codes(column.to_frame())
    return values.averaged(columns)


def _from_markers_in_rows(grid: Grid, marks: Marks, request: _Request) -> list[pl.Series]:
    identifier = (request.ids or ["sample"])[0]
    samples, names = layouts.with_samples_in_rows(grid, identifier, set(request.excluded))
    columns = [names]
    if remarks := layouts.remarks_on(samples, [name for name in request.required if name != identifier]):
        columns += values.typed(Grid.of(remarks, request.missing_words), marks, request.roles, request.reading)
    known = [*(column.name for column in columns), *(name for name in grid.names if name in request.excluded)]
    return columns + _chosen(samples, marks, request, also_known=known)


def _from_long(grid: Grid, marks: Marks, request: _Request) -> list[pl.Series]:
    carried = [name for name in request.wanted if name in grid.names and name not in request.ids + request.long]
    sheet = layouts.widened(grid, request.long, request.ids, carried, request.duplicates)
    known = [name for name in grid.names if name in request.excluded]
    return _chosen(Grid.of(sheet, request.missing_words), marks, request, also_known=known)


def _collected(lazy: pl.LazyFrame) -> pl.DataFrame:
    require_cells(lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
    return lazy.collect()


def _read_parquet(path: Path, request: _Request) -> pl.DataFrame:
    """Its columns keep their types, unless the user gave them a role."""
    lazy, roles, reading = scan(path, request.wanted + request.excluded), request.roles, request.reading
    names = lazy.collect_schema().names()
    require_columns(request.required + request.excluded, names)
    kept = [name for name, is_kept in zip(names, request.chooses(names), strict=True) if is_kept]
    table = _collected(lazy if len(kept) == len(names) else lazy.select(cs.by_name(kept)))
    for at, (name, dtype) in enumerate(zip(kept, table.dtypes, strict=True)):
        if name in roles.ids:
            column = table.to_series(at).cast(pl.String)
        elif name in roles.categories and dtype != pl.Enum:
            column = values.categories(name, table.to_series(at).cast(pl.String), reading)
        elif dtype == pl.String:
            column = values.without_declared(table.to_series(at), reading)
        elif dtype.is_numeric() and reading.missing_numbers:
            numbers = table.to_series(at).cast(pl.Float64).to_numpy()
            column = pl.Series(
                values.without_codes(numbers, reading, is_outcome=name in roles.outcomes), nan_to_null=True
            )
        else:
            continue
        table.replace_column(at, column.alias(name))
    return table


def _joined(table: pl.DataFrame, path: Path, request: _Request) -> pl.DataFrame:
    key = request.ids[0]
    wanted = [key, *(name for name in request.wanted if name not in table)]
    plain = replace(request, excluded=[], markers_in_rows=False, long=[], separator=None, sheet=None)
    second = _read(path, replace(plain, wanted=wanted, required=wanted, only_wanted=True))
    keys = second[key].alias("")
    if len(repeated := (keys.is_duplicated() | keys.is_null()).arg_true()):
        raise ValueError(
            f"{path.name} has a repeated or missing {key!r} ({keys[repeated[0]]!r} in row {repeated[0] + 1}). "
            "Give each sample its own"
        )
    samples = table[key].alias("")
    if len(repeated := (samples.is_null() | (samples.is_duplicated() & request.markers_in_rows)).arg_true()):
        raise ValueError(
            f"the table of markers has a repeated or missing {key!r} ({samples[repeated[0]]!r} in row "
            f"{repeated[0] + 1}). Give each sample its own"
        )
    places = {sample: at for at, sample in enumerate(keys)}
    if absent := [sample for sample in samples if sample not in places]:
        remedy = "name them in exclude" if request.markers_in_rows else "remove them from the table of markers"
        raise ValueError(
            f"{path.name} lacks {len(absent)} of the {table.height} samples, such as {absent[0]!r}. "
            f"Add them to its column {key!r}, or {remedy}"
        )
    if unused := second.height - samples.n_unique():
        notify(f"{unused} rows of {path.name} have no markers and were left out")
    return table.hstack(second[[places[sample] for sample in samples]].drop(cs.by_name(key)).get_columns())
