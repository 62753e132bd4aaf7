"""The `transform` keyword."""

from collections.abc import Mapping
from typing import Any

from sparsemark._bridge import _settings
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.keywords import keywords
from sparsemark.estimators.kinds import positions_of
from sparsemark.estimators.preparing import Prepared

_TRANSFORMS = {name: name for name in ("auto", "log", "none")}


class HiddenKeyword:
    """A keyword that only `get_params` reads: scikit-learn calls any attribute named `transform` as a method."""

    def __init__(self, default: str) -> None:
        self.default = default

    def __get__(self, instance: object, owner: type) -> str:
        if instance is None:
            return self.default
        raise AttributeError(f"{owner.__name__} is not a transformer. Its keyword is get_params()['transform']")

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)["_transform"] = value


@keywords
class Linear(Estimator):
    """A method whose markers may enter as logarithms."""

    transform: Any = HiddenKeyword("none")

    def _keyword(self, name: str) -> Any:
        return vars(self)["_transform"] if name == "transform" else super()._keyword(name)

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        given, matrix = self._keyword("transform"), data.sample.matrix
        by_name: Mapping[Any, str] = given if isinstance(given, Mapping) else {}
        markers = _settings.pick("transform", type(self).transform if by_name is given else given, _TRANSFORMS)
        by_column: dict[int, str] = {}
        for columns, transform in zip(positions_of(by_name, matrix), by_name.values(), strict=True):
            by_column |= dict.fromkeys(columns, _settings.pick("transform", transform, _TRANSFORMS))
        return super()._method_settings(data) | {"transform": {"markers": markers, "by_column": by_column}}
