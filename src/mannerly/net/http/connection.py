"""What stands between a socket and aiohttp's parser, and the bounded pool of idle sockets.

Left alone, aiohttp bounds neither a head's whole size nor its idle connections. It also loses a good head
to a flaw later in the same packet, and an error's status to a head that never ends.
"""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.http.hooks import lost

if TYPE_CHECKING:
    from aiohttp.client_proto import ResponseHandler

MAX_HEAD = 256 * 1024  # Chrome's limit
ERROR_HEAD_SECONDS = 2.0
MAX_DISTRUSTED = 10_000

_HEAD_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"\s*(?:HTTP/[0-9.]{1,3} [01]|\Z)")
_ERROR = re.compile(rb"HTTP/[0-9.]{1,3} [45].*\n")


class HttpConnection(asyncio.Protocol):
    """Hands aiohttp each final head whole and by itself, and then the body as it comes."""

    def __init__(
        self, transport: asyncio.Transport, parser: "ResponseHandler", idle: "IdleConnections"
    ) -> None:
        self.requests = 0
        self.keep_alive = True
        """It may carry another request."""
        self.failure: Failed | None = None
        self.on_loss: Callable[[Exception | None], None] | None = None
        self._transport, self._parser, self._idle = transport, parser, idle
        self._open = True
        self._head: bytearray | None = None  # None unless a head is due
        self._room = MAX_HEAD
        self._closing: asyncio.TimerHandle | None = None
        transport.set_protocol(self)

    @property
    def reusable(self) -> bool:
        return self._open and self.keep_alive

    def expect_response(self) -> None:
        self._idle.remove(self)
        self.requests += 1
        self._head, self._room = bytearray(), MAX_HEAD
        self._parser.transport = None  # so aiohttp cannot write unless it calls our `send`

    def allow_writing(self) -> None:
        self._parser.transport = self._transport
        if self._transport.get_protocol() is not self:
            raise lost("the connection's protocol")

    def release(self) -> None:
        self._head = self.on_loss = None
        if self._open:
            self._idle.add(self)

    def close(self) -> None:
        """Without TLS's shutdown, which could hold the socket for half a minute."""
        if self._open:
            self._open = False
            self._close_in(0)  # asyncio's TLS does not survive an abort in the middle of a read

    def data_received(self, data: bytes) -> None:
        if not self._open:
            return
        if self._head is not None:
            self._read_head(self._head, data)
        elif self in self._idle:  # it would pass for the next request's response
            self.close()
        else:
            self._parser.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._open = False
        self._idle.remove(self)
        self._cancel_closing()
        if self._head and _ERROR.match(self._head):  # a 429 must not be lost
            self._feed_head(self._head[: self._head.rindex(b"\n") + 1] + b"\r\n")
        if on_loss := self.on_loss:
            self.on_loss = None
            on_loss(exc)
        self._parser.connection_lost(exc)

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()

    def _read_head(self, held: bytearray, packet: bytes) -> None:
        start, searched = 0, max(0, len(held) - 2)
        if held:
            held += packet
        data = held or packet  # nearly every head is whole in its first packet, which then needs no copy
        while found := _HEAD_END.search(data, searched, self._room):
            end = found.end()
            if not _INTERIM.match(data, start, end):
                self._feed_head(data[start:end])
                self._parser.data_received(bytes(data[end:]))
                return
            start = searched = end
        self._room -= start
        if start or not held:
            held[:] = data[start:]
        if len(held) > self._room:
            self.failure = Failed(Fault.DROPPED, f"the answer's headers are over {MAX_HEAD:,} bytes")
            del held[self._room :]
            self.close()
        elif not self._closing and _ERROR.match(held):
            self._close_in(ERROR_HEAD_SECONDS)

    def _feed_head(self, head: bytes | bytearray) -> None:
        self._head = None
        self._cancel_closing()
        self._parser.data_received(bytes(head))

    def _close_in(self, seconds: float) -> None:
        self._cancel_closing()
        self._closing = asyncio.get_running_loop().call_later(seconds, self._transport.abort)

    def _cancel_closing(self) -> None:
        if self._closing:
            self._closing.cancel()
            self._closing = None


class IdleConnections:
    """aiohttp picks and ages the idle connections. This closes the oldest when there are too many."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._connections: OrderedDict[HttpConnection, None] = OrderedDict()
        self._distrusted: OrderedDict[Hashable, None] = OrderedDict()

    def __contains__(self, connection: HttpConnection) -> bool:
        return connection in self._connections

    def add(self, connection: HttpConnection) -> None:
        self._connections[connection] = None
        if len(self._connections) > self._limit:
            self._connections.popitem(last=False)[0].close()

    def remove(self, connection: HttpConnection) -> None:
        self._connections.pop(connection, None)

    def trusts(self, route: Hashable) -> bool:
        return route not in self._distrusted

    def distrust(self, route: Hashable) -> None:
        """A kept connection cost an attempt: from now on, this route gets a new one each time."""
        self._distrusted[route] = None
        if len(self._distrusted) > MAX_DISTRUSTED:
            self._distrusted.popitem(last=False)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[0].close()
