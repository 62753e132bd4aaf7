"""Output that is whole or absent, and that a spreadsheet will not run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

import polars as pl

from sparsemark import _core
from sparsemark._inputs import _text
from sparsemark.files.formats import is_parquet


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuses, before any work is done, an output that has no folder or would replace another file of this run."""
    taken = [path for path in inputs if path is not None]
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"cannot write {str(path)!r}: name a file in a folder that exists")
        for other in taken:
            if path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve():
                raise ValueError(f"writing {str(path)!r} would replace {str(other)!r}. Choose another name")
        taken.append(path)


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete."""
    draft = _core.Draft(path)
    try:
        try:
            with draft.path().open("wb") as stream:
                yield stream
        except OSError as error:
            raise type(error)(f"cannot write {str(path)!r}: {error.strerror or error}") from None
        draft.finish()
    finally:
        draft.discard()


def _inert(text: pl.Expr) -> pl.Expr:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe. A number or a lone sign is none."""
    is_formula = text.str.contains(r"^(\s*[=+\-@]|[\t\r])") & ~text.str.contains(r"^[+-](\d+(\.\d+)?)?$")
    return pl.when(is_formula).then("'" + text).otherwise(text)


def write_csv(table: pl.DataFrame | pl.LazyFrame, stream: IO[bytes], separator: str = ",") -> None:
    schema = table.collect_schema()
    headers = pl.select(_inert(pl.lit(pl.Series(schema.names())))).to_series()
    columns = [
        _inert(_text.column(name).cast(pl.String))
        if dtype in (pl.String, pl.Categorical, pl.Enum)
        else _text.column(name)
        for name, dtype in schema.items()
    ]
    table.lazy().select(map(pl.Expr.alias, columns, headers)).sink_csv(stream, separator=separator)


def write_table(table: pl.DataFrame | pl.LazyFrame, path: str | PathLike[str]) -> None:
    """Writes Parquet, TSV or CSV, by the file's extension. A lazy table is streamed."""
    suffix = Path(path).suffix.lower()
    if suffix.startswith((".xls", ".ods")):
        raise ValueError(f"cannot write the workbook {str(path)!r}. Name a .csv, .tsv or .parquet file")
    with replacing(path) as stream:
        if is_parquet(Path(path)):
            table.lazy().sink_parquet(stream)
        else:
            write_csv(table, stream, "\t" if suffix == ".tsv" else ",")
