"""Survival outcomes: a time, and a status that says whether it ended in the event."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsemark._feedback._notices import notify
from sparsemark._inputs import _outcome, _spelling
from sparsemark._types import Flags, Floats, Label

#: A column with more values than this is no status, even with competing causes.
_MOST_STATUSES = 10


def times_and_events(columns: dict[str, NDArray[Any]], positive: Label | None) -> tuple[Floats, Flags]:
    if len(columns) != 2:
        raise ValueError(f"a Cox outcome is two columns, such as ('time', 'status'), and y has {len(columns)}")
    (time_name, time), (status_name, status) = columns.items()
    events = _events(status_name, status, positive)
    times = _outcome.to_floats(time_name, time)
    is_bad = ~np.isfinite(times) | (times < 0)
    if is_bad.any():
        raise ValueError(
            f"column {time_name!r} has the value {times[is_bad][0]:g} in row {is_bad.argmax() + 1}. "
            "Times are finite and not negative"
        )
    return times, events


def _events(name: str, status: NDArray[Any], positive: Label | None) -> Flags:
    _outcome.require_complete(name, _outcome.missing_rows(status))
    kinds = set(status.tolist())
    if len(kinds) > _MOST_STATUSES or any(isinstance(kind, float) and not kind.is_integer() for kind in kinds):
        raise ValueError(
            f"column {name!r} holds a quantity, and a status is needed. Give the time first and then the status. "
            "Code an event as 1 and censoring as 0"
        )
    classes = _outcome.Classes.of(name, status)
    labels = classes.labels.tolist()
    if positive is None:
        flags = [_spelling.position(label, [0, 1]) for label in labels]
        if None in flags:
            raise ValueError(
                f"the status {name!r} has the values {classes.describe()}. Say which is the event with positive=… "
                "(--positive on the command line). Or code an event as 1 and censoring as 0"
            )
        return np.asarray(np.array(flags, dtype=bool)[classes.codes])
    # Some rows that are scored may all be censored.
    if len(labels) == 1 and _spelling.position(positive, labels) is None:
        return np.zeros(len(status), dtype=bool)
    event = classes.position("positive", positive)
    if len(labels) > 2:
        others = ", ".join(repr(label) for label in labels if label != labels[event])
        notify(
            f"in {name!r} the event is {labels[event]!r}, and all of {others} count as censored. Declare any that "
            "means unknown in missing_values, or name the one censored status with --negative"
        )
    return np.asarray(classes.codes == event)


def counts(events: Flags, positive: Label | None) -> str:
    """How many rows had the event, in words."""
    label = "" if positive is None else f" ({positive!r})"
    return f"{_outcome.counted(int(events.sum()), 'event')}{label} and {(~events).sum()} censored"
