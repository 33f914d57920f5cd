"""Each result, written by the server and read by the client."""

from collections.abc import Iterable, Iterator
from dataclasses import fields

from vicinal.v1 import service_pb2
from vicinal.values.results import DistanceTable, Hits, ModelInfo, Prediction
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part
from vicinal.wire.rpcs import PAIRWISE, PREDICT, QUERY


def write_hits(blocks: Iterable[Hits]) -> Iterator[Part]:
    for hits in blocks:
        yield from QUERY.reply.write(**hits._asdict())


def read_hits(reply: Reader) -> Hits:
    return Hits(**reply.arrays(), version=reply.head.version)


def write_predictions(blocks: Iterable[Prediction]) -> Iterator[Part]:
    for place, block in enumerate(blocks):
        if block.classes is None:
            yield from PREDICT.reply.write(version=block.version, targets=block.values)
        else:
            yield from PREDICT.reply.write(
                version=block.version,
                labels=block.values,
                classes=None if place else block.classes,
                probabilities=block.probabilities,
            )


def read_prediction(reply: Reader) -> Prediction:
    labels, classes = reply.array("labels"), reply.array("classes")
    if labels is None:
        return Prediction(reply.array("targets"), version=reply.head.version)
    probabilities = reply.array("probabilities").reshape(len(labels), len(classes))
    return Prediction(labels, classes, probabilities, reply.head.version)


def write_table(table: DistanceTable, block_bytes: int) -> Iterator[Part]:
    rows, columns = table.shape
    yield from PAIRWISE.reply.write(version=table.version, rows=rows, columns=columns)
    for block in table.blocks(block_bytes):
        _, *distances = PAIRWISE.reply.write(distances=block)
        yield from distances


def write_model_info(info: ModelInfo) -> service_pb2.ModelInfo:
    return service_pb2.ModelInfo(**vars(info))


def read_model_info(message: service_pb2.ModelInfo) -> ModelInfo:
    values = {field.name: getattr(message, field.name) for field in fields(ModelInfo)}
    values["feature_names"] = tuple(message.feature_names) or None
    values["tags"] = tuple(message.tags)
    values |= {
        name: None
        for name in ("p", "pca", "variance_share", "unavailable", "shards")
        if not message.HasField(name)
    }
    return ModelInfo(**values)
