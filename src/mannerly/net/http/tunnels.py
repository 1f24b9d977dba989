"""Connect through a proxy, and tell its own faults (ProxyFailed) from its not reaching the site (Failed).

aiohttp has no public hook for the first hop alone, so both connectors override `_create_direct_connection`.
"""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from aiohttp import (
    ClientConnectorError,
    ClientError,
    ClientHttpProxyError,
    ClientRequest,
    ClientResponse,
    ClientTimeout,
)
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.tracing import Trace

from mannerly.model import Fault
from mannerly.net.egress import Proxy
from mannerly.net.faults import Failed, ProxyFailed, explain
from mannerly.net.http.connector import Connector
from mannerly.net.http.wire import IdleWires
from mannerly.net.resolver import Resolver

_T = TypeVar("_T")


class ProxyConnector(Connector):
    def __init__(self, resolver: Resolver, idle: IdleWires, proxy: Proxy, timeout: float) -> None:
        super().__init__(resolver, idle, may_be_private=True)  # the user named the proxy
        self._names, self._proxy, self._reach_timeout = resolver, proxy, timeout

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


class HttpConnector(ProxyConnector):
    async def connect(self, req: ClientRequest, traces: list[Trace], timeout: ClientTimeout) -> Connection:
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
        self, *arguments: Any, **options: Any
    ) -> tuple[asyncio.Transport, ResponseHandler]:
        return await self._reach(super()._create_direct_connection(*arguments, **options))


def refuses_credentials(proxy: Proxy, response: ClientResponse) -> bool:
    """Whether the response to a forwarded request is the proxy's own refusal, and not the site's."""
    if response.status == 407:
        return "Proxy-Authenticate" in response.headers or not proxy.proven  # RFC 9110 §15.5.8
    # Tinyproxy answers a wrong password with 401.
    challenge = response.headers.get("WWW-Authenticate", "")
    return response.status == 401 and not proxy.proven and 'realm="Tinyproxy"' in challenge
