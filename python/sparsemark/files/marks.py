"""Which mark is the decimal one. It is settled from the whole file, before any column is left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsemark._types import Floats
from sparsemark.files.grid import Grid
from sparsemark.files.spelling import NUMBER, SHOWS_COMMA, SHOWS_POINT, UNCLEAR_COMMA, UNCLEAR_POINT, WORD

_SHOWS = {".": SHOWS_POINT, ",": SHOWS_COMMA}
#: So many counts in thousands would hardly all lie between a thousand and a million.
_MANY_DECIMALS = 100
#: Whole numbers from here on are natural neighbours of counts in thousands.
_HUNDREDS = 100


@dataclass(frozen=True)
class Marks:
    #: The mark that the user named.
    named: str | None
    #: The one mark that the file shows, if it does.
    shown: str | None
    #: Whether `1.480` is a decimal where nothing shows it.
    trusts_points: bool

    @classmethod
    def of(cls, grid: Grid, named: str | None) -> Self:
        """Notes and codes are no evidence, so a column counts only if it has more numbers than words."""
        flags = grid.flags.copy()
        for at in np.flatnonzero(flags & WORD):
            if np.count_nonzero(grid.kinds[at] & WORD) > np.count_nonzero(grid.kinds[at] & NUMBER):
                flags[at] = 0
        shown = [mark for mark, flag in _SHOWS.items() if (flags & flag).any()]
        trusts_points = grid.sheet.point == "decimal"
        if not shown and grid.sheet.point == "likely decimal":
            kinds = grid.kinds[flags & UNCLEAR_POINT != 0]
            are_many = bool(np.count_nonzero(kinds & UNCLEAR_POINT) >= _MANY_DECIMALS)
            trusts_points = are_many and not (kinds == NUMBER).any()
        return cls(named, shown[0] if len(shown) == 1 else None, trusts_points)

    def require_one(self, grid: Grid, columns: list[int]) -> None:
        """Refuses numeric columns that show both marks, or one other than the named."""
        flags = grid.flags[columns]
        firsts = {mark: columns[int(np.argmax(flags & flag))] for mark, flag in _SHOWS.items() if (flags & flag).any()}
        wrong = [grid.place(firsts[mark], _SHOWS[mark]) for mark in ",." if mark in firsts and mark != self.named]
        if wrong and self.named:
            raise ValueError(f"{wrong[0]}, but the decimal mark is {self.named!r}. Use one mark throughout")
        if len(wrong) == 2:
            raise ValueError(
                f"{wrong[0]}, but {wrong[1]}. Use one decimal mark throughout, or if one of these holds codes and not "
                "numbers, name it as categorical or in exclude"
            )

    def _borrowed(self, grid: Grid, at: int) -> str | None:
        """The file's mark. But `1.480` beside `980` speaks against a point, which a mere code may have shown."""
        has_hundreds = (np.abs(grid.numbers(at)[grid.kinds[at] == NUMBER]) >= _HUNDREDS).any()
        is_doubtful = self.shown == "." and not self.trusts_points and grid.flags[at] & UNCLEAR_POINT and has_hundreds
        return None if is_doubtful else self.shown

    def numbers(self, grid: Grid, at: int) -> Floats:
        """A column's numbers, with any that are unclear read by its own mark, or else by the file's."""
        numbers, flags = grid.numbers(at), grid.flags[at]
        if not flags & (UNCLEAR_POINT | UNCLEAR_COMMA):
            return numbers
        own = next((mark for mark, flag in _SHOWS.items() if flags & flag), None)
        mark = self.named or own or self._borrowed(grid, at)
        if mark is None and (flags & UNCLEAR_COMMA or not self.trusts_points):
            flag = UNCLEAR_COMMA if flags & UNCLEAR_COMMA else UNCLEAR_POINT
            value = abs(float(numbers[np.argmax(grid.kinds[at] & flag)]))
            raise ValueError(
                f"{grid.place(at, flag)}, where the {'comma' if flag == UNCLEAR_COMMA else 'point'} may mark decimals "
                f"or thousands: {value:g} or {value * 1000:.0f}. Name the decimal mark with decimal=',' or "
                "decimal='.' (--decimal on the command line)"
            )
        is_thousands = grid.kinds[at] & (UNCLEAR_POINT if mark == "," else UNCLEAR_COMMA) != 0
        return np.where(is_thousands, np.round(numbers * 1000), numbers) if is_thousands.any() else numbers
