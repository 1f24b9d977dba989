"""Give aiohttp a connection that is fit for the request, and ask at the last moment whether it may leave."""

import asyncio
import socket
from functools import partial
from typing import TYPE_CHECKING, Any

from aiohappyeyeballs import AddrInfoType
from aiohttp import BaseConnector, ClientRequest, ClientTimeout, TCPConnector
from aiohttp.abc import AbstractResolver, ResolveResult

from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.http.attempt import ATTEMPT, CONNECT, Attempt
from mannerly.net.http.connection import HttpConnection, IdleConnections
from mannerly.net.http.hooks import lost
from mannerly.net.resolver import Resolver, family
from mannerly.parse.urls import is_private

if TYPE_CHECKING:
    from aiohttp.client_proto import ResponseHandler
    from aiohttp.connector import Connection
    from aiohttp.tracing import Trace

IDLE_SECONDS = 1.5  # above the default gap of 1 s, and below common servers' shortest patience, 2 s
PROXY_HOOK = "TCPConnector._create_direct_connection"


class Connector(BaseConnector):
    """Checks the connections that a subclass makes."""

    def __init__(self, idle: IdleConnections, **options: Any) -> None:
        # No limit of its own: admission bounds the requests in flight.
        super().__init__(keepalive_timeout=IDLE_SECONDS, limit=0, **options)
        self._idle = idle

    async def connect(
        self, req: ClientRequest, traces: list["Trace"], timeout: ClientTimeout
    ) -> "Connection":
        """aiohttp sends the request as soon as this returns."""
        attempt = ATTEMPT.get()
        attempt.enter(CONNECT)
        while True:
            try:
                acquired = await super().connect(req, traces, timeout)
            except NotImplementedError as error:
                raise lost("BaseConnector._create_connection") from error
            try:
                if connection := self._usable(acquired, attempt):
                    if not attempt.guard.may_leave():
                        raise Failed(Fault.WITHDRAWN, "the admission lapsed while connecting")
                    connection.expect_response()
                    attempt.connection = connection
                    return acquired
            except BaseException:
                acquired.close()
                raise
            acquired.close()

    def _check_new(self, transport: asyncio.Transport, attempt: Attempt) -> None:
        """Raise unless a new connection leads where it should."""
        raise NotImplementedError

    def _usable(self, acquired: "Connection", attempt: Attempt) -> HttpConnection | None:
        """None for a kept connection that is not to be trusted."""
        transport, parser = acquired.transport, acquired.protocol
        if transport is None or parser is None or transport.is_closing():
            raise Failed(Fault.DROPPED, "the connection closed before the request")
        kept = transport.get_protocol()
        if kept is not parser and not isinstance(kept, HttpConnection):
            raise lost("the connection's protocol")
        connection = (
            kept if isinstance(kept, HttpConnection) else HttpConnection(transport, parser, self._idle)
        )
        acquired.add_callback(partial(_release, connection, parser))
        if connection is kept:
            if connection.reusable and connection not in self._idle:
                raise lost("Connection.add_callback")
            is_sound = connection.reusable and not parser.should_close
            return connection if is_sound and self._idle.trusts(attempt.route) else None
        if parser.should_close or not transport.get_extra_info("peername"):
            raise Failed(Fault.DROPPED, "the server broke off before the request")
        self._check_new(transport, attempt)
        return connection


class DirectConnector(Connector, TCPConnector):
    def __init__(self, resolver: Resolver, idle: IdleConnections, *, may_be_private: bool) -> None:
        super().__init__(idle, **tcp_options(resolver, may_be_private=may_be_private))
        self._may_be_private = may_be_private

    def _check_new(self, transport: asyncio.Transport, attempt: Attempt) -> None:
        peer = transport.get_extra_info("peername")[0]
        if not self._may_be_private and is_private(peer):
            raise Failed(Fault.PRIVATE_ADDRESS, f"the connection led to the private address {peer}")


def tcp_options(resolver: Resolver, *, may_be_private: bool) -> dict[str, Any]:
    """Make a TCPConnector look up and connect to only what the attempt may dial."""
    addresses = _Addresses(resolver, may_be_private)
    return {"resolver": addresses, "use_dns_cache": False, "socket_factory": _open_socket}


def _open_socket(address: AddrInfoType) -> socket.socket:
    kind, style, protocol, _, (host, *_) = address
    _require_dialable(host, "TCPConnector(resolver=)")
    return socket.socket(kind, style, protocol)


def _require_dialable(host: str, hook: str) -> None:
    attempt = ATTEMPT.get()
    attempt.require(CONNECT)
    if host.rstrip(".") not in attempt.may_dial:
        raise lost(hook if attempt.may_dial else PROXY_HOOK)


def _release(connection: HttpConnection, parser: "ResponseHandler") -> None:
    if parser.should_close:
        connection.close()
    connection.release()


class _Addresses(AbstractResolver):
    """Only those that may be connected to, so that a private one sees not even a handshake."""

    def __init__(self, resolver: Resolver, may_be_private: bool) -> None:
        self._resolver, self._may_be_private = resolver, may_be_private

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        _require_dialable(host, PROXY_HOOK)
        found = await self._resolver.addresses(host)
        allowed = [address for address in found if self._may_be_private or not is_private(address)]
        if not allowed:
            raise Failed(Fault.PRIVATE_ADDRESS, f"{host} leads to the private address {found[0]}")
        ATTEMPT.get().may_dial.update(allowed)
        return [_result(host, address, port) for address in allowed]

    async def close(self) -> None:
        """The resolver is shared, and its owner closes it."""


def _result(host: str, address: str, port: int) -> ResolveResult:
    return ResolveResult(hostname=host, host=address, port=port, family=family(address), proto=0, flags=0)
