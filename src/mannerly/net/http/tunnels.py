"""Connect through a proxy, and tell its own faults (ProxyFailed) from its not reaching the site (Failed).

aiohttp has no public hook for the first hop alone, so `HttpConnector` overrides `_create_direct_connection`.
"""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import (
    ClientConnectorError,
    ClientError,
    ClientHttpProxyError,
    ClientRequest,
    ClientResponse,
    ClientTimeout,
    TCPConnector,
)
from yarl import URL

from mannerly.model import Fault
from mannerly.net.egress import Proxy
from mannerly.net.faults import Failed, ProxyFailed
from mannerly.net.http.attempt import ATTEMPT, Attempt
from mannerly.net.http.connection import IdleConnections
from mannerly.net.http.connector import PROXY_HOOK, Connector, tcp_options
from mannerly.net.http.errors import explain
from mannerly.net.http.hooks import lost
from mannerly.net.resolver import Resolver

if TYPE_CHECKING:
    from aiohttp.client_proto import ResponseHandler
    from aiohttp.connector import Connection
    from aiohttp.tracing import Trace

_T = TypeVar("_T")


class ProxyConnector(Connector):
    def __init__(self, idle: IdleConnections, proxy: Proxy, timeout: float, **options: Any) -> None:
        super().__init__(idle, **options)
        self._proxy, self._reach_timeout = proxy, timeout

    def _mark(self, transport: asyncio.Transport) -> None:
        """Note that it leads to the proxy. A tunnel inside it has the same local address."""
        ATTEMPT.get().proxy_socket = transport.get_extra_info("sockname")

    def _check_new(self, transport: asyncio.Transport, attempt: Attempt) -> None:
        if not attempt.proxy_socket or attempt.proxy_socket != transport.get_extra_info("sockname"):
            raise lost("the connector's hook for proxies")

    async def _reach(self, first_hop: Awaitable[_T]) -> _T:
        """The site has no part in this step: a fault in it is the proxy's, or this machine's."""
        try:
            async with asyncio.timeout(self._reach_timeout):
                return await first_hop
        except (ClientError, OSError, ValueError, Failed) as error:
            failure = explain(error)
        if failure.fault is Fault.WITHDRAWN:
            raise failure
        raise ProxyFailed("no such host" if failure.fault is Fault.NO_SUCH_HOST else str(failure))

    def _broken_handshake(self, detail: str) -> Exception:
        if self._proxy.proven:  # some proxies hang up when the site is out of reach
            return Failed(Fault.DROPPED, detail)
        return ProxyFailed(f"failed handshake: {detail}")

    def _no_tunnel(self, reason: object, fault: Fault = Fault.DROPPED) -> Failed:
        return Failed(fault, f"exit {self._proxy.name} opened no tunnel to the site ({reason})")


class HttpConnector(ProxyConnector, TCPConnector):
    def __init__(self, resolver: Resolver, idle: IdleConnections, proxy: Proxy, timeout: float) -> None:
        options = tcp_options(resolver, may_be_private=True)  # the user named the proxy
        super().__init__(idle, proxy, timeout, **options)
        self._url = URL(proxy.origin)

    async def connect(
        self, req: ClientRequest, traces: list["Trace"], timeout: ClientTimeout
    ) -> "Connection":
        try:
            return await super().connect(req, traces, timeout)
        except ClientHttpProxyError as refusal:
            if refusal.status in (401, 407):
                raise ProxyFailed(f"it refused our credentials ({refusal.status})") from None
            fault = Fault.TIMEOUT if refusal.status == 504 else Fault.DROPPED
            raise self._no_tunnel(refusal.status, fault) from None
        except ClientConnectorError:  # TLS with the site, inside the tunnel
            raise
        except ClientError as error:
            raise self._broken_handshake(str(explain(error))) from None

    async def _create_direct_connection(
        self, req: ClientRequest, *arguments: Any, **options: Any
    ) -> tuple[asyncio.Transport, "ResponseHandler"]:
        if (req.url.raw_host, req.url.port) != (self._url.raw_host, self._url.port):
            raise lost(PROXY_HOOK)
        ATTEMPT.get().may_dial.add(str(self._url.raw_host).rstrip("."))
        transport, parser = await self._reach(super()._create_direct_connection(req, *arguments, **options))
        self._mark(transport)
        return transport, parser


def refuses_credentials(proxy: Proxy, response: ClientResponse) -> bool:
    """Whether the response to a forwarded request is the proxy's own refusal, and not the site's."""
    if response.status == 407:
        return "Proxy-Authenticate" in response.headers or not proxy.proven  # RFC 9110 §15.5.8
    # Tinyproxy answers a wrong password with 401.
    challenge = response.headers.get("WWW-Authenticate", "")
    return response.status == 401 and not proxy.proven and 'realm="Tinyproxy"' in challenge
