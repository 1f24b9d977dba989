"""Connect through a SOCKS5 proxy, with python-socks. The proxy resolves the site's name."""

import asyncio
import math
import socket
import ssl
from functools import partial
from typing import Any

from aiohappyeyeballs import start_connection
from aiohttp import ClientRequest
from aiohttp.client_proto import ResponseHandler
from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as SocksClient

from mannerly.net.egress import Proxy
from mannerly.net.faults import ProxyFailed
from mannerly.net.http.connection import IdleConnections
from mannerly.net.http.errors import explain
from mannerly.net.http.hooks import lost
from mannerly.net.http.tunnels import ProxyConnector
from mannerly.net.resolver import Resolver, family

NEXT_ADDRESS_AFTER = 0.25  # RFC 8305 §5
_NO_ADDRESS = "127.0.0.1", -1  # for python-socks, which must use our connection and make none


class SocksConnector(ProxyConnector):
    """It is no TCPConnector, so aiohttp has no way of its own to look up or reach the site."""

    def __init__(self, resolver: Resolver, idle: IdleConnections, proxy: Proxy, timeout: float) -> None:
        super().__init__(idle, proxy, timeout)
        self._names = resolver

    async def _create_connection(self, req: ClientRequest, *_: Any, **__: Any) -> ResponseHandler:
        tunnel = await self._tunnel(await self._reach(self._dial()), req.host, req.port or 0)
        loop, tls = asyncio.get_running_loop(), req.ssl if isinstance(req.ssl, ssl.SSLContext) else None
        transport, parser = await loop.create_connection(
            partial(ResponseHandler, loop), sock=tunnel, ssl=tls, server_hostname=req.server_hostname
        )
        self._mark(transport)
        return parser

    async def _dial(self) -> socket.socket:
        found, port = await self._names.addresses(self._proxy.host), self._proxy.port
        choices = [(family(a), socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (a, port)) for a in found]
        return await start_connection(choices, happy_eyeballs_delay=NEXT_ADDRESS_AFTER)

    async def _tunnel(self, reached: socket.socket, host: str, port: int) -> socket.socket:
        user, _, password = (_Octets(part, "latin-1") for part in self._proxy.credentials.partition(b":"))
        first_hop = _Reached(reached)
        client = SocksClient(ProxyType.SOCKS5, *_NO_ADDRESS, user, password, rdns=True, forward=first_hop)
        try:
            return await client.connect(host, port, timeout=math.inf)  # the session's time-out applies
        except UnicodeEncodeError:
            raise lost("its way to encode a login", "python-socks") from None
        except ProxyError as error:
            if error.error_code:
                raise self._no_tunnel(str(error).lower()) from None
            if "authentication" in str(error):
                raise ProxyFailed("it refused our credentials") from None
            raise self._broken_handshake(str(error).lower()) from None
        except OSError as error:
            raise self._broken_handshake(str(explain(error))) from None
        finally:
            if not first_hop.is_used:
                reached.close()
                raise lost("Proxy(forward=)", "python-socks")


class _Reached(SocksClient):
    """A first hop that is already made, so that our resolver serves it and its faults are told apart."""

    def __init__(self, reached: socket.socket) -> None:
        self._reached, self.is_used = reached, False

    async def connect(self, *_: Any, **__: Any) -> socket.socket:
        self.is_used = True
        return self._reached


class _Octets(str):
    """One character a byte. python-socks would encode a login as ASCII, and fail on any other."""

    def encode(self, *_: Any, **__: Any) -> bytes:
        return super().encode("latin-1")
