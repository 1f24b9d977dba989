"""Send one admitted request, and say what came of it.

The site sees it at most once: nothing is resent, and no redirect is followed. Whatever a site, a proxy or
the network does comes back as a Response, never as an exception. A fault of this machine or of
its libraries is a MachineError.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Hashable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from typing import Self

from multidict import CIMultiDict

from mannerly.errors import MachineError
from mannerly.model import Fault, Response
from mannerly.net.cookies import Jars, joined
from mannerly.net.egress import Proxy, ProxyConfig, ProxyHealth
from mannerly.net.faults import Failed, ProxyFailed, StreamCut
from mannerly.net.http import hooks
from mannerly.net.http.response import IncomingResponse
from mannerly.net.http.sessions import Sessions
from mannerly.net.memory import OUT_OF_MEMORY, MemoryLimit, Reservation
from mannerly.net.message import Message, Target, sendable
from mannerly.net.resolver import Resolver
from mannerly.net.system_proxy import proxy_pool
from mannerly.net.transport import Request
from mannerly.parse import codings

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
MAX_IDLE = 256


class HttpTransport:
    def __init__(
        self,
        *,
        user_agent: str,
        timeout: float,
        connect_timeout: float,
        concurrency: int,
        exits: Sequence[ProxyConfig] = (),
        served: Sequence[str] = (),
    ) -> None:
        self._timeout = timeout
        self._usual = sendable(
            {"User-Agent": user_agent, "Accept": ACCEPT, "Accept-Encoding": codings.ACCEPTED}
        )
        self._pool = proxy_pool(exits)
        hooks.check_aiohttp()
        if self._pool.has_socks:
            hooks.check_python_socks()
        self._resolver = Resolver(served)
        self._sessions = Sessions(self._resolver, user_agent, connect_timeout, min(concurrency, MAX_IDLE))
        self._jars = Jars()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self._resolver.close()
        await self._sessions.close()

    async def fetch(self, request: Request) -> Response:
        """Only a 2xx body is read whole. Any other has no fault, and as much body as came at once."""
        response, started = Response(), time.monotonic()
        reservation = request.reservation or MemoryLimit().reserve()
        try:
            if incoming := await self._send(request, response, self._usual):
                with closing(incoming):
                    response.body = await _body(request, incoming, started + self._timeout, reservation)
        except Failed as failure:
            response.fault, response.detail = failure.fault, str(failure)
        except MemoryError:
            raise MachineError(OUT_OF_MEMORY) from None
        finally:
            reservation.finish(len(response.body))
        response.elapsed = time.monotonic() - started - reservation.waited
        return response

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[tuple[Response, AsyncIterator[bytes]]]:
        """A download of any size, as it comes. Only a 2xx response has chunks; they may raise StreamCut."""
        response, started = Response(), time.monotonic()
        incoming = await self._send(request, response, self._usual | {"Accept-Encoding": "identity"})
        try:
            if incoming and incoming.status >= 300:
                response.body = await incoming.preview(started + self._timeout)
            response.elapsed = time.monotonic() - started
            yield response, self._chunks(incoming)
        except MemoryError:
            raise MachineError(OUT_OF_MEMORY) from None
        finally:
            if incoming:
                incoming.close()

    async def address(self, host: str) -> str | None:
        """The address that a request would connect to. None if that is unknown, or up to a proxy."""
        if not self._pool.is_direct(host):
            return None
        try:
            async with asyncio.timeout(self._timeout):
                return (await self._resolver.addresses(host))[0]
        except (Failed, TimeoutError):
            return None

    def proxy_wait(self, region: str | None, url: str | None = None) -> float:
        """Seconds until a request for this region has a proxy to try; 0.0 if it has one now.

        Given a URL, or just its origin, a proxy of the environment counts only if that URL needs it.
        """
        now = time.monotonic()
        wait = self._pool.wait(region, now)
        if wait and url:
            with suppress(Failed):
                return self._pool.wait(region, now, Target.of(url))
        return wait

    def script_cookies(self, jar: Hashable, url: str) -> list[str]:
        return self._jars.for_scripts(jar, Target.of(url), time.time())

    def proxies(self) -> list[ProxyHealth]:
        return self._pool.health()

    async def _send(
        self, request: Request, response: Response, usual: dict[str, str]
    ) -> IncomingResponse | None:
        """Fill in the response's status and headers and return the unread rest, or else fill in its fault."""
        try:
            target = Target.of(request.url)
            message = Message(request.method, target, self._headers(request, target, usual), request.body)
            async with asyncio.timeout(self._timeout):
                incoming = await self._through_any_proxy(request, message, response)
        except TimeoutError:
            response.fault, response.detail = Fault.TIMEOUT, f"no answer within {self._timeout:g} s"
            return None
        except Failed as failure:
            response.fault, response.detail = failure.fault, str(failure)
            return None
        response.status, response.headers = incoming.status, incoming.headers
        if request.jar is not None and "Set-Cookie" in incoming.headers:
            self._jars.keep(request.jar, target, incoming.headers.getall("Set-Cookie"), time.time())
        return incoming

    async def _through_any_proxy(
        self, request: Request, message: Message, response: Response
    ) -> IncomingResponse:
        tried: list[Proxy] = []
        while True:
            proxy = self._pool.choose(
                message.target,
                time.monotonic(),
                region=request.region,
                sticks_to=request.egress,
                budget=request.budget,
                tried=tried,
            )
            response.egress = proxy.name if proxy else None
            try:
                incoming = await self._sessions.send(message, proxy, request.may_be_private, request.guard)
            except ProxyFailed as failure:
                assert proxy
                proxy.failed(str(failure), time.monotonic())
                tried.append(proxy)
                response.egress = None
            else:
                if proxy:
                    proxy.worked()
                return incoming

    def _headers(self, request: Request, target: Target, usual: dict[str, str]) -> CIMultiDict[str]:
        headers = CIMultiDict(Host=target.authority, **usual)
        if request.headers:
            headers.update(sendable(request.headers))
        if request.jar is not None and (cookies := self._jars.header(request.jar, target, time.time())):
            given = headers.get("Cookie")
            headers["Cookie"] = (
                joined(given, cookies, is_from_browser=request.is_from_browser) if given else cookies
            )
        return headers

    async def _chunks(self, incoming: IncomingResponse | None) -> AsyncIterator[bytes]:
        while incoming and incoming.status < 300:
            try:
                chunk = await incoming.read(time.monotonic() + self._timeout)
            except TimeoutError:
                raise StreamCut(f"The download stalled for {self._timeout:g} s") from None
            except Failed as failure:
                raise StreamCut(f"The download was cut: {failure}") from None
            if not chunk:
                return
            yield chunk


async def _body(request: Request, incoming: IncomingResponse, deadline: float, memory: Reservation) -> bytes:
    if incoming.status >= 300:
        return await incoming.preview(deadline)
    if request.wants and not request.wants(incoming.headers.get("Content-Type", "")):
        raise Failed(Fault.UNWANTED_TYPE, "the content type is not one that the job asks for")
    return await incoming.whole(request.max_size, deadline, memory, truncate=request.truncate)
