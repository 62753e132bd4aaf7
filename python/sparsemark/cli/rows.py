"""Which rows the command fits, and which of them belong together."""

import numpy as np
import polars as pl

from sparsemark._inputs import _outcome, _spelling
from sparsemark._inputs._outcome import Classes
from sparsemark._types import Label


def classes_of(values: pl.Series) -> Classes:
    return Classes.of(values.name, values.alias("").drop_nulls().to_numpy())


def label_for(option: str, typed: str, classes: Classes) -> Label:
    """The label that an option spells in any letter case, in the outcome's own type."""
    labels: list[Label] = classes.labels.tolist()
    place = _spelling.position(typed.strip().casefold(), [str(label).casefold() for label in labels])
    return labels[classes.position(option, typed) if place is None else place]


def of_two_classes(table: pl.DataFrame, outcome: str, positive: str | None, negative: str) -> tuple[pl.DataFrame, str]:
    """The table without the rows of any other class, and a sentence that counts those."""
    if positive is None:
        raise ValueError("--negative names the controls. Name the cases too, with --positive")
    classes = classes_of(table[outcome])
    chosen = {label_for("positive", positive, classes), label_for("negative", negative, classes)}
    if len(chosen) == 1:
        raise ValueError(f"--positive and --negative both name {positive!r}. Name two classes")
    others = {place: label for place, label in enumerate(classes.labels.tolist()) if label not in chosen}
    # A row without an outcome stays, for --missing to decide.
    is_other = np.zeros(table.height, dtype=bool)
    is_other[table[outcome].alias("").is_not_null().to_numpy()] = np.isin(classes.codes, list(others))
    each = ", ".join(f"{(classes.codes == place).sum()} {label!r}" for place, label in others.items())
    remark = f"Left out {_outcome.counted(int(is_other.sum()), 'row')} of other classes: {each or 'none'}"
    return table.filter(~is_other), remark


def repeated_id(table: pl.DataFrame, ids: list[str]) -> str | None:
    """The identifier that repeats. Of several, such as a patient and a visit, the one with the most values."""
    known = {name: table[name].alias("").drop_nulls() for name in ids}
    repeated = [name for name, values in known.items() if values.is_duplicated().any()]
    return max(repeated, key=lambda name: known[name].n_unique(), default=None)


def as_groups(ids: pl.Series) -> pl.Series:
    """A number for each identifier, in sorted order. A row without one is a group of its own."""
    ranks = ids.alias("").rank("dense").cast(pl.Int64)
    return ranks.zip_with(ranks.is_not_null(), len(ids) + 1 + pl.int_range(len(ids), eager=True)).alias(ids.name)
