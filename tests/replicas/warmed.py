"""What replicas are forked from, so that a restart need not load the kernels again."""

from vicinal import core
from vicinal.server import grpc_server

core.warm_up()
core.warm_up = lambda _announce: None
# Connections age fast, so that it happens all through each test.
grpc_server._OPTIONS[:] = [
    (name, 1500 if name == "grpc.max_connection_age_ms" else value) for name, value in grpc_server._OPTIONS
]
