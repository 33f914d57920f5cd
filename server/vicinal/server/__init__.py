"""The gRPC server, as a process of its own or inside another."""

from vicinal.server.embedding import embedded
from vicinal.server.serving import serve
from vicinal.server.settings import Settings
from vicinal.wire.limits import Limits

__all__ = ["Limits", "Settings", "embedded", "serve"]
