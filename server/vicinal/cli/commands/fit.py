import click

from vicinal.cli import flags
from vicinal.cli.console import note
from vicinal.values.errors import AlreadyExists, quoted


@click.command()
@click.argument("name")
@click.argument("file")
@flags.server(required=True)
@click.option("--replace", is_flag=True, help="Take the place of a model of this name.")
@click.option(
    "--shards", type=click.IntRange(1), metavar="N", help="Spread the rows over the server's Ray cluster."
)
@flags.fitting
def fit(
    name: str, file: str, server: flags.Remote, replace: bool, shards: int | None, fitting: flags.Fitting
) -> None:
    """Store a file's rows on a server, as the model NAME.

    FILE is CSV, TSV, Parquet, JSON Lines, Excel or .npy, or - for standard input.

    \b
    Examples:
      vicinal fit crowd crowd.csv --label group --server 127.0.0.1:50051
      vicinal fit texts vectors.npy --metric cosine --replace --server 127.0.0.1:50051
    """
    from vicinal.cli.fitting import read_training
    from vicinal.cli.reading.files import open_sheet
    from vicinal.cli.source import refuse_plugins

    refuse_plugins(fitting.metric_plugin)
    with server.connect() as client:
        # Asking first spares the wait for a large file.
        if name in [model.name for model in client.models()] and not replace:
            raise AlreadyExists(f"there is already a model named {quoted(name)}: --replace fits it again")
        with open_sheet(file, fitting.layout) as sheet:
            info = read_training(sheet, fitting).fit(client, name, replace, shards).info()
    note(f"Fitted {quoted(name)}, version {info.version}.")
