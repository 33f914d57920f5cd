"""Each request, written by the client and read by the server.

A request's field travels in the message's field of the same name, so a new option needs nothing here.
"""

from collections.abc import Iterator
from typing import Any

from vicinal.values.errors import InvalidInput
from vicinal.values.metric import MetricChoice, with_choice
from vicinal.values.pca import Pca
from vicinal.values.requests import FitRequest, PairwiseRequest, PredictRequest, QueryRequest, Vote
from vicinal.values.table import Table
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part
from vicinal.wire.rpcs import FIT, PAIRWISE, PREDICT, QUERY
from vicinal.wire.tags import read_where, write_where


def write_fit(model: str, request: FitRequest, replace: bool) -> Iterator[Part]:
    pca, tags = request.pca, request.tags or None
    fields = _fields_of(request) | {"pca": pca and pca.keep, "whiten": pca and pca.whiten, "tags": tags}
    return FIT.request.write(model=model, replace=replace, **fields)


def read_fit(sent: Reader) -> FitRequest:
    _require(sent, "rows")
    fields = _fields_for(FitRequest, sent)
    fields["pca"] = read_pca(sent)
    return FitRequest(**fields)


def read_pca(sent: Reader) -> Pca | None:
    keep = sent.option("pca")
    return Pca.checked(int(keep) if keep is not None and keep.is_integer() else keep, sent.head.whiten)


def write_query(model: str, request: QueryRequest) -> Iterator[Part]:
    all_stored = request.queries is None and request.ids is None
    return QUERY.request.write(model=model, all_stored=all_stored, **_fields_of(request))


def read_query(sent: Reader) -> QueryRequest:
    fields = _fields_for(QueryRequest, sent)
    if ("queries" in fields) + ("ids" in fields) + sent.head.all_stored != 1:
        raise InvalidInput("set exactly one of `queries`, `ids` and `all_stored`")
    return QueryRequest(**fields)


def write_predict(model: str, request: PredictRequest) -> Iterator[Part]:
    fields = _fields_of(request)
    return PREDICT.request.write(model=model, **vars(fields.pop("vote")), **fields)


def read_predict(sent: Reader) -> PredictRequest:
    _require(sent, "queries")
    return PredictRequest(vote=read_vote(sent), **_fields_for(PredictRequest, sent))


def read_vote(sent: Reader) -> Vote:
    return Vote(**sent.given(Vote.__dataclass_fields__))


def write_pairwise(model: str | None, request: PairwiseRequest) -> Iterator[Part]:
    return PAIRWISE.request.write(model=model, **_fields_of(request))


def read_pairwise(sent: Reader) -> PairwiseRequest:
    if sent.option("model") is None:
        _require(sent, "queries")
    elif sent.head.HasField("rows"):
        raise InvalidInput("set `model` or `rows`, not both")
    return PairwiseRequest(**_fields_for(PairwiseRequest, sent))


def read_metric(sent: Reader) -> MetricChoice:
    return MetricChoice(sent.option("metric"), sent.option("p"))


def required_table(sent: Reader, name: str) -> Table:
    _require(sent, name)
    table: Table = sent.array(name)
    return table


def _require(sent: Reader, matrix: str) -> None:
    if not sent.head.HasField(matrix):
        raise InvalidInput(f"the request has no `{matrix}`: send a matrix with its `columns` and cells")


def _fields_of(request: Any) -> dict[str, Any]:
    fields: dict[str, Any] = vars(request) | {"metric": request.metric.name, "p": request.metric.p}
    if fields.get("where"):
        fields["where"] = write_where(request.where)
    return fields


def _fields_for(kind: Any, sent: Reader) -> dict[str, Any]:
    """What the message sets of a request's fields. The others keep their defaults."""
    fields = with_choice(sent.given({"p", *kind.__dataclass_fields__}))
    if "where" in fields:
        fields["where"] = read_where(fields["where"])
    return fields
