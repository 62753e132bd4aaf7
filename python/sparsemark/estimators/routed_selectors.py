"""scikit-learn's selectors that wrap an estimator, made to take metadata as a pipeline's earlier step.

A pipeline calls `fit_transform`, and these route only what is passed to `fit`, so groups would be lost unnoticed.
"""

from typing import Any

from sklearn import feature_selection
from sklearn.utils.metadata_routing import MethodMapping


class _RoutesFitTransform:
    def get_metadata_routing(self) -> Any:
        own_routing = super().get_metadata_routing  # type: ignore[misc]
        as_fit = MethodMapping().add(caller="fit_transform", callee="fit")
        return own_routing().add(selector=own_routing(), method_mapping=as_fit)


class RFE(_RoutesFitTransform, feature_selection.RFE):
    pass


class RFECV(_RoutesFitTransform, feature_selection.RFECV):
    pass


class SelectFromModel(_RoutesFitTransform, feature_selection.SelectFromModel):
    pass


class SequentialFeatureSelector(_RoutesFitTransform, feature_selection.SequentialFeatureSelector):
    pass


_ROUTED = {routed.__bases__[1]: routed for routed in _RoutesFitTransform.__subclasses__()}


def route_fit_transform(estimator: Any) -> None:
    """Changes the class in place. A wrapper would change the names by which a search sets its keywords."""
    if type(estimator) in _ROUTED:
        estimator.__class__ = _ROUTED[type(estimator)]
