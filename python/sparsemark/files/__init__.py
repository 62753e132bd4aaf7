"""Tables as people save them. See `docs/files.md`."""

from sparsemark.files.reading import read_table
from sparsemark.files.writing import write_table

__all__ = ["read_table", "write_table"]
