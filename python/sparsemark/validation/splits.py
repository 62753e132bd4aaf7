"""Which rows each fit learns from, and which judge it."""

from dataclasses import dataclass
from itertools import count, islice
from numbers import Integral
from typing import Any

import numpy as np

from sparsemark import _core, _settings
from sparsemark._notices import notify
from sparsemark._sample import Arguments, Sample
from sparsemark._types import Codes
from sparsemark.estimators.folds import fold_settings

_FOLDS = 5
_FITS = 25


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    train: Codes
    test: Codes


def deal(sample: Sample, folds: Any, seed: int) -> tuple[list[tuple[Codes, Codes]], str | None]:
    """The crate's stratified folds, with groups kept whole, and its notice if there are fewer than were asked."""
    pairs, notice = _core.folds(_settings.to_json(folds), sample, seed)
    return [(np.array(train), np.array(test)) for train, test in pairs], notice


def plan(
    arguments: Arguments,
    sample: Sample,
    strata: Codes,
    kept: Codes,
    rows: int,
    *,
    repeats: int | None,
    cv: Any,
    test_size: float | None,
    seed: int,
) -> tuple[list[Split], str]:
    """The splits, and a phrase that describes them. Of the user's `rows`, those at `kept` are in the sample."""
    repeats = _settings.optional_count("repeats", repeats)
    seeds = (int(np.random.SeedSequence([seed, at]).generate_state(1)[0]) for at in count())
    if test_size is not None:
        if cv is not None or not 0 < test_size < 1:
            raise ValueError(f"test_size must be a share between 0 and 1, given without cv, and is {test_size!r}")
        draws = (_draw(strata, sample.groups, test_size, each) for each in islice(seeds, repeats or _FITS))
        splits = [Split(at, 0, *pair) for at, pair in enumerate(draws)]
        return splits, f"{len(splits)} random splits that each hold out {test_size:.0%}"
    folds = {"count": _FOLDS} if cv is None else fold_settings(cv, arguments, sample, kept, rows)
    pairs, notice = deal(sample, folds, next(seeds))
    if notice:
        notify(f"in validation, {notice}")
    size = len(pairs)
    if cv is not None and not isinstance(cv, Integral):
        if repeats not in (None, 1):
            raise ValueError("given splits cannot be repeated. Leave out repeats, or give cv a number of folds")
        return [Split(0, at, *pair) for at, pair in enumerate(pairs)], f"{size} given splits"
    fits = (repeats or _FITS) if cv is None else size * (repeats or -(-_FITS // size))
    while len(pairs) < fits:
        pairs += deal(sample, folds, next(seeds))[0]
    if cv is None:
        splits = [Split(at, 0, *pair) for at, pair in enumerate(pairs[:fits])]
        return splits, f"{fits} splits that each hold out 1 part in {size}"
    splits = [Split(*divmod(at, size), *pair) for at, pair in enumerate(pairs)]
    return splits, f"{fits // size} repeats of {size}-fold cross-validation"


def _draw(strata: Codes, groups: Codes | None, test_size: float, seed: int) -> tuple[Codes, Codes]:
    """Holds out a share of each stratum's groups. A group counts in the rarest stratum that it has."""
    units = np.arange(len(strata)) if groups is None else groups
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    homes = np.zeros(units.max() + 1, dtype=np.int64)
    np.maximum.at(homes, units, rarity[strata])
    rng, is_held = np.random.default_rng(seed), np.zeros(len(homes), dtype=bool)
    for home in np.unique(homes):
        members = rng.permutation(np.flatnonzero(homes == home))
        if len(members) < 2:
            raise ValueError("a class has one row or group only, so it cannot be on both sides of a split. Add more")
        is_held[members[np.clip(round((1 - test_size) * len(members)), 1, len(members) - 1) :]] = True
    return np.flatnonzero(~is_held[units]), np.flatnonzero(is_held[units])
