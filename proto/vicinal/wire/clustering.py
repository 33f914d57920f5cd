"""A clustering's request, reports of progress and result."""

from collections.abc import Iterator

from vicinal.values.clustering import METHODS, OPTIONS, Clustering, ClusterRequest, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part
from vicinal.wire.requests import read_metric
from vicinal.wire.rpcs import CLUSTER


def write_request(model: str | None, request: ClusterRequest, report_progress: bool) -> Iterator[Part]:
    return CLUSTER.request.write(
        model=model,
        rows=request.rows,
        method=request.method.name,
        metric=request.metric.name,
        p=request.metric.p,
        standardize=request.standardize,
        report_progress=report_progress,
        **{option: getattr(request.method, option) for option in OPTIONS},
    )


def read_request(sent: Reader) -> ClusterRequest:
    if sent.head.HasField("model") == sent.head.HasField("rows"):
        raise InvalidInput("set exactly one of `model` and `rows`")
    lists = {"init": sent.array("init"), "grid": tuple(sent.head.grid) or None}
    options = {option: lists[option] if option in lists else sent.option(option) for option in OPTIONS}
    method = Method.checked(sent.head.method, options)
    return ClusterRequest(method, read_metric(sent), sent.array("rows"), sent.head.standardize)


def write_result(found: Clustering) -> Iterator[Part]:
    return CLUSTER.reply.write(**vars(found), columns=0 if found.centers is None else found.centers.shape[1])


def read_result(reply: Reader, method: Method) -> Clustering:
    probabilities: Array = reply.array("probabilities")
    return Clustering(
        labels=reply.array("labels"),
        core=reply.array("core"),
        probabilities=probabilities if len(probabilities) else None,
        merges=reply.array("merges").reshape(-1, 4) if "height" in METHODS[method.name].needs else None,
        centers=reply.array("centers").reshape(-1, reply.head.columns) if reply.head.columns else None,
        medoids=reply.array("medoids"),
        cost=reply.option("cost"),
        sampled=reply.head.sampled,
        version=reply.head.version,
    )
