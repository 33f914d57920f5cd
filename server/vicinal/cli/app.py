"""Finding the commands, and turning their failures into one line and an exit code."""

import atexit
import gc
import importlib
import pkgutil
import signal
from typing import Any

import click

from vicinal.cli import commands
from vicinal.cli.console import printable
from vicinal.values.errors import AlreadyExists, InvalidInput, NotFound, VicinalError


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        atexit.register(gc.freeze)  # Python's last collections would spend 0.25 s on the compiler's objects.
        return super().__call__(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Stopping by an exception lets temporary files be removed.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise  # Click ends each of these without a traceback.
        except (InvalidInput, NotFound, AlreadyExists) as error:
            raise _BadInput(printable(str(error))) from None
        except (VicinalError, OSError) as error:
            raise click.ClickException(printable(str(error))) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory for this command") from None
        except Exception as error:
            raise click.ClickException(f"Vicinal failed unexpectedly: {error!r}") from None


class _BadInput(click.ClickException):
    exit_code = 2


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="vicinal")
def main() -> None:
    """Exact nearest neighbors, from a file or from a server.

    \b
    Examples:
      vicinal query crowd.csv --row 150,45 -k 3 --label group
      vicinal serve
      vicinal fit crowd crowd.csv --label group --server 127.0.0.1:50051
      vicinal predict crowd newcomers.csv --server 127.0.0.1:50051

    `vicinal COMMAND --help` describes a command. The exit code is 2 for bad input and 1 for other failures.
    """
