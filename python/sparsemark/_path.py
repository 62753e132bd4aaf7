"""A path of fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, softmax

from sparsemark import _frames
from sparsemark._model import Model
from sparsemark._settings import pick
from sparsemark._steps import Steps, Terms
from sparsemark._types import Floats, Table


@dataclass(repr=False)
class Path:
    """The fits at each λ, from the sparsest, in the data's own units.

    For two classes, coefficients point to the `positive` label.
    """

    _steps: Steps
    _terms: Terms
    _model: Model
    #: What each linear predictor is called, if there are several.
    _outputs: Sequence[str]
    #: The model at each λ, for a method that is not linear in its columns.
    _models: Sequence[Model] = ()
    _offsets: Sequence[str] = ()
    _fills: Floats | None = None

    @property
    def lams(self) -> Floats:
        """The values of λ, falling."""
        return self._steps.lams

    @property
    def coefs(self) -> Floats:
        """The coefficients by λ and term, and then by linear predictor if there are several."""
        return self._squeeze(self._steps.dense(len(self._terms)))

    @property
    def intercepts(self) -> Floats:
        """The intercepts by λ, and then by linear predictor if there are several."""
        return self._squeeze(self._steps.intercepts)

    @property
    def terms(self) -> list[str]:
        """The name of each term of `coefs`."""
        return self._terms.labels(np.arange(len(self._terms))).to_list()

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each λ: its number of markers, its objective, and how the solver ended."""
        steps = self._steps
        columns: dict[str, Any] = {"lam": steps.lams, "n_markers": steps.distinct(self._terms.columns[steps.terms])}
        if not np.isnan(steps.explained).all():
            columns["deviance_explained"] = steps.explained
        return pl.DataFrame(columns | steps.evidence())

    @property
    def coefficients(self) -> pl.DataFrame:
        """A row for each coefficient that is not zero, at each λ."""
        lams = pl.Series("lam", self.lams[self._steps.owners()])
        return coefficient_table(self._steps, self._terms, self._outputs).insert_column(0, lams)

    def predict(self, X: Table, lam: float | None = None, *, kind: str = "link") -> NDArray[Any]:
        """Predictions by row and λ, and then by linear predictor if there are several.

        `kind` is `"link"`, `"probability"` (or `"mean"`) or `"class"`. With `lam` the λ axis is dropped,
        and between two values of the grid the fits are interpolated linearly.
        """
        output = self._model._content["output"]
        link, cutoffs = self._link(X), self._steps.cutoffs
        if lam is not None:
            if not self.lams[-1] * (1 - 1e-9) <= lam:
                raise ValueError(f"lam={lam!r} is below the path, which ends at {self.lams[-1]:.6g}. Fit at that lam")
            place = float(np.interp(-lam, -self.lams, np.arange(len(self.lams))))
            at, share = int(place), place % 1
            link, cutoffs = (
                v[..., at, :] * (1 - share) + share * v[..., at + 1, :] if share else v[..., at, :]
                for v in (link, cutoffs[:, None])
            )
            cutoffs = cutoffs[0]
        wanted = pick("kind", kind, {"link": "link", "probability": "mean", "mean": "mean", "class": "class"})
        if wanted == "link":
            return self._squeeze(link)
        if wanted == "mean" and output.get("log_odds", True):
            inverse = {"binary": expit, "classes": lambda eta: softmax(eta, axis=-1)}
            return self._squeeze(inverse.get(output["kind"], np.exp if output.get("log", True) else np.asarray)(link))
        if wanted == "class" and output["kind"] == "classes":
            return np.array(output["labels"])[link.argmax(axis=-1)]
        if wanted == "class" and not np.isnan(cutoffs).any():
            return np.array(output["labels"])[(link[..., 0] >= cutoffs).astype(int)]
        raise ValueError(f"this path gives no {kind}. For a Youden cut-off at every lam, use the estimator's path()")

    def _link(self, X: Table) -> Floats:
        if self._models:
            scores = [model._predict(model._read(X, self._terms.names)).scores for model in self._models]
            link = np.array(scores).transpose(2, 0, 1)
        else:
            link = self._linear(X)
        if np.isnan(link).any():
            raise ValueError(f"row {np.isnan(link).any(axis=(1, 2)).argmax() + 1} lacks a marker of the path. Drop it")
        return link

    def _linear(self, X: Table) -> Floats:
        terms, used = self._terms, np.unique(self._steps.terms).tolist()
        kinds = {terms.column(t): terms.level(t) is not None for t in used} | dict.fromkeys(self._offsets, False)
        matrix = _frames.select(X, kinds, self._model.below_limit, terms.names)
        places, columns = {name: j for j, name in enumerate(kinds)}, np.empty((len(matrix.values), len(used)))
        for at, term in enumerate(used):
            j, level = places[terms.column(term)], terms.level(term)
            columns[:, at] = values = matrix.values[:, j]
            if level is not None:
                if unseen := set(matrix.levels[j]) - set(terms.levels[int(terms.columns[term])]):
                    raise ValueError(
                        f"column {terms.column(term)!r} has the level {min(unseen)!r}, which the fit has not seen"
                    )
                columns[:, at] = np.where(np.isnan(values), np.nan, values == [*matrix.levels[j], level].index(level))
            elif self._fills is not None:
                columns[np.isnan(values), at] = self._fills[terms.columns[term]]
        link: Floats = (
            np.tensordot(columns, self._steps.dense(len(terms))[:, used], axes=(1, 1)) + self._steps.intercepts
        )
        return link + matrix.values[:, None, len(kinds) - len(self._offsets) :] if self._offsets else link

    @staticmethod
    def _squeeze(values: Floats) -> Floats:
        return values[..., 0] if values.shape[-1] == 1 else values

    def __repr__(self) -> str:
        return f"Path of {len(self.lams)} fits\n{self.summary}"


def coefficient_table(steps: Steps, terms: Terms, outputs: Sequence[str]) -> pl.DataFrame:
    columns: dict[str, Any] = {"term": terms.labels(steps.terms)}
    if len(outputs) > 1:
        columns["output"] = pl.Series(outputs).gather(steps.outputs)
    return pl.DataFrame(columns | {"coefficient": steps.values, "standardised": steps.standardised})
