"""A request's messages, and reports of how much of a fit has been sent."""

from collections.abc import Callable, Iterable, Iterator

from vicinal.wire.framing import Part, stream_messages


class Messages:
    """Each attempt at a call goes through them afresh."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.parts = list(parts)

    def __iter__(self) -> Iterator[bytes]:
        return stream_messages(self.parts)


class Upload(Messages):
    """A fit's messages, which report the share of their bytes that has gone as a number of rows."""

    def __init__(self, parts: Iterable[Part], rows: int, report: Callable[[int, int], None]) -> None:
        super().__init__(parts)
        self._rows, self._report = rows, report
        self._failure: Exception | None = None

    def __iter__(self) -> Iterator[bytes]:
        sent, size = 0, sum(len(part.content) for part in self.parts)
        for message in super().__iter__():
            try:
                self._report(min(self._rows * sent // size, self._rows - 1), self._rows)
            except Exception as failure:  # This is gRPC's thread, where the caller would never see it.
                self._failure = failure
                return
            yield message
            sent += len(message)

    def raise_failure(self) -> None:
        """If a report raised, the upload was cut short and refused. The caller needs the first cause."""
        if self._failure is not None:
            raise self._failure from None
