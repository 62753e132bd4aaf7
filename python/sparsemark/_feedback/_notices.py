"""What a fit wants its user to know."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class DataNotice(UserWarning):
    """Something about the data that was handled, such as a constant column or a dropped row."""


_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


def notify(message: str, category: type[Warning] = DataNotice) -> None:
    """Warns, unless this thread is `collecting`."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, category, stacklevel=_depth_in_package())
    else:
        collected.append(category(message))


def _depth_in_package() -> int:
    """The stack level of the user's own call."""
    frame, depth = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "sparsemark":
        frame, depth = frame.f_back, depth + 1
    return depth


@contextmanager
def collecting() -> Iterator[list[Warning]]:
    """Gathers what this thread passes to `notify`. `warnings.catch_warnings` would act on every thread."""
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
