"""One request's way through aiohttp: our middleware, then our connector, then our request's `send`.

Each of these hooks refuses to go on unless the one before it was called. The gate is asked just before the
request is written, and told when the site has it.
"""

import time
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aiohttp import ClientError, ClientHandlerType, ClientRequest, ClientResponse

from mannerly.net.http.connection import HttpConnection
from mannerly.net.http.errors import explain
from mannerly.net.http.hooks import lost
from mannerly.net.transport import SendGuard

if TYPE_CHECKING:
    from aiohttp.connector import Connection

HOOKS = MIDDLEWARE, CONNECT, SEND = (
    "ClientSession(middlewares=)",
    "BaseConnector.connect",
    "ClientRequest.send",
)


@dataclass(slots=True)
class Attempt:
    route: Hashable
    guard: SendGuard
    is_forwarded: bool
    """By a proxy that takes the request first, and then looks the site up and connects to it."""
    hooks_passed: int = 0
    may_dial: set[str] = field(default_factory=set)
    """The only name that aiohttp may look up, and the only addresses that it may connect to."""
    proxy_socket: object = None
    """The local address of the connection that the proxy's hook has made."""
    connection: HttpConnection | None = None
    """What the request is sent on, once the gate has agreed."""
    with_proxy_since: float | None = None

    def enter(self, hook: str) -> None:
        if self.hooks_passed == len(HOOKS):
            raise lost("the way to stop it from repeating a request")
        if hook != HOOKS[self.hooks_passed]:
            raise lost(HOOKS[self.hooks_passed])
        self.hooks_passed += 1

    def require(self, hook: str) -> None:
        if hook not in HOOKS[: self.hooks_passed]:
            raise lost(hook)

    def written(self) -> None:
        """Only now, because the process may stall between the question and the write."""
        if self.is_forwarded:
            self.with_proxy_since = time.monotonic()
        else:
            self.guard.has_left(0.0)

    def end(self) -> None:
        """The response's head has come, or never will."""
        if self.connection and self.hooks_passed < len(HOOKS):
            self.connection.close()
            raise lost(SEND)
        if self.with_proxy_since is not None:  # nothing sooner shows that a proxy no longer holds the request
            self.guard.has_left(time.monotonic() - self.with_proxy_since)


ATTEMPT: ContextVar[Attempt] = ContextVar("attempt")
"""aiohttp passes nothing of the caller's on to a connector or a request."""


async def never_resend(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """aiohttp repeats a request whose connection dropped, unless the error is none of its own."""
    ATTEMPT.get().enter(MIDDLEWARE)
    try:
        return await send(request)
    except (ClientError, OSError) as error:
        raise explain(error) from None


class GuardedRequest(ClientRequest):
    async def send(self, conn: "Connection") -> ClientResponse:
        attempt = ATTEMPT.get()
        attempt.enter(SEND)
        assert attempt.connection
        attempt.connection.allow_writing()
        response = await super().send(conn)
        if self.body:  # a task writes it with the head, on Python 3.11 not before the loop's next turn
            self.loop.call_soon(attempt.written)
        else:
            attempt.written()
        return response
