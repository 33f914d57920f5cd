"""Each request, written by the client and read by the server."""

from collections.abc import Iterator

from vicinal.values.errors import InvalidInput
from vicinal.values.metric import MetricChoice
from vicinal.values.pca import Pca
from vicinal.values.requests import DEFAULT_K, FitRequest, PairwiseRequest, PredictRequest, QueryRequest, Vote
from vicinal.values.table import Table
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part
from vicinal.wire.rpcs import FIT, PAIRWISE, PREDICT, QUERY
from vicinal.wire.tags import read_where, write_where


def write_fit(model: str, request: FitRequest, replace: bool) -> Iterator[Part]:
    return FIT.request.write(
        model=model,
        rows=request.rows,
        labels=request.labels,
        targets=request.targets,
        ids=request.ids,
        tags=request.tags or None,
        metric=request.metric.name,
        p=request.metric.p,
        standardize=request.standardize,
        pca=request.pca and request.pca.keep,
        whiten=request.pca and request.pca.whiten,
        replace=replace,
        shards=request.shards,
    )


def read_fit(sent: Reader) -> FitRequest:
    rows = required_table(sent, "rows")
    return FitRequest(
        rows,
        read_metric(sent),
        sent.array("labels"),
        sent.array("targets"),
        sent.head.standardize,
        read_pca(sent),
        sent.array("ids"),
        sent.array("tags"),
        sent.option("shards"),
    )


def read_pca(sent: Reader) -> Pca | None:
    keep = sent.option("pca")
    return Pca.checked(int(keep) if keep is not None and keep.is_integer() else keep, sent.head.whiten)


def write_query(model: str, request: QueryRequest) -> Iterator[Part]:
    return QUERY.request.write(
        model=model,
        queries=request.queries,
        ids=request.ids,
        all_stored=request.queries is None and request.ids is None,
        k=request.k,
        radius=request.radius,
        limit=request.limit,
        metric=request.metric.name,
        p=request.metric.p,
        include=request.include,
        where=write_where(request.where),
    )


def read_query(sent: Reader) -> QueryRequest:
    queries, ids = sent.array("queries"), sent.array("ids")
    if (queries is not None) + (ids is not None) + sent.head.all_stored != 1:
        raise InvalidInput("set exactly one of `queries`, `ids` and `all_stored`")
    return QueryRequest(
        queries,
        ids,
        sent.option("k"),
        sent.option("radius"),
        sent.option("limit"),
        read_metric(sent),
        tuple(sent.head.include),
        read_where(sent.head.where),
    )


def write_predict(model: str, request: PredictRequest) -> Iterator[Part]:
    return PREDICT.request.write(
        model=model,
        queries=request.queries,
        k=request.k,
        metric=request.metric.name,
        p=request.metric.p,
        where=write_where(request.where),
        **vars(request.vote),
    )


def read_predict(sent: Reader) -> PredictRequest:
    queries = required_table(sent, "queries")
    return PredictRequest(
        queries, sent.option("k", DEFAULT_K), read_vote(sent), read_metric(sent), read_where(sent.head.where)
    )


def read_vote(sent: Reader) -> Vote:
    return Vote(
        sent.option("weights", Vote.weights),
        sent.option("ties", Vote.ties),
        sent.head.balanced,
        sent.head.seed,
    )


def write_pairwise(model: str | None, request: PairwiseRequest) -> Iterator[Part]:
    return PAIRWISE.request.write(
        model=model,
        queries=request.queries,
        rows=request.rows,
        metric=request.metric.name,
        p=request.metric.p,
    )


def read_pairwise(sent: Reader) -> PairwiseRequest:
    if sent.option("model") is None:
        return PairwiseRequest(required_table(sent, "queries"), sent.array("rows"), read_metric(sent))
    if sent.head.HasField("rows"):
        raise InvalidInput("set `model` or `rows`, not both")
    return PairwiseRequest(sent.array("queries"), None, read_metric(sent))


def read_metric(sent: Reader) -> MetricChoice:
    return MetricChoice(sent.option("metric"), sent.option("p"))


def required_table(sent: Reader, name: str) -> Table:
    table: Table | None = sent.array(name)
    if table is None:
        raise InvalidInput(f"the request has no `{name}`: send a matrix with its `columns` and cells")
    return table
