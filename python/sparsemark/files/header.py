"""Which row holds the names, and names as people retype them."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

#: How far down a header is looked for.
HEADER_ROWS = 50
#: How many rows under a candidate for the header show the table's width.
LOOK_AHEAD = 8


def loose(name: str) -> str:
    """A name without the differences that retyping brings."""
    return " ".join(normalize("NFC", name).replace("_", " ").split()).casefold()


def respelt(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """`names`, with one that differs from an absent wanted name only in case or spacing spelt as wanted."""
    result, known, asked = list(names), set(names), set(wanted)
    absent = {loose(name): name for name in wanted if name not in known}
    if absent:
        keys = [None if name in asked else loose(name) for name in names]
        counts = Counter(keys)
        for at, key in enumerate(keys):
            if key in absent and counts[key] == 1:
                result[at] = absent[key]
    return result


def numbered(names: Sequence[str]) -> list[str]:
    """`names`, with repeats numbered as R does: `A`, `A.1`, `A.2`."""
    taken, repeats, result = set(names), Counter[str](), []
    for name in names:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        result.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    return result


def holds_any(row: Sequence[str], wanted: Sequence[str]) -> bool:
    return not set(wanted).isdisjoint(row) or not {*map(loose, wanted)}.isdisjoint(map(loose, row))


def is_header(row: Sequence[str], filled_below: Sequence[int], wanted: Sequence[str]) -> bool:
    """A header holds a wanted name, if there is one, and unlike a title it is about as wide as the table."""
    filled, widest = sum(map(bool, row)), max(filled_below, default=0)
    if not wanted:
        return filled >= max(widest - 1, min(widest, 2), 1)
    return 2 * filled >= widest + (widest > 2) and holds_any(row, wanted)
