"""What a handler is given, whether its RPC was called unary or as a stream."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from vicinal.values.job import Job
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part


class Call(NamedTuple):
    """A call of which the first message, with the options, has been read."""

    sent: Reader
    later_messages: Iterable[bytes]
    job: Job
    is_stream: bool = False

    @property
    def wants_reports(self) -> bool:
        """A unary reply is one message, which comes only once there is nothing left to report."""
        return self.is_stream and self.sent.head.report_progress

    def receive(self) -> Reader:
        """The whole request. Whatever the options alone can refuse is refused before this."""
        for message in self.later_messages:
            self.sent.add(message)
        return self.sent


Handler: TypeAlias = Callable[[Call], Iterator[Part]]
