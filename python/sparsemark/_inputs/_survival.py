"""Survival outcomes: a time, and a status that says whether it ended in the event."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _outcome, _spelling, _text
from sparsemark._inputs._frames import to_series
from sparsemark._inputs._sample import Named
from sparsemark._inputs._times import Strata, Times
from sparsemark._types import Flags, Floats, Label

#: A column with more values than this is no status, even with competing causes.
_MOST_STATUSES = 10
#: With delayed entry on whole days or years, some starts meet a stop by chance.
_MOSTLY = 0.5


def times_of(y: Named, positive: Label | None, strata: Named | None = None, horizon: Any = None) -> Times:
    """`y` is a time and a status, or a start, a stop and a status."""
    if len(y) not in (2, 3):
        raise ValueError(
            "a survival outcome is two columns, such as ('time', 'status'), or three with a start before those, and y "
            f"has {len(y)}"
        )
    if horizon is not None and (not isinstance(horizon, Real) or isinstance(horizon, bool)):
        raise ValueError(f"horizon must be a time, in the units of the outcome's, not {horizon!r}")
    *columns, status = y.items()
    events = _events(*status, positive)
    *starts, stops = (_times(name, values) for name, values in columns)
    if starts and (is_empty := starts[0] >= stops).any():
        row = is_empty.argmax()
        start, stop = (name for name, _ in columns)
        raise ValueError(
            f"column {start!r} is {starts[0][row]:g} in row {row + 1}, and {stop!r} is {stops[row]:g}. "
            "A row must stop after it starts: correct it or leave it out. The order is start, stop, status"
        )
    own_strata = next((_strata(name, values) for name, values in (strata or {}).items()), None)
    times = Times(stops, events, next(iter(starts), None), own_strata, None if horizon is None else float(horizon))
    return times if positive is None else replace(times, event_status=_settings.to_json(positive))


def _times(name: str, values: NDArray[Any]) -> Floats:
    times = _outcome.to_floats(name, values)
    is_bad = ~np.isfinite(times) | (times < 0)
    if is_bad.any():
        raise ValueError(
            f"column {name!r} has the value {times[is_bad][0]:g} in row {is_bad.argmax() + 1}. "
            "Times are finite and not negative"
        )
    return times


def _strata(name: str, values: NDArray[Any]) -> Strata:
    """Matched sets may be many more than the levels of a marker."""
    _outcome.require_complete(name, _outcome.missing_rows(values))
    text = pl.select(_text.labels(pl.lit(to_series(_outcome.to_labels(values))))).to_series()
    levels = text.unique().sort()
    return Strata(name, levels.to_list(), levels.search_sorted(text).to_numpy().astype(np.int64))


def quantities(y: Named) -> Named:
    """The times. Words in their place are left for `times_of`, which knows a status that was given first."""
    times = list(y.items())[:-1] or y.items()
    return {name: values for name, values in times if not any(isinstance(value, str) for value in values[:1])}


def notice_split_patients(times: Times) -> None:
    """For rows without groups: says so if most that start late go on from where a censored one stopped."""
    if times.entry is None:
        return
    late = times.entry[times.entry > times.entry.min()]
    if len(late) and np.isin(late, times.time[~times.event]).mean() > _MOSTLY:
        notify(
            "many rows start where another stops. If a patient has several, give groups= (--group), so that they stay "
            "in one fold"
        )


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


def counts(times: Times, positive: Label | None) -> str:
    """How many rows had the event, in words."""
    label = "" if positive is None else f" ({positive!r})"
    if times.horizon is None:
        return f"{_outcome.counted(int(times.event.sum()), 'event')}{label} and {(~times.event).sum()} censored"
    is_case, weights = _core.at_horizon(times, None)
    events = _outcome.counted(int(is_case.sum()), "event")
    free, unknown = (~is_case & (weights > 0)).sum(), (weights == 0).sum()
    return f"{events}{label} by time {times.horizon:g}, {free} without one and {unknown} censored sooner"
