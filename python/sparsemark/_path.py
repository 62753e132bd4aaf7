"""A path of fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark import _core
from sparsemark._bridge._settings import pick
from sparsemark._bridge._steps import Steps, Terms
from sparsemark._inputs import _frames
from sparsemark._model import Model, Predictions, wrap
from sparsemark._types import Floats, Table

#: A λ this near, in ratio, to one of the grid is that one.
_SAME_LAM = 1e-9


@dataclass(repr=False)
class Path:
    """The fits at each λ, from the sparsest, in the units of each column's scale.

    For two classes, coefficients point to the `positive` label.
    """

    _steps: Steps
    _terms: Terms
    _blueprint: _core.Blueprint
    #: What each linear predictor is called, if there are several.
    _outputs: Sequence[str]
    #: What the columns of an array are called.
    _names: Sequence[str] | None
    #: The pipeline steps that fed the fit.
    _earlier_steps: Sequence[str] = ()
    #: The model whose score is the column that these fits put a cut-off on, if there is one.
    _classifier: Model | None = None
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
        columns: dict[str, Any] = {"lam": steps.lams, "n_markers": steps.markers}
        if not np.isnan(steps.explained).all():
            columns["deviance_explained"] = steps.explained
        return pl.DataFrame(columns | dict(self._extras) | steps.evidence())

    @property
    def coefficients(self) -> pl.DataFrame:
        """A row for each coefficient that is not zero, at each λ, or after the subset search each `n_markers`."""
        owners = self._steps.owners()
        table = coefficient_table(self._steps, self._terms, self._outputs)
        if self._is_by_size:
            table.insert_column(0, pl.Series("n_markers", np.asarray(self._steps.markers)[owners]))
        return table.insert_column(0, pl.Series("lam", self.lams[owners]))

    @property
    def _is_by_size(self) -> bool:
        """Whether these are the subset search's panels, which share one ridge."""
        return len(self.lams) > 1 and bool((self.lams == self.lams[0]).all())

    def model(self, step: int) -> Model:
        """The model at this position of the path.

        Only the chosen one has floors, calibrated risks or survival curves.
        """
        core = self._blueprint.model(self._steps.step(range(len(self.lams))[step]))
        if self._classifier is not None:
            core = self._classifier._core.with_cutoff_of(core)
        return wrap(core, self._earlier_steps)

    def predict(self, X: Table, lam: float | None = None, *, kind: str = "link") -> NDArray[Any]:
        """Predictions by row and λ, and then by linear predictor if there are several.

        `kind` is `"link"`, `"probability"` (or `"mean"`) or `"class"`. With `lam` the λ axis is dropped,
        and between two values of the grid the fits are interpolated linearly.
        """
        wanted = pick("kind", kind, {"link": "link", "probability": "mean", "mean": "mean", "class": "class"})
        if lam is None:
            models = [self.model(step) for step in range(len(self.lams))]
            # One conversion of the columns serves every step.
            is_categorical = {name: levels is not None for model in models for name, levels in model._core.inputs()}
            if self._names is None and not _frames.has_names(X):
                models[0]._core.require_width(np.shape(X)[-1])
            matrix = _frames.select(X, is_categorical, self._names)
        else:
            models = [self._model_at(lam)]
            matrix = models[0]._read(X, self._names)
        for model in models:
            model._core.refuse_codes(matrix)
        values = np.stack([self._of_kind(model, model._predict_all(matrix), wanted) for model in models], axis=1)
        return values if lam is None else values[:, 0]

    def _model_at(self, lam: float) -> Model:
        lams = self.lams
        if len(on_grid := np.flatnonzero(np.isclose(lams, lam, rtol=_SAME_LAM, atol=0))) == 1:
            return self.model(on_grid[0])
        if (np.diff(lams) >= 0).any():
            raise ValueError("these fits are listed by panel size and not by lam. Leave lam out, and take a column")
        if not lams[-1] <= lam:
            raise ValueError(f"lam={lam!r} is below the path, which ends at {lams[-1]:.6g}. Fit at that lam")
        at, share = divmod(float(np.interp(-lam, -lams, np.arange(len(lams)))), 1)
        model = self.model(int(at))
        return wrap(model._core.blended(self.model(int(at) + 1)._core, share)) if share else model

    def _of_kind(self, model: Model, found: Predictions, kind: str) -> NDArray[Any]:
        if kind == "link":
            return self._squeeze(np.column_stack(found.scores))
        if kind == "mean" and found.means:
            return self._squeeze(np.column_stack(found.means))
        if kind == "class" and model.labels:
            return np.asarray(np.take(model.labels, found.classes))
        raise ValueError(f"this method gives no {'class' if kind == 'class' else 'probability'}")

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
