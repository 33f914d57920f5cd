import click

from vicinal.cli import flags
from vicinal.cli.writing.output import Output


@click.command()
@click.argument("name")
@flags.server(required=True)
@flags.where
@flags.output
def export(name: str, server: flags.Remote, where: tuple[str, ...], output: Output) -> None:
    """Write out the rows of the model NAME, with their ids, labels or targets, and tags.

    `vicinal upsert` reads the result with no other flags.

    \b
    Examples:
      vicinal export crowd --server 127.0.0.1:50051 -o crowd.csv
      vicinal export shop --where color=red --where 'year>=2020' --server 127.0.0.1:50051
    """
    from vicinal.cli.exchanging import exported
    from vicinal.cli.filters import read_where
    from vicinal.values.errors import Unavailable

    with server.connect() as client:
        model = client.model(name)
        stored = model.get(where=read_where(where, model))
        info = model.info()
    if (info.columns, info.tags) != (stored.rows.shape[1], tuple(stored.tags)):
        raise Unavailable("the model was replaced while it was being read: run the command again")
    names, block = exported(stored, info)
    output.write(names, [block])
