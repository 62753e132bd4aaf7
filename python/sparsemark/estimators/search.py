"""What cross-validation found, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from sparsemark._types import Floats


class Curve(NamedTuple):
    """One measure at every cell. `by_fold` has each fold's value, cell after cell."""

    measure: str
    is_gain: bool
    on_training_rows: bool
    mean: Floats
    error: Floats
    by_fold: Floats

    @property
    def name(self) -> str:
        return f"train_{self.measure}" if self.on_training_rows else self.measure

    @property
    def merit(self) -> Floats:
        """The mean, signed so that more is better."""
        return np.nan_to_num(self.mean if self.is_gain else -self.mean, nan=-np.inf)


@dataclass(frozen=True)
class Search:
    """The settings that were tried, as cells, and how each did. The first curve chose."""

    cells: dict[str, Floats]
    curves: list[Curve]
    chosen: int
    predictions: Floats

    @property
    def is_by_size(self) -> bool:
        """Whether the cells are the sizes of the subset search."""
        return "max_markers" in self.cells

    def renamed(self, old: str, new: str) -> Self:
        """With one measure under another name."""
        curves = [curve._replace(measure=new) if curve.measure == old else curve for curve in self.curves]
        return replace(self, curves=curves)

    def _settings(self) -> pl.DataFrame:
        always = "max_markers", "lam", "tau", "n_markers"
        varied = {name: values for name, values in self.cells.items() if name in always or len(np.unique(values)) > 1}
        return pl.DataFrame(varied, nan_to_null=True).with_columns(pl.col("^(n|max)_markers$").cast(pl.Int64))

    def table(self) -> pl.DataFrame:
        columns: dict[str, Floats] = {}
        for curve in self.curves:
            columns |= {curve.name: curve.mean, f"{curve.name}_se": curve.error}
        table = self._settings().hstack(pl.DataFrame(columns, nan_to_null=True))
        table = table.with_columns(chosen=pl.int_range(pl.len()) == self.chosen)
        return table if self.curves else table.clear()

    def by_fold(self) -> pl.DataFrame:
        settings = self._settings().drop("n_markers")
        folds = len(self.curves[0].by_fold) // settings.height if self.curves else 0
        cells, fold = np.indices((settings.height, folds)).reshape(2, -1)
        columns = {"fold": fold} | {curve.name: curve.by_fold for curve in self.curves}
        return settings[cells].hstack(pl.DataFrame(columns, nan_to_null=True))

    def best(self) -> pl.DataFrame:
        curves = [curve for curve in self.curves if not curve.on_training_rows and np.isfinite(curve.merit).any()]
        cells = [int(curve.merit.argmax()) for curve in curves]
        found = [(curve.measure, curve.mean[at], curve.error[at]) for curve, at in zip(curves, cells, strict=True)]
        schema = {"measure": pl.String, "estimate": pl.Float64, "se": pl.Float64}
        return pl.DataFrame(found, schema=schema, orient="row").fill_nan(None).hstack(self._settings()[cells])

    @classmethod
    def joined(cls, searches: Sequence[Self], name: str, values: Sequence[float], best: int) -> Self:
        """Searches that were each made at one value of a further setting, with the choice of the `best`."""
        sizes = [len(search.cells["lam"]) for search in searches]
        cells = {key: np.concatenate([search.cells[key] for search in searches]) for key in searches[0].cells}
        curves = [
            Curve(*alike[0][:3], *map(np.concatenate, zip(*(curve[3:] for curve in alike), strict=True)))
            for alike in zip(*(search.curves for search in searches), strict=True)
        ]
        predictions = np.concatenate([search.predictions for search in searches])
        return cls(
            {name: np.repeat(values, sizes)} | cells, curves, sum(sizes[:best]) + searches[best].chosen, predictions
        )
