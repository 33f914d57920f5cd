"""`--ray`: what is checked before Ray is imported."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from vicinal.server.settings import Address
from vicinal.values.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster


def join(address: str, has_store: bool) -> "Cluster":
    """Only a host and a port are taken: given "local" or nothing, Ray would start a cluster of its own."""
    try:
        _, host, port = Address.parse("--ray", address)
    except InvalidInput:
        raise InvalidInput(f"--ray takes HOST:PORT of a running Ray cluster, not {quoted(address)}") from None
    if not has_store:
        raise InvalidInput("--ray needs a store, from which a lost shard is reloaded: give --store a place")
    if find_spec("ray") is None:
        raise InvalidInput("--ray needs Ray: pip install 'vicinal[ray]'")
    from vicinal.server.shards.crew import Cluster

    return Cluster(address, host, port)
