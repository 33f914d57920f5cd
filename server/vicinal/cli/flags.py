"""The flags that commands share. Each group reaches its command as one frozen value."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

import click

from vicinal.cli.reading.columns import Roles
from vicinal.cli.reading.layout import FORMATS, Layout
from vicinal.cli.remote import Remote
from vicinal.cli.writing import formats
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture
from vicinal.values.metric import METRIC_NAMES
from vicinal.values.requests import TIES, WEIGHTS, Vote

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class Fitting:
    """How a file becomes a model."""

    layout: Layout
    roles: Roles
    metric: str | None
    p: float | None
    standardize: bool
    pca: float | None
    whiten: bool
    metric_plugin: tuple[str, ...]


@dataclass(frozen=True)
class Inputs:
    """The model that a command asks, and the queries."""

    source: str
    server: Remote | None
    fitting: Fitting
    queries: str | None = None
    row: tuple[str, ...] = ()
    queries_layout: Layout = field(default_factory=Layout)


def _group(name: str, kind: type[Any], *flags: Decorator, prefix: str = "") -> Decorator:
    """Add `flags` to a command, which gets them as the argument `name`, a dataclass of that `kind`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**given: Any) -> Any:
            keys = {each.name: prefix.replace("-", "_") + each.name for each in fields(kind)}
            values = {each: given.pop(key) for each, key in keys.items() if key in given}
            return command(**given, **{name: kind(**values, **({"prefix": prefix} if prefix else {}))})

        return _stacked(*flags)(gathered)

    return decorate


def _stacked(*flags: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda flagged, flag: flag(flagged), reversed(flags), command)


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


def _layout(name: str, prefix: str = "") -> Decorator:
    def flag(flag: str, text: str, **settings: Any) -> Decorator:
        return click.option(flag.replace("--", f"--{prefix}"), help=text, hidden=bool(prefix), **settings)

    return _group(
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


def server(*, required: bool) -> Decorator:
    """The command gets `server`, a `Remote`, or None if it is not required and not given."""

    def flag(flag: str, text: str, **settings: Any) -> Decorator:
        variable = "VICINAL" + flag.partition("/")[0][1:].replace("-", "_").upper()
        return click.option(flag, envvar=variable, show_envvar=True, help=text, **settings)

    def or_none(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def given(server: Remote, **others: Any) -> Any:
            return command(server=None if server.address is None else server, **others)

        return given

    file = {"type": click.Path(path_type=Path), "metavar": "FILE"}
    text = "The server to ask." if required else "Ask this server, where SOURCE is a model's name."
    remote = _group(
        "server",
        Remote,
        click.option("--server", "address", metavar="HOST:PORT", required=required, help=text),
        flag("--token-file", "Holds the token, in place of VICINAL_TOKEN.", **file),
        flag("--tls/--no-tls", "Use TLS, or send a token to another machine without it.", default=None),
        flag("--tls-ca", "Use TLS, and trust this authority alone.", **file),
        flag("--tls-client-cert", "A certificate, for a server that asks for one.", **file),
        flag("--tls-client-key", "That certificate's key.", **file),
        flag("--tls-server-name", "The name in the server's certificate.", metavar="NAME"),
    )
    return lambda command: remote(or_none(command))


def metrics(text: str) -> Decorator:
    return click.option(
        "--metrics",
        metavar="A,B,...",
        callback=lambda _context, _flag, names: () if names is None else tuple(names.split(",")),
        help=text,
    )


def vote(seed_text: str) -> Decorator:
    return _stacked(
        click.option(
            "--weights",
            type=click.Choice(WEIGHTS),
            default=Vote.weights,
            help="Each vote is 1, or 1/distance.",
        ),
        click.option(
            "--ties", type=click.Choice(TIES), default=Vote.ties, help="How a tied vote is settled."
        ),
        click.option("--balanced", is_flag=True, help="Divide each class's votes by its number of rows."),
        click.option("--seed", default=Vote.seed, help=seed_text),
    )


def plot(what: str) -> Decorator:
    """The command gets `picture`, a `Picture` or None."""
    return click.option(
        "--plot",
        "picture",
        type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
        callback=lambda _context, _flag, path: path and Picture(path),
        help=f"Draw {what} in this .png or .svg file.",
    )


roles = _group(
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

layout = _layout("layout")

where = click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Keep only rows whose tag or id passes, as in color=red,blue or 'year>=2020'. Repeatable.",
)

fitting = _group(
    "fitting",
    Fitting,
    click.option("--metric", metavar="NAME", help=f"{', '.join(METRIC_NAMES)}. The first is the default."),
    click.option(
        "--metric-plugin",
        multiple=True,
        metavar="NAME=MODULE:OBJECT",
        help="Let --metric NAME mean a function of your own, when SOURCE is a file.",
    ),
    click.option("--p", type=float, help="Minkowski's order."),
    click.option("--standardize", is_flag=True, help="Give each feature mean 0 and deviation 1."),
    click.option(
        "--pca",
        type=float,
        metavar="N|SHARE",
        callback=lambda _context, _flag, keep: int(keep) if keep is not None and keep.is_integer() else keep,
        help="Measure N principal components, or enough for a share of the variance such as 0.95.",
    ),
    click.option("--whiten", is_flag=True, help="Give each principal component variance 1."),
    roles,
    layout,
)

inputs = _group(
    "inputs",
    Inputs,
    click.argument("source"),
    click.argument("queries", required=False),
    click.option("--row", metavar="1,2,...", multiple=True, help="A query, in place of QUERIES. Repeatable."),
    server(required=False),
    fitting,
    _layout("queries_layout", "queries-"),
)

source = _group("inputs", Inputs, click.argument("source"), server(required=False), fitting)
"""The inputs of a command that takes no queries."""

source_and_init = _group(
    "inputs",
    Inputs,
    click.argument("source"),
    click.option("--init", "queries", metavar="FILE", help="kmeans: start from the centers in this file."),
    server(required=False),
    fitting,
    _layout("queries_layout", "init-"),
)
"""The inputs of `cluster`, whose starting centers are read as queries are."""

INPUTS_HELP = (
    "SOURCE and QUERIES are CSV, TSV, Parquet, JSON Lines, Excel or .npy files, or - for standard input. "
    "The flags from --input-format to --sheet describe SOURCE; each has a twin for QUERIES, "
    "such as --queries-delimiter or --queries-no-header."
)

output = _group(
    "output",
    Output,
    click.option(
        "--format", type=click.Choice(list(formats.FORMATS)), help="[default: table on a terminal, else csv]"
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
        callback=lambda _context, _flag, path: None if path == Path("-") else path,
        help="Write to this file, which a failed run leaves as it was.",
    ),
)
