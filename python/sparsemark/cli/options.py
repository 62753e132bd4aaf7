"""Options whose text stands for a value of the library."""


def missing_codes(given: list[str]) -> list[str] | None:
    """`--missing-values none` says that the table has no codes, which is more than saying nothing."""
    if given == ["none"]:
        return []
    return given or None
