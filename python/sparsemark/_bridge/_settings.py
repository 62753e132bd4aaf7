"""Keywords as the JSON that the crate's settings are read from."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from sparsemark._types import Floats

T = TypeVar("T")


def to_json(settings: Any) -> str:
    try:
        return json.dumps(
            settings,
            allow_nan=False,
            default=lambda value: np.asarray(value).item() if np.ndim(value) == 0 else np.asarray(value).tolist(),
        )
    except (ValueError, RecursionError):
        raise ValueError(f"{_not_finite(settings, 'a setting')} must be a finite number") from None


def _not_finite(value: Any, name: str) -> str | None:
    if isinstance(value, Mapping):
        return next(filter(None, (_not_finite(item, key) for key, item in value.items())), None)
    if isinstance(value, list | tuple | np.ndarray):
        return next(filter(None, (_not_finite(item, name) for item in value)), None)
    return (
        None if value is None or isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value)) else name
    )


def pick(name: str, value: Any, choices: Mapping[Any, T]) -> T:
    """The entry of `choices` for the keyword `name`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) < 2**63:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def optional_count(name: str, value: Any) -> int | None:
    return None if value is None else count(name, value)


def numbers(name: str, value: Any) -> Floats:
    """A number or a list of them, as an array of as many dimensions."""
    with suppress(TypeError, ValueError):
        if (values := np.asarray(value, dtype=float)).ndim <= 1:
            return values
    raise ValueError(f"{name} must be a number or a list of numbers, not {value!r}")


def without_infinity(values: Floats) -> list[float | None]:
    """JSON has none, so the crate reads null as infinity."""
    return [None if value == np.inf else value for value in values.tolist()]


def grid(name: str, value: Any) -> float | list[float] | None:
    """None, one number, or a list of numbers."""
    return None if value is None else numbers(name, value).tolist()


def seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return count("random_state", random_state, least=0)


def penalty(name: str, l1_ratio: float | None = None, concavity: float | None = None) -> dict[str, Any]:
    mixed = 1.0 if l1_ratio is None else l1_ratio
    kinds: dict[str, dict[str, Any]] = {
        "lasso": {"kind": "lasso"},
        "elastic_net": {"kind": "elastic_net", "l1_ratio": 0.5 if l1_ratio is None else l1_ratio},
        "ridge": {"kind": "elastic_net", "l1_ratio": 0.0},
        "scad": {"kind": "scad", "concavity": 3.7 if concavity is None else concavity, "l1_ratio": mixed},
        "mcp": {"kind": "mcp", "concavity": 3.0 if concavity is None else concavity, "l1_ratio": mixed},
        "half": {"kind": "half", "exponent": 0.5},
    }
    if name == "subset":
        raise ValueError("penalty='subset' is only for the Youden panel, GLMs and Cox models. Use 'lasso'")
    return pick("penalty", name, kinds)


def smoothing(weight: float, kernel: str, bandwidth: float | None, exponent: float) -> dict[str, Any]:
    rule = {"silverman": {"exponent": exponent}} if bandwidth is None else {"fixed": bandwidth}
    return {"weight": weight, "kernel": kernel, "bandwidth": rule}


def cutoff(value: str | float | None) -> Any:
    return (
        pick("cutoff", value, {"youden": "youden", None: None}) if isinstance(value, str | None) else {"value": value}
    )
