"""What a fit wants its user to know."""

import warnings


class DataNotice(UserWarning):
    """Something about the data that was handled, such as a constant column or a dropped row."""


def notify(message: str) -> None:
    warnings.warn(message, DataNotice, stacklevel=4)
