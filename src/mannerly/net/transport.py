"""What the gate needs of whatever sends its requests. `net.http` provides it."""

from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from mannerly.model import Response
from mannerly.net.egress import ProxyHealth
from mannerly.net.memory import Reservation


class SendGuard(NamedTuple):
    may_leave: Callable[[], bool]
    """Asked when the connection is up, and again for each further proxy. False withdraws the request."""
    has_left: Callable[[float], None]
    """Told once nothing but the network can delay the request, with the seconds since it was written."""


@dataclass(slots=True)
class Request:
    url: str
    """As WHATWG serialises it. It is sent byte for byte."""
    headers: dict[str, str] = field(repr=False)
    """Beyond User-Agent, Accept and Accept-Encoding, or instead of them. Secrets are already expanded."""
    max_size: int
    """Of the decoded body."""
    guard: SendGuard
    may_be_private: bool = False
    wants: Callable[[str], bool] | None = None
    """Given a 2xx response's Content-Type. False leaves the body unread."""
    jar: Hashable | None = None
    """Whose cookies to send and keep."""
    is_from_browser: bool = False
    """Then its own cookies replace the jar's of the same names."""
    region: str | None = None
    egress: str | None = None
    """The proxy that the budget sticks to."""
    budget: str = ""
    """Spreads the budgets that have no proxy yet over the pool."""
    truncate: bool = False
    """Keep the first `max_size` bytes of a longer body instead of failing."""
    method: str = "GET"
    body: bytes | None = None
    reservation: Reservation | None = None
    """Grows as the response's body is read. The caller releases it."""


class Transport(Protocol):
    """Sends each request at most once, follows no redirect, and raises nothing for what a site does.

    A fault of this machine or of its libraries is a MachineError, which must end the run.
    """

    async def fetch(self, request: Request) -> Response: ...

    def stream(self, request: Request) -> AbstractAsyncContextManager[tuple[Response, AsyncIterator[bytes]]]:
        """A download of any size, as it comes."""

    async def aclose(self) -> None: ...

    async def address(self, host: str) -> str | None:
        """The address that a request would connect to. None if that is unknown, or up to a proxy."""

    def proxy_wait(self, region: str | None, url: str | None = None) -> float:
        """Seconds until a request for this region has a proxy to try; 0.0 if it has one now."""

    def script_cookies(self, jar: Hashable, url: str) -> list[str]:
        """As Set-Cookie lines: the cookies that a page at `url` may read."""

    def proxies(self) -> list[ProxyHealth]: ...
