"""The service's RPCs, each paired with its streaming twin if it has one."""

from vicinal.v1 import service_pb2
from vicinal.wire.formats import Format

SERVICE = service_pb2.DESCRIPTOR.services_by_name["NeighborService"]


class Rpc:
    def __init__(self, name: str) -> None:
        unary = SERVICE.methods_by_name[name]
        stream = SERVICE.methods_by_name.get(f"{name}Stream", unary)
        self.name = name
        self.stream_name = None if stream is unary else stream.name
        self.request = Format(unary.input_type, stream.input_type)
        self.reply = Format(unary.output_type, stream.output_type)


FIT = Rpc("Fit")
UPSERT = Rpc("Upsert")
DELETE = Rpc("Delete")
GET_ROWS = Rpc("GetRows")
QUERY = Rpc("Query")
PREDICT = Rpc("Predict")
PAIRWISE = Rpc("Pairwise")
TUNE = Rpc("Tune")
DIAGNOSE = Rpc("Diagnose")
CLUSTER = Rpc("Cluster")
GET_MODEL = Rpc("GetModel")
LIST_MODELS = Rpc("ListModels")
DROP_MODEL = Rpc("DropModel")
GET_SERVER_INFO = Rpc("GetServerInfo")
