"""A model's predictions, in blocks of whole queries."""

from collections.abc import Iterator

from vicinal.core.model import LocalModel
from vicinal.core.modeling.votes import classify, regress
from vicinal.core.searching import neighbors
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.requests import PredictRequest, QueryRequest
from vicinal.values.results import Prediction


def predict_blocks(model: LocalModel, request: PredictRequest, job: Job) -> Iterator[Prediction]:
    """At least one block."""
    vote, classes = request.vote, model.segments.classes
    model.require_outcomes(vote)
    metric, queries = model.measuring(request.queries, request.metric)
    reply_bytes = 8 * (0 if classes is None else len(classes.labels))
    asked = QueryRequest(k=request.k, where=request.where)
    for block, found in neighbors(model, queries, metric, asked, reply_bytes, job):
        if queries.count and not found.distances.shape[1]:
            raise InvalidInput("no row matches `where`, so there are none to vote: widen it")
        outcomes = model.segments.outcomes_at(found.positions)
        if classes is None:
            yield Prediction(regress(found.distances, outcomes, vote), version=model.version)
        else:
            winners, shares = classify(found.distances, outcomes, classes.sizes, queries.as_sent(block), vote)
            yield Prediction(classes.labels[winners], classes.labels.copy(), shares, model.version)
