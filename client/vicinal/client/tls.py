"""How a client checks its server, and proves who it is."""

from dataclasses import dataclass
from os import PathLike

from vicinal.values.errors import InvalidInput
from vicinal.wire.pem import File, Pems, read_pems


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files, which are read again if they have changed when a connection is lost.

    `ca` signs the server's certificate; without it, a public authority must. `cert` and `key` are for a
    server that asks for them. `server_name` is the name in its certificate, if that is not its address.
    """

    ca: File = None
    cert: File = None
    key: File = None
    server_name: str | None = None

    @classmethod
    def of(cls, given: object) -> "Tls | None":
        if given is None or isinstance(given, bool):
            return cls() if given else None
        if isinstance(given, str | PathLike):
            return cls(ca=given)
        if not isinstance(given, cls):
            raise InvalidInput(
                f"tls must be True, False, the path of an authority's certificate or a Tls, "
                f"not a {type(given).__name__}"
            )
        return given

    def read(self, known: Pems | None = None) -> Pems:
        return read_pems(self.ca, self.key, self.cert, known)
