"""The keywords `below_limit`, `above_limit` and `missing_values`, as the crate's rules for reading cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from sparsemark._bridge._settings import pick, to_json

_SHARES: dict[str | None, float | None] = {None: None, "half": 0.5, "limit": 1.0, "zero": 0.0, "sqrt2": 0.5**0.5}
_MULTIPLES: dict[str | None, float | None] = {None: None, "limit": 1.0}


@dataclass(frozen=True)
class Reading:
    below_limit: float | None = None
    above_limit: float | None = None
    missing_numbers: tuple[float, ...] = ()
    missing_words: tuple[str, ...] = ()

    @classmethod
    def of(cls, below_limit: Any = None, above_limit: Any = None, missing_values: Any = None) -> Self:
        share = pick("below_limit", below_limit, _SHARES) if isinstance(below_limit, str | None) else below_limit
        multiple = pick("above_limit", above_limit, _MULTIPLES) if isinstance(above_limit, str | None) else above_limit
        codes = [_number_if_any(code) for code in _listed(missing_values)]
        numbers = tuple(code for code in codes if isinstance(code, float) and code == code)
        return cls(share, multiple, numbers, tuple(code for code in codes if isinstance(code, str)))

    def json(self) -> str:
        return to_json(vars(self))

    def means_missing(self, text: str) -> bool:
        code = _number_if_any(text)
        words = [word.lower() for word in self.missing_words]
        return code in self.missing_numbers or str(code).lower() in ("", *words)


def denies_codes(missing_values: Any) -> bool:
    """An empty list says that no number is a code, and None says nothing."""
    return missing_values is not None and not _listed(missing_values)


def _listed(missing_values: Any) -> list[Any]:
    if missing_values is None:
        return []
    if isinstance(missing_values, Mapping):
        raise ValueError("missing_values is one list for all columns. For one column's code, set those cells to null")
    is_list = isinstance(missing_values, Iterable) and not isinstance(missing_values, str)
    return list(missing_values) if is_list else [missing_values]


def _number_if_any(code: Any) -> float | str:
    if not isinstance(code, str | Real):
        raise ValueError(f"missing_values must be words or numbers, not {code!r}")
    try:
        return float(code)
    except ValueError:
        return str(code).strip()
