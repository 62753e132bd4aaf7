"""One HTML file that holds all that a reviewer needs."""

from sparsemark._report.page import report

__all__ = ["report"]
