"""The tables of a comparison."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from sparsemark.validation.results import Validation
from sparsemark.validation.tables import ESTIMATES, Printed, aligned, table_of, title, with_limits
from sparsemark.validation.tasks import WEIGHTED


@dataclass(repr=False, eq=False)
class Comparison(Printed):
    """Several methods on the same splits. `comparison[name]` is one method's `Validation`."""

    results: dict[str, Validation]

    def __getitem__(self, method: str) -> Validation:
        return self.results[method]

    def _stacked(self, table: str) -> pl.DataFrame:
        parts: list[pl.DataFrame] = [
            getattr(result, table).select(pl.lit(name).alias("method"), pl.all())
            for name, result in self.results.items()
        ]
        return pl.concat(parts, how="diagonal_relaxed")

    @property
    def summary(self) -> pl.DataFrame:
        """Each `method` and `measure` with its `estimate`, `lower` and `upper`."""
        return self._stacked("summary")

    @property
    def by_subgroup(self) -> pl.DataFrame:
        """Each method's measures within each subgroup."""
        return self._stacked("by_subgroup")

    @property
    def by_repeat(self) -> pl.DataFrame:
        """Each method's measures on each split."""
        return self._stacked("by_repeat")

    @property
    def predictions(self) -> pl.DataFrame:
        """Each method's held-out predictions."""
        return self._stacked("predictions")

    @property
    def selection(self) -> pl.DataFrame:
        """How often each method chose each marker."""
        return self._stacked("selection")

    @property
    def fits(self) -> pl.DataFrame:
        """Each method's `lam`, number of markers and fitting time on each split."""
        return self._stacked("fits")

    @property
    def failures(self) -> pl.DataFrame:
        """Each method's failed splits."""
        return self._stacked("failures")

    @cached_property
    def differences(self) -> pl.DataFrame:
        """`method` less `other`, split by split, with limits and a `p_value` that is not adjusted for their number."""
        names = dict.fromkeys(("method", "other", "measure"), pl.String)
        rows = [
            (name, other, *row)
            for (name, first), (other, second) in combinations(self.results.items(), 2)
            for row in first._less(second).rows()
        ]
        return table_of(rows, names | ESTIMATES | {"p_value": pl.Float64})

    def _overview(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The leading measures as text: by method, and by pair of methods."""
        shared = self.summary.filter(pl.len().over("measure") == len(self.results))
        names = shared["measure"].unique(maintain_order=True).to_list()
        plain = [name for name in names if name not in WEIGHTED]
        leading = [name for name in names if name in (*plain[:4], *WEIGHTED)]
        paired = [name for name in names if name in (*plain[:2], "weighted_youden")]
        methods = {"method": list(self.results)} | {m: with_limits(shared.filter(measure=m)) for m in leading}
        methods["markers"] = [
            f"{np.mean(result.fits['n_markers'].to_numpy()):.1f}" if result._knows_markers else "unknown"
            for result in self.results.values()
        ]
        pairs = {"difference": [f"{name} - {other}" for name, other in combinations(self.results, 2)]}
        return methods, pairs | {m: with_limits(self.differences.filter(measure=m)) for m in paired}

    def __repr__(self) -> str:
        first, (methods, pairs) = next(iter(self.results.values())), self._overview()
        failed = f"\n{self.failures.height} fits failed: see failures" if self.failures.height else ""
        paired = f"\n\n{aligned(pairs)}" if len(self.results) > 1 else ""
        lines = [first._heading(), f"Each is an {title(first.level)}", f"{aligned(methods)}{paired}{failed}"]
        if idle := [name for name, result in self.results.items() if result.beats_chance is False]:
            lines.append(f"No better than chance, as far as these rows can show: {', '.join(idle)}")
        for name, result in self.results.items():
            if result._subgroups and result.by_subgroup.height:
                lines += ["", name, aligned(result._subgroup_columns())]
        return "\n".join(lines)
