"""Requests and replies of any size, over one channel."""

from collections.abc import Iterable

from vicinal.client.channel import Channel, Interrupted
from vicinal.client.endpoint import Endpoint
from vicinal.client.progress import Messages
from vicinal.client.retries import Retries
from vicinal.client.versions import Attempt
from vicinal.values.job import Progress
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, one_message
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import ReplyTooLarge


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.channel = Channel(endpoint)
        self.versions: dict[str, int] = {}

    def call(
        self, rpc: Rpc, model: str | None, request: Iterable[Part], *, short_reply: bool = True
    ) -> Reader:
        """Make a unary call if the request fits one and the reply is likely to; otherwise, stream."""
        parts = list(request)
        while short_reply:
            with Attempt(self.versions, rpc, model, parts) as attempt:
                if (message := one_message(attempt.parts)) is None:
                    break
                try:
                    return attempt.noted(rpc.reply.read(self.channel.unary(rpc.name, message)))
                except ReplyTooLarge:
                    break
        return self.exchange(rpc, model, Messages(parts))

    def exchange(
        self, rpc: Rpc, model: str | None, request: Messages, progress: Progress | None = None
    ) -> Reader:
        """Make a streaming call, and read the whole reply, after any reports that the request asked for."""
        retries = Retries(self.channel.endpoint)
        while True:
            with Attempt(self.versions, rpc, model, request.parts) as attempt:
                request_now = request if attempt.parts is request.parts else Messages(attempt.parts)
                messages = self.channel.stream(rpc.stream_name, request_now, retries)
                try:
                    reply = rpc.reply.read_first(next(messages))
                    while progress is not None and reply.head.HasField("progress"):
                        progress(reply.head.progress.done, reply.head.progress.total)
                        reply = rpc.reply.read_first(next(messages))
                    for message in messages:
                        reply.add(message)
                    return attempt.noted(reply)
                except Interrupted as error:
                    retries.pause_after(error)  # The channel pauses, if no other replica is there.
                finally:
                    messages.close()  # If `progress` raised, this stops the server's work.
