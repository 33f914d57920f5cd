"""The `vicinal` command. Each module in `commands` adds the command that it is named for.

`flags` turns shared flags into values, `reading` turns files into rows, `source` gives a command its model
and queries, and `writing` turns results into text. An operation's option is a flag in that command's
module, and a fit's is one in `flags/fits.py`.
"""

from vicinal.cli.app import main

__all__ = ["main"]
