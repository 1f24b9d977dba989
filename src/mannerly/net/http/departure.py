"""The moment when a request leaves. The gate is asked just before it, and told when the site has it."""

import time
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass

from aiohttp import ClientRequest, ClientResponse
from aiohttp.connector import Connection

from mannerly.net.http.wire import Wire
from mannerly.net.transport import SendGuard


@dataclass(slots=True)
class Departure:
    route: Hashable
    guard: SendGuard
    is_forwarded: bool
    """By a proxy that takes the request first, and then looks the site up and connects to it."""
    wire: Wire | None = None
    """What the request left on, once it has."""
    with_proxy_since: float | None = None

    def written(self) -> None:
        """Only now, because the process may stall between the question and the write."""
        if self.is_forwarded:
            self.with_proxy_since = time.monotonic()
        else:
            self.guard.has_left(0.0)

    def answered_or_given_up(self) -> None:
        """Nothing sooner shows that a proxy no longer holds the request."""
        if self.with_proxy_since is not None:
            self.guard.has_left(time.monotonic() - self.with_proxy_since)


DEPARTURE: ContextVar[Departure] = ContextVar("departure")
"""aiohttp passes nothing of the caller's on to a connector or a request."""


class ReportedRequest(ClientRequest):
    async def send(self, conn: Connection) -> ClientResponse:
        departure = DEPARTURE.get()
        response = await super().send(conn)
        if self.body:  # a task writes it with the head, on Python 3.11 not before the loop's next turn
            self.loop.call_soon(departure.written)
        else:
            departure.written()
        return response
