"""aiohttp, with everything turned off that would resend, rewrite or add to a request or its response.

Each proxy has a session of its own, so a kept connection never serves a request that could not open it.
"""

import asyncio
import math
import re
import ssl
from functools import cached_property
from typing import Any

from aiohttp import ClientSession, ClientTimeout, DummyCookieJar
from yarl import URL

from mannerly.model import Fault, Headers
from mannerly.net.egress import Proxy
from mannerly.net.faults import Failed, ProxyFailed
from mannerly.net.http.attempt import ATTEMPT, Attempt, GuardedRequest, never_resend
from mannerly.net.http.connection import MAX_HEAD, IdleConnections
from mannerly.net.http.connector import Connector, DirectConnector
from mannerly.net.http.errors import explain
from mannerly.net.http.response import IncomingResponse
from mannerly.net.http.tunnels import HttpConnector, refuses_credentials
from mannerly.net.message import Message
from mannerly.net.resolver import Resolver
from mannerly.net.tls import client_context
from mannerly.net.transport import SendGuard
from mannerly.parse.urls import is_private

_IMPATIENT = re.compile(r"timeout=[01]\b")


class Sessions:
    def __init__(self, resolver: Resolver, user_agent: str, connect_timeout: float, max_idle: int) -> None:
        self._resolver, self._user_agent, self._connect_timeout = resolver, user_agent, connect_timeout
        self._idle = IdleConnections(max_idle)
        self._sessions: dict[tuple[Proxy | None, bool], ClientSession] = {}

    async def send(
        self, message: Message, proxy: Proxy | None, may_be_private: bool, guard: SendGuard
    ) -> IncomingResponse:
        """Up to the response's head. Raises Failed or ProxyFailed."""
        target, key = message.target, (proxy, may_be_private)
        if not may_be_private and is_private(target.bare_host):
            raise Failed(Fault.PRIVATE_ADDRESS, f"{target.host} is a private address")
        forwarded = proxy is not None and proxy.forwards(target)
        attempt = Attempt((proxy, target.scheme, target.authority), guard, forwarded)
        if proxy is None:
            attempt.may_dial.add(target.bare_host.rstrip("."))
        token = ATTEMPT.set(attempt)
        try:
            session = self._sessions.get(key) or self._sessions.setdefault(key, self._open(*key))
            # With the query left in the path, yarl keeps even a bare "?".
            url = URL.build(scheme=target.scheme, authority=target.authority, path=target.path, encoded=True)
            response = await session.request(message.method, url, **self._options(message, proxy))
            if proxy and forwarded and refuses_credentials(proxy, response):
                attempt.with_proxy_since = None  # it goes no further
                response.close()
                raise ProxyFailed(f"it refused our credentials ({response.status})")
        except (Failed, ValueError) as error:
            connection = attempt.connection
            if connection and connection.requests > 1:
                self._idle.distrust(attempt.route)
            raise (connection and connection.failure) or explain(error) from None
        finally:
            ATTEMPT.reset(token)
            attempt.end()
        assert attempt.connection
        attempt.connection.keep_alive = not _may_hang_up(response.headers, forwarded)
        return IncomingResponse(response, attempt.connection)

    async def close(self) -> None:
        self._idle.close()
        while self._sessions:
            await self._sessions.popitem()[1].close()
        await asyncio.sleep(0)  # the loop closes sockets on its next turn

    def _options(self, message: Message, proxy: Proxy | None) -> dict[str, Any]:
        target = message.target
        options: dict[str, Any] = {"headers": message.headers, "allow_redirects": False}
        if message.body is not None or message.method != "GET":
            options.update(data=message.body, skip_auto_headers=["Content-Type"])
        if target.scheme == "https":
            options.update(ssl=self._tls, server_hostname=target.bare_host.removesuffix("."))  # RFC 6066 §3
        if proxy and not proxy.socks:
            options["proxy"] = proxy.origin
            if proxy.forwards(target):
                options["headers"] = {**message.headers, **proxy.authorization()}
            else:
                options["proxy_headers"] = {"User-Agent": self._user_agent, **proxy.authorization()}
            if proxy.scheme == "https":
                options["ssl"] = self._tls
        return options

    def _open(self, proxy: Proxy | None, may_be_private: bool) -> ClientSession:
        hops = 2 if proxy else 1
        return ClientSession(
            connector=self._connector(proxy, may_be_private),
            timeout=ClientTimeout(connect=hops * self._connect_timeout, ceil_threshold=math.inf),
            request_class=GuardedRequest,
            middlewares=[never_resend],
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            trust_env=False,
            max_line_size=MAX_HEAD,  # HttpConnection bounds the head as a whole
            max_field_size=MAX_HEAD,
            max_headers=MAX_HEAD,
        )

    def _connector(self, proxy: Proxy | None, may_be_private: bool) -> Connector:
        if not proxy:
            return DirectConnector(self._resolver, self._idle, may_be_private=may_be_private)
        if not proxy.socks:
            return HttpConnector(self._resolver, self._idle, proxy, self._connect_timeout)
        from mannerly.net.http.socks import SocksConnector

        return SocksConnector(self._resolver, self._idle, proxy, self._connect_timeout)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return client_context()


def _may_hang_up(headers: Headers, forwarded: bool) -> bool:
    """Whether the next request could meet a closing connection, and lose an attempt to it."""
    if (
        forwarded and "keep-alive" not in headers.get("Connection", "").lower()
    ):  # Tinyproxy closes unannounced
        return True
    return "Keep-Alive" in headers and bool(_IMPATIENT.search(headers["Keep-Alive"]))
