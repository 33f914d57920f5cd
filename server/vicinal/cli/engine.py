"""The server that a command on a file starts for itself. It loads, or compiles, only what is used."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from vicinal.cli.console import erase_bars, note
from vicinal.client import Client

_NOT_KEPT = "To keep it, let VICINAL_CACHE_DIR name a writable directory"


def start_engine(stack: ExitStack, metric_plugins: Sequence[str]) -> Client:
    from vicinal.server import embedded, plugins  # It is slow, so it waits until the files have passed.

    stack.enter_context(_announcing_compiles())
    return stack.enter_context(embedded(metrics=plugins.from_flags(metric_plugins), warm=False))


@contextmanager
def _announcing_compiles() -> Iterator[None]:
    from numba.core import event

    from vicinal.core.machine.cache import cache_directory, cache_root

    @cache
    def announce() -> None:
        kept = f"It is kept in {cache_root()}" if cache_directory("vicinal.core.api") else _NOT_KEPT
        erase_bars()
        note(f"Compiling what this command needs for this CPU, which takes a few seconds. {kept}.")

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, compiling: event.Event) -> None:
            if compiling.data["dispatcher"].__module__.startswith("vicinal."):  # Not a user's own metric.
                announce()

        def on_end(self, compiling: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
