"""When two labels are one: accents may be composed or not, and a number has many spellings.

The crate's `model::spelling` has the same rule for levels. Exponents do not count: `1E3` is as likely a well.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from unicodedata import normalize

import polars as pl

#: In each pattern, the groups are what is kept.
_ENDING_ZEROS = r"^([+-]?[0-9]+)(?:\.0+|(\.[0-9]*[1-9])0+)$"
_STARTING_ZEROS = r"^(?:\+|(-))?0*([0-9]+(?:\.[0-9]+)?)$"


def _plain(label: Any) -> str:
    text = str(int(label) if isinstance(label, bool) else label)
    return re.sub(_ENDING_ZEROS, r"\1\2", normalize("NFC", text))


def _unpadded(label: Any) -> str:
    return re.sub(_STARTING_ZEROS, r"\1\2", _plain(label))


def _by_spelling(labels: Sequence[Any], spell: Callable[[Any], str]) -> dict[str, Any]:
    """The labels that no other is spelt like."""
    counts = Counter(map(spell, labels))
    return {spell(label): label for label in labels if counts[spell(label)] == 1}


def position(label: Any, labels: Sequence[Any]) -> int | None:
    """Which of `labels` is meant. Leading zeros are overlooked last, since `01` and `1` may be two labels."""
    if label in labels:
        return labels.index(label)
    for spell in (_plain, _unpadded):
        if spell(label) in (known := _by_spelling(labels, spell)):
            return labels.index(known[spell(label)])
    return None


def variants(labels: Iterable[str]) -> dict[str, str]:
    """Those labels of one column that respell another, each with the shortest spelling."""
    shortest: dict[str, str] = {}
    found = {}
    for label in sorted(labels, key=lambda label: (len(label), label)):
        usual = shortest.setdefault(_plain(label), label)
        if usual != label:
            found[label] = usual
    return found


def as_levels(text: pl.Expr, levels: list[str]) -> pl.Expr:
    """`position` for a column: each cell as the level that it means, or else as it is."""
    # Patterns are slow, and Polars skips them for a null.
    unknown = pl.when(~text.is_in(levels)).then(text)
    plain = unknown.str.normalize("NFC").str.replace(_ENDING_ZEROS, "${1}${2}")
    unpadded = plain.str.replace(_STARTING_ZEROS, "${1}${2}")
    alike = [
        spelt.replace_strict(_by_spelling(levels, spell), default=None, return_dtype=pl.String)
        for spelt, spell in ((plain, _plain), (unpadded, _unpadded))
    ]
    return pl.coalesce(*alike, text)
