"""A model's predictions, in blocks of whole queries."""

from collections.abc import Iterator

from vicinal.core.model import LocalModel
from vicinal.core.modeling.votes import classify, regress
from vicinal.core.searching import Search
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.requests import PredictRequest, QueryRequest
from vicinal.values.results import Prediction


def predict_blocks(model: LocalModel, request: PredictRequest, job: Job) -> Iterator[Prediction]:
    """At least one block."""
    vote, classes = request.vote, model.segments.classes
    model.require_outcomes(vote)
    asked = QueryRequest(request.queries, k=request.k, metric=request.metric, where=request.where)
    shares_bytes, start = 0 if classes is None else 8 * len(classes.labels), 0
    for found in (search := Search(model, asked, job, shares_bytes, 8 * model.target_columns)):
        if len(found.counts) and not found.distances.shape[1]:
            raise InvalidInput("no row matches `where`, so there are none to vote: widen it")
        outcomes = model.segments.outcomes_at(found.positions)
        if classes is None:
            yield Prediction(regress(found.distances, outcomes, vote), version=model.version)
        else:
            sent = search.queries.as_sent(slice(start, start := start + len(found.counts)))
            winners, shares = classify(found.distances, outcomes, classes.sizes, sent, vote)
            yield Prediction(classes.labels[winners], classes.labels.copy(), shares, model.version)
