"""What a fit wants its user to know."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class DataNotice(UserWarning):
    """Something about the data that was handled, such as a constant column or a dropped row."""


_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


def notify(message: str, category: type[Warning] = DataNotice, stacklevel: int = 4) -> None:
    """Warns, unless this thread is `collecting`."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, category, stacklevel=stacklevel)
    else:
        collected.append(category(message))


@contextmanager
def collecting() -> Iterator[list[Warning]]:
    """Gathers what this thread passes to `notify`. `warnings.catch_warnings` would act on every thread."""
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
