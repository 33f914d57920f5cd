from tests.guards.conftest import serve

__all__ = ["serve"]
