"""The flags that say how a file is written, and what its columns are for."""

from typing import Any

import click

from vicinal.cli.flags.grouping import Decorator, group
from vicinal.cli.reading.columns import Roles
from vicinal.cli.reading.layout import FORMATS, Layout


def _delimiter(_context: click.Context, _flag: click.Parameter, text: str | None) -> str | None:
    text = "\t" if text in ("tab", r"\t") else text
    if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
        raise click.BadParameter("give one character, such as ';', or the word tab")
    return text


def _encoding(_context: click.Context, _flag: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError as error:
        raise click.BadParameter(str(error)) from None
    return name


def layout_of(name: str, prefix: str = "") -> Decorator:
    def flag(flag: str, text: str, **settings: Any) -> Decorator:
        return click.option(flag.replace("--", f"--{prefix}"), help=text, hidden=bool(prefix), **settings)

    return group(
        name,
        Layout,
        flag("--input-format", "If the file's suffix does not say.", type=click.Choice(list(FORMATS))),
        flag(
            "--delimiter", "What separates cells: a character, or tab.", metavar="CHAR", callback=_delimiter
        ),
        flag("--decimal", "The decimal mark; the other one groups thousands.", type=click.Choice(".,")),
        flag("--encoding", "Such as cp1252 or utf-16.  [default: utf-8]", metavar="NAME", callback=_encoding),
        flag("--skip-lines", "Pass over the first N lines.", type=click.IntRange(0, 10**6), metavar="N"),
        flag("--header/--no-header", "Whether the first line names the columns.", default=None),
        flag("--sheet", "The sheet of a workbook.", metavar="NAME"),
        prefix=prefix,
    )


roles = group(
    "roles",
    Roles,
    click.option("--label", metavar="COLUMN", help="The column of classes."),
    click.option("--target", metavar="COLUMNS", multiple=True, help="The numbers to predict."),
    click.option("--id", metavar="COLUMN", help="The column that names rows.  [default: number them from 0]"),
    click.option("--tag", metavar="A,B,...", multiple=True, help="Columns for --where to test."),
    click.option("--columns", metavar="A,B,...", multiple=True, help="The features.  [default: all others]"),
    click.option("--ignore", metavar="A,B,...", multiple=True, help="Columns that are not features."),
    click.option("--drop-incomplete", is_flag=True, help="Skip rows that have an empty or NA cell."),
    click.option("--keep-na", is_flag=True, help="Take NA as text in labels, ids, tags and categories."),
)

layout = layout_of("layout")
