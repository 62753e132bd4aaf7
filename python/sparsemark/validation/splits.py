"""Which rows each fit learns from, and which judge it."""

from dataclasses import dataclass
from typing import Any

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs._sample import Sample
from sparsemark._types import Codes


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    train: Codes
    test: Codes


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    #: How the rows were split, in words.
    scheme: str
    #: The held-out rows over the training rows.
    test_ratio: float


def plan(sample: Sample, folds: Any, *, repeats: int | None, test_size: float | None, seed: int) -> Plan:
    """The crate's splits. `folds` is what `fold_settings` gives."""
    repeats = _settings.optional_count("repeats", repeats)
    resampling = {"folds": folds, "repeats": repeats, "test_size": test_size, "seed": seed}
    found = _core.plan(_settings.to_json(resampling), sample)
    if found["notice"]:
        notify(f"in validation, {found['notice']}")
    splits = [Split(*number, *rows) for number, rows in zip(found["numbers"], found["splits"], strict=True)]
    return Plan(splits, found["scheme"], found["test_ratio"])
