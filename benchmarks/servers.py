"""The servers that the cases call, each in a process of its own, on loopback or a Unix socket."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import psycopg
from pgvector.psycopg import register_vector

from benchmarks.bare import BareClient
from benchmarks.harness import Skipped
from benchmarks.machine import THREADS
from vicinal.client import Client
from vicinal.values.table import Array


@contextmanager
def serving(command: Sequence[str | Path]) -> Iterator[str]:
    """Run a server that prints `ready on ADDRESS`, and give that address."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout is not None
            if not (ready := process.stdout.readline()):
                log.seek(0)
                raise RuntimeError(f"{command} did not start:\n{log.read()}")
            yield ready.split()[-1]
        finally:
            process.terminate()


@contextmanager
def vicinal(store: str | Path = "memory", *more_flags: str) -> Iterator[Client]:
    flags = [
        "--listen",
        "127.0.0.1:0",
        "--admin-listen",
        "off",
        "--threads",
        str(THREADS),
        f"--store={store}",
    ]
    with (
        serving([Path(sys.executable).with_name("vicinal"), "serve", *flags, *more_flags]) as address,
        Client(address) as client,
    ):
        yield client


@contextmanager
def bare(with_faiss: bool = False) -> Iterator[BareClient]:
    with (
        serving([sys.executable, "-m", "benchmarks.bare", *["faiss"] * with_faiss]) as address,
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield BareClient(channel)


@contextmanager
def postgres(rows: Array, callers: int) -> Iterator[list[psycopg.Connection[Any]]]:
    """A connection for each caller to a new database, whose table `items (id, embedding)` holds the rows."""
    with _postgres_socket() as socket, ExitStack() as stack:
        connect = partial(psycopg.connect, host=socket, user="bench", dbname="postgres", autocommit=True)
        connections = [stack.enter_context(connect()) for _ in range(callers)]
        first = connections[0]
        if not first.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone():
            raise Skipped("the first PostgreSQL on PATH lacks the pgvector extension")
        first.execute("CREATE EXTENSION vector")
        for connection in connections:
            register_vector(connection)
        first.execute("CREATE UNLOGGED TABLE items (id bigint, embedding vector STORAGE PLAIN)")
        with first.cursor().copy("COPY items FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["bigint", "vector"])
            for item in enumerate(rows):
                copy.write_row(item)
        first.execute("VACUUM (FREEZE, ANALYZE) items")
        yield connections


@contextmanager
def _postgres_socket() -> Iterator[str]:
    if not (control := shutil.which("pg_ctl")):
        raise Skipped("pg_ctl is not on PATH (conda-forge has postgresql and pgvector)")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)

        def pg_ctl(*arguments: str) -> None:
            command = [control, "--pgdata=data", "--silent", *arguments]
            subprocess.run(command, cwd=home, user=user, check=True)

        # The table stays in memory. With callers to spare, workers within a query only add cost.
        settings = "-c shared_buffers=2GB -c jit=off -c max_parallel_workers_per_gather=0"
        pg_ctl("init", "--options=--username=bench --auth=trust --encoding=UTF8 --no-locale --no-sync")
        pg_ctl("start", "--log=log", f"--options=-h '' -k {home} {settings}")
        try:
            yield home
        finally:
            pg_ctl("stop", "--mode=immediate")
