"""Tables that do not have a row for each sample: markers in rows, and a row for each sample and assay."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sparsemark._feedback._notices import notify
from sparsemark._inputs._frames import require_cells, require_columns
from sparsemark._types import Flags
from sparsemark.files.grid import Grid
from sparsemark.files.header import loose, respelt
from sparsemark.files.sheet import Sheet, tidy
from sparsemark.files.spelling import NUMBER, WORD

#: A numeric column whose name has only these words describes the markers, and is no sample.
_ANNOTATION_WORDS = frozenset(
    {
        *("chr", "chrom", "chromosome", "start", "end", "stop", "pos", "position", "strand"),
        *("length", "width", "effective", "entrez", "entrezid", "gene", "geneid", "transcript", "probe", "id"),
        *("name", "symbol", "description", "title", "gc", "content", "logfc"),
        *("m", "z", "mz", "mass", "rt", "retention", "time"),
    }
)


def with_samples_in_rows(grid: Grid, identifier: str, excluded: Collection[str]) -> tuple[Grid, pl.Series]:
    """The transpose of a grid whose first column names the markers, and the samples' names."""
    [markers] = grid.text([0])
    if markers.has_nulls():
        first = markers.is_null().arg_true()[0] + 1
        notify(f"{markers.null_count()} markers have no name, and were left out (first in row {first})")
        grid, markers = grid.keep_rows(markers.is_not_null().to_numpy()), markers.drop_nulls()
    is_annotation = _annotations(grid)
    is_excluded = np.array([name in excluded for name in grid.names])
    if unasked := np.array(grid.names)[1:][(is_annotation & ~is_excluded)[1:]].tolist():
        notify(f"these columns describe the markers, and were left out: {', '.join(map(repr, unasked))}")
    samples = grid.keep_columns(~(is_annotation | is_excluded))
    if not samples.names:
        raise ValueError("no column holds a sample's numbers. If the rows are samples, leave out markers_in_rows")
    return samples.transposed(markers.to_list()), pl.Series(identifier, samples.names)


def _annotations(grid: Grid) -> Flags:
    """The columns at either end that have no numbers, or the name of an annotation."""
    is_text = grid.flags & (NUMBER | WORD) == WORD
    is_named = [set(re.split(r"\W+", loose(name))) <= _ANNOTATION_WORDS and len(name) > 1 for name in grid.names]
    is_annotation = is_text | is_named
    is_annotation[0] = True
    return np.asarray(np.logical_and.accumulate(is_annotation) | np.logical_and.accumulate(is_annotation[::-1])[::-1])


def remarks_on(samples: Grid, wanted: Sequence[str]) -> Sheet | None:
    """The wanted columns that comments above the header supply, as GEO's characteristics do."""
    remarks, absent = samples.sheet.remarks, [name for name in wanted if name not in samples.names]
    names = dict(zip(respelt(list(remarks), absent), remarks.values(), strict=True))
    cells = {name: pl.Series(names[name], dtype=pl.String).gather(samples.rows) for name in absent if name in names}
    return (
        Sheet.of_frame(list(cells), pl.DataFrame(list(cells.values()), schema=_numbered(len(cells))), None)
        if cells
        else None
    )


def _numbered(count: int) -> list[str]:
    return [str(at) for at in range(count)]


def widened(grid: Grid, long: Sequence[str], ids: Sequence[str], carried: Sequence[str], duplicates: str) -> Sheet:
    """A row for each sample, with its `ids`, the `carried` columns, and a column for each assay.

    An assay that a sample has twice gets two columns of one name, unless `duplicates` is `"error"`.
    """
    own = [*ids, *carried]
    require_columns([*own, *long], grid.names)
    places = [grid.names.index(name) for name in (*own, *long)]
    *texts, values = grid.text(places)
    labels, assay_parts = texts[: len(own)], texts[len(own) :]
    for name, cells in zip([*ids, *long[:-1]], [*labels[: len(ids)], *assay_parts], strict=True):
        if cells.has_nulls():
            raise ValueError(f"column {name!r} is empty in row {cells.is_null().arg_true()[0] + 1}. Fill it in")
    assays = pl.select(pl.concat_str(assay_parts, separator="_")).to_series()
    keys = pl.DataFrame(labels[: len(ids)], schema=_numbered(len(ids))).to_struct("sample")
    rows = pl.DataFrame({"sample": keys, "assay": assays}).with_row_index()
    rows = rows.with_columns(repeat=pl.int_range(pl.len()).over("sample", "assay"))
    if duplicates == "error":
        for at, _, assay, _ in rows.filter(pl.col("repeat") > 0).head(1).iter_rows():
            raise ValueError(
                f"the sample {labels[0][at]!r} has the assay {assay!r} again in row {at + 1}. If a sample is named by "
                "more columns, such as a visit, add them to id; if an assay is, such as a panel, add them to long. "
                "Otherwise give duplicates='mean' (--duplicates)"
            )
    firsts = rows.select(sample=pl.first("index").over("sample"), assay=pl.first("index").over("assay", "repeat"))
    sample_rows, samples = np.unique(firsts["sample"], return_inverse=True)
    assay_rows, columns = np.unique(firsts["assay"], return_inverse=True)
    require_cells(len(sample_rows), len(assay_rows))
    # Each cell of the new sheet is a position among all of the old cells, or the null after them.
    positions = np.full((len(sample_rows), len(own) + len(assay_rows)), (len(own) + 1) * grid.height)
    positions[samples, len(own) + columns] = len(own) * grid.height + np.arange(grid.height)
    for at, (name, cells) in enumerate(zip(own, labels, strict=True)):
        positions[:, at] = at * grid.height + sample_rows
        lowered = cells.str.to_lowercase()
        if len(other := lowered.ne_missing(lowered.gather(firsts["sample"])).arg_true()):
            raise ValueError(
                f"the sample {labels[0][other[0]]!r} has another {name!r} in row {other[0] + 1} than in its first. "
                "Correct it, or add that column to id"
            )
    cells = pl.concat([*labels, values, pl.Series([None], dtype=pl.String)], rechunk=True)
    typed = grid.sheet.typed
    if typed is not None:
        typed = np.append(typed[grid.rows][:, grid.columns[[*places[: len(own)], places[-1]]]].T.ravel(), np.nan)[
            positions
        ]

    def text(part: slice) -> pl.Series:
        return tidy(cells.gather(positions[part].ravel()))

    names = [*own, *assays.gather(assay_rows)]
    return replace(grid.sheet, names=names, height=len(sample_rows), rows=text, typed=typed)
