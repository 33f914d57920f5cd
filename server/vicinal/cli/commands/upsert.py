import click

from vicinal.cli import flags
from vicinal.cli.console import counted, note
from vicinal.cli.reading.columns import Roles
from vicinal.cli.reading.layout import Layout
from vicinal.values.errors import quoted


@click.command()
@click.argument("name")
@click.argument("file")
@flags.server(required=True)
@flags.roles
@flags.layout
def upsert(name: str, file: str, server: flags.Remote, roles: Roles, layout: Layout) -> None:
    """Add a file's rows to the model NAME, or replace those with the same ids. All go in, or none.

    Columns named id, label or target, or for one of the model's tags, need no flag. Without ids,
    every row is new. A replaced row keeps the label, targets and tags that the file lacks.

    \b
    Examples:
      vicinal upsert crowd more.csv --label group --server 127.0.0.1:50051
      vicinal upsert shop changes.parquet --id sku --server 127.0.0.1:50051
    """
    from vicinal.cli.exchanging import choose_for_upsert
    from vicinal.cli.fitting import is_metric
    from vicinal.cli.reading.files import open_sheet
    from vicinal.cli.reading.keys import read_stored

    with server.connect() as client:
        model = client.model(name)
        info, blank = model.info(), model.get([])
        with open_sheet(file, layout) as sheet:
            choice = choose_for_upsert(sheet, roles, blank, info)
            rows, keys = read_stored(sheet, choice, roles, is_metric(info.metric, "hamming"), blank)
        ids = model.upsert(
            rows.table.values, keys.ids, labels=keys.labels, targets=rows.targets, tags=keys.tags
        )
    numbering = "" if keys.ids is not None else f", under the new ids {ids[0]} to {ids[-1]}"
    note(f"Stored {counted(len(ids), 'row')} in {quoted(name)}{numbering}.")
