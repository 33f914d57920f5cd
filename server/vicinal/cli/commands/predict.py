from itertools import chain
from typing import Any

import click

from vicinal.cli import flags
from vicinal.cli.writing.output import Output
from vicinal.values.errors import InvalidInput
from vicinal.values.requests import DEFAULT_K


@click.command(epilog=flags.INPUTS_HELP, context_settings={"show_default": True})
@click.option("-k", "--k", default=DEFAULT_K, help="How many neighbors vote.")
@flags.vote("For --ties random.")
@click.option("--probabilities", is_flag=True, help="Add each class's share of the vote.")
@flags.where
@flags.inputs
@flags.output
def predict(
    inputs: flags.Inputs, output: Output, probabilities: bool, where: tuple[str, ...], **vote: Any
) -> None:
    """Predict each query's label or targets from its nearest rows.

    It writes each row of QUERIES, in order, with its own columns and the prediction.

    \b
    Examples:
      vicinal predict crowd.csv newcomers.csv -k 3 --label group
      vicinal predict crowd.csv --row 150 --target weight --ignore group --weights distance
      vicinal predict crowd newcomers.csv --probabilities --server 127.0.0.1:50051
    """
    from vicinal.cli.filters import read_where
    from vicinal.cli.source import open_source

    fitting = inputs.fitting
    if inputs.server is None and fitting.roles.label is None and not fitting.roles.target:
        raise InvalidInput("name what to predict: --label COLUMN for classes, or --target COLUMN for numbers")
    if inputs.queries is None and not inputs.row:
        raise InvalidInput("give a file of QUERIES, or one query with --row")
    inputs.spare(output=output)
    with open_source(inputs) as source:
        queries = source.queries
        assert queries is not None
        if probabilities and not source.info.has_labels:
            raise InvalidInput("--probabilities needs a model that was fitted with --label")
        vote["where"] = read_where(where, source.model)
        answers = source.in_batches(
            "Predicting",
            lambda span: source.model.predict(
                queries.batch(span), metric=fitting.metric, p=fitting.p, **vote
            ),
        )
        span, first = next(answers)
        names = source.outcome_names("prediction", first.values)
        if probabilities and first.classes is not None:
            names += [f"probability_{name}" for name in first.classes]
        fields = ["values", "probabilities"] if probabilities else ["values"]
        results = (
            (span, [getattr(answer, field) for field in fields])
            for span, answer in chain([(span, first)], answers)
        )
        output.write([*queries.column_names(), *names], queries.beside(results))
