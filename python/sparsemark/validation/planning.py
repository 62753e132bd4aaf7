"""The size of a validation study."""

import math

import polars as pl

from sparsemark import _core
from sparsemark._bridge._settings import to_json


def sample_size(
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    margin: float = 0.05,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    power: float = 0.8,
    prevalence: float | None = None,
    level: float = 0.95,
) -> pl.DataFrame:
    """The `cases`, `controls` and `total` that it takes to validate a locked rule, by the exact limits of `evaluate`.

    Parameters
    ----------
    sensitivity, specificity
        What the rule is expected to reach, such as its validated figures. One that is left out asks for no rows.
    margin
        Both limits of each interval are to lie within this much of the expected value.
    min_sensitivity, min_specificity, power
        In place of the margin: that measure's lower limit is to clear this floor, with this chance.
    prevalence
        For patients who are enrolled before their class is known: the total is then expected to hold enough of each.

    Examples
    --------
    >>> sample_size(sensitivity=0.8, specificity=0.95, margin=0.1).row(0)
    (87, 52, 139)
    """
    if sensitivity is None and specificity is None:
        raise ValueError("give the sensitivity or the specificity that you expect, or both")

    def rows(name: str, expected: float | None, floor: float | None) -> int:
        if expected is None:
            if floor is not None:
                raise ValueError(f"min_{name} needs the {name} that you expect. Give {name}=…")
            return 0
        aim = {"margin": margin} if floor is None else {"above": {"floor": floor, "power": power}}
        return _core.sample_size(to_json(aim), expected, level)

    cases = rows("sensitivity", sensitivity, min_sensitivity)
    controls = rows("specificity", specificity, min_specificity)
    total = cases + controls
    if prevalence is not None:
        if not 0 < prevalence < 1:
            raise ValueError(f"prevalence must be between 0 and 1, not {prevalence!r}")
        total = math.ceil(round(max(cases / prevalence, controls / (1 - prevalence)), 6))
    return pl.DataFrame({"cases": [cases], "controls": [controls], "total": [total]})
