"""One function for every kind of input file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import polars as pl
import polars.selectors as cs

from sparsemark._frames import require_cells, require_columns
from sparsemark._notices import notify
from sparsemark._reading import Reading
from sparsemark._settings import pick
from sparsemark.files import sources, values
from sparsemark.files.grid import Grid, respelt, unnamed

Names = str | Sequence[str] | None

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@dataclass(frozen=True)
class _Request:
    #: The columns that must be there. They also show which row is the header.
    wanted: list[str]
    only_wanted: bool
    text: list[str]
    excluded: list[str]
    encoding: str
    separator: str | None
    decimal: str | None
    sheet: str | None
    reading: Reading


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
    outcome_file: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    missing_values: str | float | Sequence[str | float] | None = None,
) -> pl.DataFrame:
    """Reads a CSV, TSV, Parquet or Excel file, or says what in it is ambiguous. See `docs/files.md`.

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
    outcome_file
        A second file, matched by the first `id`. It supplies the named columns that `path` lacks, and no others.
    encoding, separator, decimal, sheet
        The text's encoding; and the separator, decimal mark and sheet, where the file does not show them.
    """
    pick("decimal", decimal, dict.fromkeys([None, ".", ","]))
    outcomes, ids, categories = _listed(outcome), _listed(id), _listed(categorical)
    wanted = list(dict.fromkeys(outcomes + _listed(columns) + ids + categories + _listed(include)))
    request = _Request(
        wanted,
        columns is not None,
        ids + categories,
        _listed(exclude),
        encoding,
        separator,
        decimal,
        sheet,
        Reading.of(missing_values=missing_values),
    )
    identifier = (ids or ["sample"])[0] if markers_in_rows else None
    if outcome_file is None:
        table = _read(Path(path), request, identifier, wanted)
    elif ids:
        table = _joined(_read(Path(path), request, identifier, ids[:1]), Path(outcome_file), request, ids[0])
    else:
        raise ValueError("name the identifier that the two files share with id=… (--id on the command line)")
    labels = [values.without_missing_words(table[name]).cast(pl.Categorical) for name in categories]
    labels += [values.tidy_outcome(name, unnamed(table[name])).alias(name) for name in outcomes]
    for column in labels:
        table.replace_column(table.get_column_index(column.name), column)
    return table


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before an error in reading it."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot read {str(path)!r}: {error.strerror or error}") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path.name}: the file cannot be read ({str(error).splitlines()[0]})") from None


def scan(path: Path, wanted: Sequence[str]) -> pl.LazyFrame:
    """A Parquet file, with its columns spelt as wanted."""
    path.open("rb").close()
    lazy = pl.scan_parquet(path.absolute(), glob=False)
    names = lazy.collect_schema().names()
    return lazy.rename({old: new for old, new in zip(names, respelt(names, wanted), strict=True) if old != new})


def _chosen(names: list[str], request: _Request, required: list[str]) -> list[bool]:
    require_columns(required + request.excluded, names)
    wanted, excluded = set(request.wanted), set(request.excluded)
    return [name in wanted or not (request.only_wanted or name in excluded) for name in names]


def _read(path: Path, request: _Request, identifier: str | None, required: list[str]) -> pl.DataFrame:
    with naming(path):
        if is_parquet(path) and identifier is None:
            return _read_parquet(path, request, required)
        grid = _grid(path, request, [] if identifier else request.wanted)
        if not grid.height:
            raise ValueError("the file has column names but no rows. Export it again")
        grid = grid.without_blank_columns(has_row_names=identifier is not None)
        grid.require_no_totals()
        grid = grid.transposed(identifier) if identifier else grid
        grid.names = respelt(grid.names, request.wanted + request.excluded)
        grid = grid.keep(_chosen(grid.names, request, required))
        grid.require_distinct_names()
        codes = (
            [cell for cell in grid.cells.unique().drop_nulls() if request.reading.means_missing(cell)]
            if request.reading != Reading()
            else []
        )
        grid.cells = grid.cells.replace(codes, None) if codes else grid.cells
        return values.typed(grid, {*request.text, identifier or ""}, request.decimal)


def _grid(path: Path, request: _Request, wanted: list[str]) -> Grid:
    if is_parquet(path):
        table = _read_parquet(path, replace(request, only_wanted=False, text=[], excluded=[]), [])
        return Grid.of(table.columns, pl.concat(table.cast(pl.String).get_columns()))
    if path.suffix.lower() in _WORKBOOKS:
        return sources.workbook(path, wanted, request.sheet)
    return sources.delimited(path, wanted, request.encoding, request.separator)


def _read_parquet(path: Path, request: _Request, required: list[str]) -> pl.DataFrame:
    lazy = scan(path, request.wanted + request.excluded)
    names = lazy.collect_schema().names()
    kept = [name for name, is_kept in zip(names, _chosen(names, request, required), strict=True) if is_kept]
    require_cells(lazy.select(pl.len()).collect().item(), len(kept))
    table = (lazy if len(kept) == len(names) else lazy.select(cs.by_name(kept))).collect()
    return table.with_columns(table[name].cast(pl.String) for name in set(request.text) if name in table)


def _joined(table: pl.DataFrame, path: Path, request: _Request, key: str) -> pl.DataFrame:
    wanted = [key, *(name for name in request.wanted if name not in table)]
    second = _read(path, replace(request, wanted=wanted, only_wanted=True, excluded=[], sheet=None), None, wanted)
    for keys, source in ((unnamed(table[key]), "the table of markers"), (unnamed(second[key]), path.name)):
        if len(rows := (keys.is_duplicated() | keys.is_null()).arg_true()):
            raise ValueError(
                f"{source} has a repeated or missing {key!r} ({keys[rows[0]]!r} in row {rows[0] + 1}). "
                "Give each sample its own"
            )
    places = {sample: at for at, sample in enumerate(second[key])}
    if absent := [sample for sample in table[key] if sample not in places]:
        raise ValueError(
            f"{path.name} lacks {len(absent)} of the {table.height} samples, such as {absent[0]!r}. "
            f"Add them to its column {key!r}, or remove them from the table of markers"
        )
    if second.height > table.height:
        notify(f"{second.height - table.height} rows of {path.name} have no markers and were left out")
    return table.hstack(second[[places[sample] for sample in table[key]]][wanted[1:]].get_columns())
