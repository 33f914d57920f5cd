"""Requests and replies of any size, over one channel."""

from collections.abc import Iterable
from contextlib import suppress

from vicinal.client.channel import Channel
from vicinal.client.endpoint import Endpoint
from vicinal.client.progress import Messages
from vicinal.values.job import Progress
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, one_message
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import ReplyTooLarge


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.channel = Channel(endpoint)

    def call(self, rpc: Rpc, request: Iterable[Part], *, short_reply: bool = True) -> Reader:
        """Make a unary call if the request fits one and the reply is likely to; otherwise, stream."""
        parts = list(request)
        if short_reply and (message := one_message(parts)) is not None:
            with suppress(ReplyTooLarge):
                return rpc.reply.read(self.channel.unary(rpc.name, message))
        return self.exchange(rpc, Messages(parts))

    def exchange(self, rpc: Rpc, request: Messages, progress: Progress | None = None) -> Reader:
        """Make a streaming call, and read the whole reply, after any reports that the request asked for."""
        messages = self.channel.stream(rpc.stream_name, request)
        try:
            reply = rpc.reply.read_first(next(messages))
            while progress is not None and reply.head.HasField("progress"):
                progress(reply.head.progress.done, reply.head.progress.total)
                reply = rpc.reply.read_first(next(messages))
            for message in messages:
                reply.add(message)
        finally:
            messages.close()  # If `progress` raised, this stops the server's work.
        return reply
