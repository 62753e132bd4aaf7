"""A saved model, with the few methods by which a fitted estimator is judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsemark._inputs._frames import Matrix
from sparsemark._model import Model, Predictions
from sparsemark._types import Column, Floats, Table


@dataclass(frozen=True)
class Locked:
    model_: Model

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.model_.labels)

    @property
    def is_cox(self) -> bool:
        return bool(self.model_._content["output"]["kind"] == "risk" or self.model_._content["baseline"])

    def _rule(self) -> Model:
        return self.model_

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        if offset is not None:
            raise ValueError("a model reads any offset from its own column of the table. Leave offset out")
        return model._read(X)

    def _predictions(self, X: Table, offset: Column = None) -> Predictions:
        return self.model_._predict_all(self._read(X, self.model_, offset))

    def predict(self, X: Table) -> NDArray[Any]:
        """As the estimator's own: each row's class, its responses, or its log relative hazard."""
        found = self._predictions(X)
        if self.is_cox:
            return found.scores[0]
        return self.classes_[found.classes] if self.model_.labels else np.column_stack(found.means)

    def predict_proba(self, X: Table) -> Floats:
        return np.column_stack(self._predictions(X).means)
