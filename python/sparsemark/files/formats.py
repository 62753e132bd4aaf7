"""Which reader a file's name asks for, and what to say when its content is something else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from sparsemark.files.header import respelt

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
#: How other kinds of file start, with what they are and the remedy. This only words an error, and chooses no reader.
_SIGNATURES = {
    b"PAR1": ("a Parquet file", "Rename it to .parquet"),
    b"PK\x03\x04": ("a workbook or a zip archive", "Rename it to .xlsx, or unpack it"),
    b"\xd0\xcf\x11\xe0": ("an old Excel workbook", "Rename it to .xls"),
    b"\x1f\x8b": ("packed by gzip", "Unpack it; or if it holds text, rename it to .csv.gz"),
    b"BZh": ("packed by bzip2", "Unpack it"),
    b"\xfd7zXZ": ("packed by xz", "Unpack it"),
    b"%PDF": ("a PDF document", "Export the table as CSV"),
    b"\x89HDF": ("an HDF5 file", "Export the table as CSV or Parquet"),
    b"ARROW1": ("an Arrow file", "Export the table as Parquet"),
    b"$FL": ("an SPSS file", "Export the table as CSV"),
}
_MARKUP = (b"<!doctype", b"<html", b"<table", b"<?xml")
_HEAD_BYTES = 512


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOKS


def _misnamed(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(_MARKUP):
        return "a web page or XML. Open it in a spreadsheet and save it as CSV, or download the table again"
    is_text = not (is_parquet(path) or is_workbook(path))
    expected = (b"\x1f\x8b",) if is_text else (b"PAR1",) if is_parquet(path) else (b"PK", b"\xd0\xcf")
    if not head or head.startswith(expected):
        return None
    for signature, (kind, remedy) in _SIGNATURES.items():
        if head.startswith(signature):
            return f"{kind}. {remedy}"
    return None if is_text else "text or something else. If it is a table of text, rename it to .csv"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before an error in reading it, and refuses a file that is not what that name says."""
    try:
        # A pipe can be read only once.
        if not path.is_fifo() and (content := _misnamed(path)):
            raise ValueError(f"the file is not what its name says, but {content}")
        yield
    except OSError as error:
        raise type(error)(f"cannot read {str(path)!r}: {error.strerror or error}") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path.name}: the file cannot be read ({str(error).splitlines()[0]})") from None


def scan(path: Path, wanted: Sequence[str]) -> pl.LazyFrame:
    """A Parquet file, with its columns spelt as wanted."""
    lazy = pl.scan_parquet(path.absolute(), glob=False)
    names = lazy.collect_schema().names()
    return lazy.rename({old: new for old, new in zip(names, respelt(names, wanted), strict=True) if old != new})
