"""The `vicinal` command. Each module in `commands` adds the command that it is named for."""

from vicinal.cli.app import main

__all__ = ["main"]
