"""A path of fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, softmax

from sparsemark import _frames
from sparsemark._model import Model
from sparsemark._settings import pick
from sparsemark._steps import Steps, Terms
from sparsemark._types import Codes, Floats, Table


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
    _offsets: Sequence[str]
    #: What stands for a missing value in each column, if the fit imputed.
    _fills: Floats | None
    #: What the columns of an array are called.
    _names: Sequence[str] | None
    #: A method that is not linear in its columns predicts from the model at each λ.
    _is_linear: bool = True
    _models: Sequence[Model] = ()
    #: Further columns of the summary.
    _extras: Mapping[str, Any] = field(default_factory=dict)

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
        return pl.DataFrame(columns | dict(self._extras) | steps.evidence())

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
            if (np.diff(self.lams) >= 0).any():
                raise ValueError("these fits are listed by panel size and not by lam. Leave lam out, and take a column")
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
            return np.asarray(np.take(output["labels"], link.argmax(axis=-1)))
        if wanted == "class" and not np.isnan(cutoffs).any():
            return np.asarray(np.take(output["labels"], (link[..., 0] >= cutoffs).astype(int)))
        raise ValueError(f"this path gives no {kind}. For a Youden cut-off at every lam, use the estimator's path()")

    def _link(self, X: Table) -> Floats:
        if self._models:
            scores = [model._predict(model._read(X, self._names)).scores for model in self._models]
            link = np.array(scores).transpose(2, 0, 1)
        elif self._is_linear:
            link = self._linear(X)
        else:
            raise ValueError("this method predicts along a path only from the estimator's path()")
        if np.isnan(link).any():
            raise ValueError(f"row {np.isnan(link).any(axis=(1, 2)).argmax() + 1} lacks a marker of the path. Drop it")
        return link

    def _values(self, X: Table, terms: Codes) -> Floats:
        """These terms on each row, imputed as in the fit."""
        values = self._terms.read(X, terms.tolist(), self._model.below_limit)
        if self._fills is None:
            return values
        return np.where(np.isnan(values), self._fills[self._terms.columns[terms]], values)

    def _linear(self, X: Table) -> Floats:
        used, share = np.unique(self._steps.terms), self._model.below_limit
        link: Floats = np.tensordot(self._values(X, used), self._steps.dense(len(self._terms))[:, used], axes=(1, 1))
        if self._offsets:
            link += _frames.select(X, dict.fromkeys(self._offsets, False), share, self._names).values[:, None]
        return link + self._steps.intercepts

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
