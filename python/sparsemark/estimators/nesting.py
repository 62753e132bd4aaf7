"""The estimators inside pipelines, searches and other wrappers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


@dataclass(frozen=True)
class Part:
    """An estimator, and where it sits in the whole."""

    estimator: Any
    #: What it lies inside, from the outermost.
    wrappers: tuple[Any, ...] = ()
    #: The start of its keywords in the whole's `fit`; None inside anything but pipelines, which may give it fewer rows.
    prefix: str | None = ""
    #: False in the earlier steps of a pipeline.
    is_final: bool = True

    def takes(self, keyword: str) -> bool:
        if keyword == "groups" and isinstance(self.estimator, RFECV):
            # Where its signature has them, they reach only a splitter that is made for groups.
            return False
        return bool(has_fit_parameter(self.estimator, keyword))


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def earlier_steps(estimator: Any) -> list[tuple[str, Any]]:
    """The named steps that come before `last_step`, with those of nested pipelines in their place."""
    return _flat_steps("", estimator)[:-1]


def _flat_steps(name: str, estimator: Any) -> list[tuple[str, Any]]:
    if isinstance(estimator, Pipeline):
        return [each for step in estimator.steps for each in _flat_steps(*step)]
    return [(name, estimator)] if _is_estimator(estimator) else []


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def _estimators_in(value: Any) -> Iterator[Any]:
    if _is_estimator(value):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _estimators_in(item)


def settings_of(estimator: Any) -> dict[str, Any]:
    """Its own keywords, without those of its parts."""
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}


def wrapped_by(estimator: Any) -> list[Any]:
    """The estimators among its keywords, a search's candidates included."""
    return list(_estimators_in(settings_of(estimator)))


def parts_of(estimator: Any) -> list[Part]:
    """The estimator and all that it fits. One whose `fit` names `groups` answers for its own parts."""
    return list(_walk(Part(estimator)))


def _walk(part: Part) -> Iterator[Part]:
    estimator = part.estimator
    if isinstance(estimator, FrozenEstimator):
        return
    yield part
    wrappers = (*part.wrappers, estimator)
    if isinstance(estimator, Pipeline):
        for at, (name, step) in enumerate(estimator.steps, start=1):
            if _is_estimator(step):
                prefix = None if part.prefix is None else f"{part.prefix}{name}__"
                yield from _walk(Part(step, wrappers, prefix, part.is_final and at == len(estimator.steps)))
    elif not part.takes("groups"):
        for inner in wrapped_by(estimator):
            yield from _walk(Part(inner, wrappers, None, part.is_final))
