"""All that touches Ray: joining a cluster, and starting, calling and replacing one model's actors."""

import gc
import logging
import math
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from itertools import count
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change
from vicinal.server.shards.shard import Shard, Summary
from vicinal.values.errors import LimitExceeded, ModelUnavailable, Overloaded, Unavailable, VicinalError
from vicinal.values.job import Job
from vicinal.values.memory import size_text

_PROCESS_BYTES = 2**29
_CPU_SHARE = 0.01  # Shards share their machine's cores, but stay off a head that offers none.
_CALLS_AT_ONCE = 64
_CHECK_SECONDS = 0.02
_CONNECT_SECONDS = 10
_FORSAKEN_SECONDS = 2
_START_SECONDS = 120

_log = logging.getLogger(__name__)


class Cluster:
    """A connection to a Ray cluster that is already running."""

    def __init__(self, address: str, host: str, port: int) -> None:
        self._last_tended = WeakKeyDictionary[Crew, float]()
        self._tending = threading.Lock()
        try:
            socket.create_connection((host, port), _CONNECT_SECONDS).close()  # Ray would try for minutes.
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, RayError) as error:
            raise VicinalError(f"cannot join the Ray cluster at {address}: {error}; check --ray") from None

    def crew(self, shards: int, size: int) -> "Crew":
        crew = Crew(shards, self.require_room(shards, size))
        self.tend(crew)
        return crew

    def tend(self, crew: "Crew") -> None:
        """Call it often for each crew that is in use."""
        with self._tending:
            crew.free_unused()
            self._last_tended[crew] = monotonic()

    def free_forsaken(self) -> None:
        """A failed call's traceback can keep a dropped model alive in a cycle, and its actors with it."""
        with self._tending:
            now = monotonic()
            if now > min(self._last_tended.values(), default=now) + _FORSAKEN_SECONDS:
                self._last_tended.update(dict.fromkeys(self._last_tended, now))
                gc.collect()

    def require_room(self, shards: int, size: int) -> int:
        """Each shard's memory, for a model that needs `size` bytes in all."""
        each = _PROCESS_BYTES + size // shards
        offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        machines = [int(offer.get("memory", 0)) for offer in offers if offer.get("CPU")]
        if sum(memory // each for memory in machines) < shards:
            raise LimitExceeded(
                f"{shards} shards need {size_text(each)} of memory each, but the Ray cluster has "
                f"{size_text(sum(machines))}, and at most {size_text(max(machines, default=0))} on one "
                "machine: add machines, or choose another number of shards"
            )
        return each


class Crew:
    """One model's actors. Ray ends each once nothing refers to it."""

    def __init__(self, shards: int, memory: int) -> None:
        self.size, self._memory = shards, memory
        self.numbers = count()
        """Names snapshots and calls."""
        self.unused: deque[int] = deque()
        """Snapshots to free. Their finalizers only note them, since one can run inside Ray's own code."""
        self._actors: dict[int, Any] = {}
        self._lost: set[Any] = set()

    @property
    def missing(self) -> list[int]:
        """The shards that have no actor, or one that a call found to be gone."""
        actors = self._actors
        return [shard for shard in range(self.size) if shard not in actors or actors[shard] in self._lost]

    def ask(
        self, operation: Callable[..., Any], arguments: Mapping[int, tuple[Any, ...]], job: Job
    ) -> list[Any]:
        """The answers of the shards that have `arguments`, in that order: all of them, or an error."""
        return self._ask(self._actors, operation, arguments, job)

    def share(self, change: Change, shard: int) -> Change:
        removed = change.removed[change.removed % self.size == shard]
        records = change.taken(change.sequences % self.size == shard)
        return Change.of(records, removed, change.next_sequence, change.next_id)

    def load(self, snapshot: int, header: Header, changes: Iterable[Change], job: Job) -> list[Summary]:
        """Give each missing shard a new actor, which takes calls only once it has all its rows."""
        shards = self.missing
        start = ray.remote(Shard).options(
            num_cpus=_CPU_SHARE,
            memory=self._memory,
            max_concurrency=_CALLS_AT_ONCE,
            scheduling_strategy="SPREAD",
        )
        actors = {shard: start.remote() for shard in shards}
        try:
            deadline = monotonic() + _START_SECONDS
            for shard, actor in actors.items():
                self._answer(shard, actor, actor.forget.remote(()), job, deadline)
            for change in changes:
                self._ask(actors, Shard.receive, {each: (self.share(change, each),) for each in shards}, job)
            summaries = self._ask(actors, Shard.restore, dict.fromkeys(shards, (snapshot, header)), job)
        except BaseException:
            for actor in actors.values():
                ray.kill(actor)
            raise
        self._actors = self._actors | actors
        self._lost = self._lost & set(self._actors.values())
        return summaries

    def free_unused(self) -> None:
        snapshots = []
        try:
            while True:
                snapshots.append(self.unused.popleft())
        except IndexError:
            for actor in self._actors.values() if snapshots else ():
                actor.forget.remote(snapshots)

    def _ask(
        self,
        actors: Mapping[int, Any],
        operation: Callable[..., Any],
        arguments: Mapping[int, tuple[Any, ...]],
        job: Job,
    ) -> list[Any]:
        call = next(self.numbers)
        asked = {shard: actors[shard].run.remote(call, operation, own) for shard, own in arguments.items()}
        try:
            return [self._answer(shard, actors[shard], promise, job) for shard, promise in asked.items()]
        except BaseException:
            for shard in asked:
                actors[shard].cancel.remote(call)
            raise

    def _answer(self, shard: int, actor: Any, promise: Any, job: Job, deadline: float = math.inf) -> Any:
        """A copy, which is writable and leaves Ray's shared memory free."""
        while monotonic() < deadline:
            job.check()
            try:
                answer = ray.get(promise, timeout=_CHECK_SECONDS)
            except GetTimeoutError:
                continue
            except RayTaskError:  # A fault in the operation, which leaves the actor sound.
                raise
            except RayError as error:
                raise self._loss(shard, actor, error) from None
            if isinstance(answer, VicinalError):
                raise answer
            return deepcopy(answer)
        raise ModelUnavailable(
            f"Ray did not start shard {shard} within {_START_SECONDS} s: "
            f"it needs {size_text(self._memory)} of free memory on one machine"
        )

    def _loss(self, shard: int, actor: Any, error: RayError) -> VicinalError:
        if actor not in self._lost:
            self._lost.add(actor)
            _log.warning("shard %d of %d was lost: %s", shard, self.size, error)
        if actor not in self._actors.values():
            return Unavailable(f"shard {shard} ended while it was loading: the server's log has the cause")
        return Overloaded(f"shard {shard} was lost, and is being reloaded from the store: try again shortly")
