"""A survival outcome as the crate takes it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from sparsemark._types import Codes, Flags, Floats


class Strata(NamedTuple):
    name: str
    levels: list[str]
    codes: Codes


@dataclass(frozen=True)
class Times:
    time: Floats
    event: Flags
    #: When each row starts to be at risk.
    entry: Floats | None = None
    strata: Strata | None = None
    #: A case is an event by this time.
    horizon: float | None = None
    #: The status of an event as JSON, if the user named it.
    event_status: str | None = None

    def take(self, rows: Codes) -> Self:
        return replace(
            self,
            time=self.time[rows],
            event=self.event[rows],
            entry=None if self.entry is None else self.entry[rows],
            strata=self.strata and self.strata._replace(codes=self.strata.codes[rows]),
        )
