"""The `sparsemark` command. See `docs/command.md`."""

from sparsemark.cli.commands import main

__all__ = ["main"]
