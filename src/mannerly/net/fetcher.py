"""Send one admitted request, and say what came of it.

The site sees it at most once: nothing is resent, and no redirect is followed. Whatever a site, a proxy or
the network does comes back as an Answer, never as an exception.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from multidict import CIMultiDict

from mannerly.model import Answer, Fault
from mannerly.net.cookies import Jars
from mannerly.net.departure import Clearance
from mannerly.net.egress import Exit, ExitHealth, Pool, Proxy
from mannerly.net.faults import ExitFailed, Failed, StreamCut
from mannerly.net.message import Message, sendable
from mannerly.net.resolver import Resolver
from mannerly.net.response import Response
from mannerly.net.sessions import Sessions
from mannerly.net.target import Target
from mannerly.parse import codings

__all__ = ["Fetcher", "Request", "StreamCut"]

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
MAX_IDLE = 256


@dataclass(slots=True)
class Request:
    url: str
    """As WHATWG serialises it. It goes on the wire byte for byte."""
    headers: dict[str, str] = field(repr=False)
    """Beyond User-Agent, Accept and Accept-Encoding, or instead of them. Secrets are already expanded."""
    max_size: int
    """Of the decoded body."""
    clearance: Clearance
    may_be_private: bool = False
    wants: Callable[[str], bool] | None = None
    """Given a 2xx answer's Content-Type. False leaves the body unread."""
    jar: Hashable | None = None
    """Whose cookies to send and keep."""
    region: str | None = None
    egress: str | None = None
    """The exit that the budget sticks to."""
    budget: str = ""
    """Spreads the budgets that have no exit yet over the pool."""
    truncate: bool = False
    """Keep the first `max_size` bytes of a longer body instead of failing."""
    method: str = "GET"
    body: bytes | None = None


class Fetcher:
    def __init__(
        self,
        *,
        user_agent: str,
        timeout: float,
        connect_timeout: float,
        concurrency: int,
        exits: Sequence[Exit] = (),
    ) -> None:
        self._timeout = timeout
        self._usual = sendable(
            {"User-Agent": user_agent, "Accept": ACCEPT, "Accept-Encoding": codings.ACCEPTED}
        )
        self._pool = Pool(exits, os.environ)
        self._resolver = Resolver()
        self._sessions = Sessions(self._resolver, user_agent, connect_timeout, min(concurrency, MAX_IDLE))
        self._jars = Jars()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._resolver.close()
        await self._sessions.close()

    async def fetch(self, request: Request) -> Answer:
        """Only a 2xx body is read whole. Any other answer has no fault, and as much body as came at once."""
        answer, started = Answer(), time.monotonic()
        if response := await self._ask(request, answer, self._usual):
            try:
                deadline = started + self._timeout
                if response.status >= 300:
                    answer.body = await response.glimpse(deadline)
                elif request.wants and not request.wants(answer.headers.get("Content-Type", "")):
                    raise Failed(Fault.UNWANTED_TYPE, "the content type is not one that the job asks for")
                else:
                    answer.body = await response.whole(request.max_size, deadline, truncate=request.truncate)
            except Failed as failure:
                answer.fault, answer.detail = failure.fault, str(failure)
            finally:
                response.close()
        answer.elapsed = time.monotonic() - started
        return answer

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[tuple[Answer, AsyncIterator[bytes]]]:
        """A download of any size, as it comes. Only a 2xx answer has chunks; they may raise StreamCut."""
        answer, started = Answer(), time.monotonic()
        response = await self._ask(request, answer, self._usual | {"Accept-Encoding": "identity"})
        try:
            if response and response.status >= 300:
                answer.body = await response.glimpse(started + self._timeout)
            answer.elapsed = time.monotonic() - started
            yield answer, self._chunks(response)
        finally:
            if response:
                response.close()

    async def address(self, host: str) -> str | None:
        """The address that a request would connect to. None if that is unknown, or up to an exit."""
        if not self._pool.is_direct(host):
            return None
        try:
            async with asyncio.timeout(self._timeout):
                return (await self._resolver.addresses(host))[0]
        except (Failed, TimeoutError):
            return None

    def exits_wait(self, region: str | None, url: str | None = None) -> float:
        """Seconds until a request for this region has an exit to try; 0.0 if it has one now.

        Given a URL, or just its origin, a proxy of the environment counts only if that URL needs it.
        """
        now = time.monotonic()
        wait = self._pool.wait(region, now)
        if wait and url:
            with suppress(Failed):
                return self._pool.wait(region, now, Target.of(url))
        return wait

    def exits(self) -> list[ExitHealth]:
        return self._pool.health()

    async def _ask(self, request: Request, answer: Answer, usual: dict[str, str]) -> Response | None:
        """Fill in the answer's status and headers and return the unread rest, or else fill in its fault."""
        try:
            target = Target.of(request.url)
            message = Message(request.method, target, self._headers(request, target, usual), request.body)
            async with asyncio.timeout(self._timeout):
                response = await self._through_any_exit(request, message, answer)
        except TimeoutError:
            answer.fault, answer.detail = Fault.TIMEOUT, f"no answer within {self._timeout:g} s"
            return None
        except Failed as failure:
            answer.fault, answer.detail = failure.fault, str(failure)
            return None
        answer.status, answer.headers = response.status, response.headers
        if request.jar is not None and "Set-Cookie" in response.headers:
            self._jars.keep(request.jar, target, response.headers.getall("Set-Cookie"), time.time())
        return response

    async def _through_any_exit(self, request: Request, message: Message, answer: Answer) -> Response:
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
            answer.egress = proxy.name if proxy else None
            try:
                response = await self._sessions.send(
                    message, proxy, request.may_be_private, request.clearance
                )
            except ExitFailed as failure:
                assert proxy
                proxy.failed(str(failure), time.monotonic())
                tried.append(proxy)
                answer.egress = None
            else:
                if proxy:
                    proxy.worked()
                return response

    def _headers(self, request: Request, target: Target, usual: dict[str, str]) -> CIMultiDict[str]:
        headers = CIMultiDict(Host=target.authority, **usual)
        if request.headers:
            headers.update(sendable(request.headers))
        if request.jar is not None and (cookies := self._jars.header(request.jar, target, time.time())):
            headers["Cookie"] = "; ".join([*headers.getall("Cookie", ()), cookies])
        return headers

    async def _chunks(self, response: Response | None) -> AsyncIterator[bytes]:
        while response and response.status < 300:
            try:
                chunk = await response.read(time.monotonic() + self._timeout)
            except TimeoutError:
                raise StreamCut(f"The download stalled for {self._timeout:g} s") from None
            except Failed as failure:
                raise StreamCut(f"The download was cut: {failure}") from None
            if not chunk:
                return
            yield chunk
