"""Clients of a Vicinal server. They need gRPC and NumPy, but not the engine."""

from vicinal.client.async_twin import AsyncClient, AsyncModel
from vicinal.client.client import Client
from vicinal.client.tls import Tls
from vicinal.values.changes import StoredRows
from vicinal.values.clustering import Clustering
from vicinal.values.diagnosis import Breach, Diagnosis
from vicinal.values.errors import (
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    InvalidInput,
    LimitExceeded,
    ModelUnavailable,
    NotFound,
    Overloaded,
    PermissionDenied,
    Unauthenticated,
    Unavailable,
    VicinalError,
)
from vicinal.values.model import Model
from vicinal.values.results import ModelInfo, Neighbors, Prediction, ServerInfo
from vicinal.values.tuning import Tuning

__all__ = [
    "AlreadyExists",
    "AsyncClient",
    "AsyncModel",
    "Breach",
    "Cancelled",
    "Client",
    "Clustering",
    "DeadlineExceeded",
    "Diagnosis",
    "InvalidInput",
    "LimitExceeded",
    "Model",
    "ModelInfo",
    "ModelUnavailable",
    "Neighbors",
    "NotFound",
    "Overloaded",
    "PermissionDenied",
    "Prediction",
    "ServerInfo",
    "StoredRows",
    "Tls",
    "Tuning",
    "Unauthenticated",
    "Unavailable",
    "VicinalError",
]
