"""Folds that keep groups whole, for other libraries' estimators."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.multioutput import ClassifierChain, RegressorChain

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _outcome
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Sample
from sparsemark._types import Codes
from sparsemark.estimators.nesting import settings_of

#: What scikit-learn means by `cv=None`.
_DEFAULT_FOLDS = 5


def has_folds(estimator: Any) -> bool:
    """Whether it draws folds by a keyword `cv`. Index pairs, and words such as "prefit", draw none."""
    settings = settings_of(estimator)
    if "cv" not in settings:
        return False
    cv = settings["cv"]
    if cv is None:
        return not isinstance(estimator, ClassifierChain | RegressorChain)
    return isinstance(cv, Integral | float) or hasattr(cv, "get_n_splits")


class GroupedFolds(model_selection.BaseCrossValidator):
    """The folds that `cv` asks for, with no group on both sides of any."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, cv: Any, is_stratified: bool, seed: int) -> None:
        self.cv = cv
        self.is_stratified = is_stratified
        self.seed = seed

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Codes, Codes]]:
        if groups is None:
            raise ValueError(
                "groups cannot reach the folds of an estimator that lies inside another. "
                "Make it a step of the outermost pipeline, or leave out groups"
            )
        codes = np.unique(groups, return_inverse=True)[1].astype(np.int64)
        for train, test in self._pairs(X, y, codes):
            if np.isin(codes[test], codes[train]).any():
                raise ValueError(
                    f"cv={type(self.cv).__name__} puts rows of one group on both sides of a split. "
                    "Give cv a number of folds, or a splitter such as GroupKFold"
                )
            yield train, test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y, groups)))

    def _pairs(self, X: Any, y: Any, groups: Codes) -> Any:
        cv: Any = _DEFAULT_FOLDS if self.cv is None else self.cv
        if isinstance(cv, Integral):
            return self._dealt(int(cv), y, groups)
        if isinstance(cv, model_selection.KFold | model_selection.StratifiedKFold):
            return self._dealt(cv.n_splits, y, groups)
        if isinstance(cv, float):
            cv = model_selection.GroupShuffleSplit(1, test_size=cv, random_state=self.seed % 2**32)
        return cv.split(X, y, groups)

    def _dealt(self, count: int, y: Any, groups: Codes) -> list[tuple[Codes, Codes]]:
        blank = np.zeros(len(groups))
        has_classes = self.is_stratified and np.ndim(y) == 1
        target = _outcome.Classes.of("y", _outcome.to_values(y)).target() if has_classes else [blank]
        sample = Sample(Matrix(blank[:, None]), target, groups=groups)
        pairs = _core.folds(_settings.to_json({"count": count}), sample, 1, self.seed)["splits"]
        return [(np.array(train), np.array(test)) for train, test in pairs]
