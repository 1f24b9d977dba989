"""Give aiohttp a connection that is fit for the request, and ask at the last moment whether it may leave."""

import socket
from collections.abc import Hashable
from functools import partial

from aiohttp import ClientRequest, ClientTimeout, TCPConnector
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.tracing import Trace

from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.http.departure import DEPARTURE
from mannerly.net.http.wire import IdleWires, Wire
from mannerly.net.resolver import Resolver, family
from mannerly.parse.urls import is_private

IDLE_SECONDS = 1.5  # above the default gap of 1 s, and below common servers' shortest patience, 2 s


class Connector(TCPConnector):
    def __init__(self, resolver: Resolver, idle: IdleWires, *, may_be_private: bool) -> None:
        super().__init__(
            resolver=_Addresses(resolver, may_be_private),
            use_dns_cache=False,
            keepalive_timeout=IDLE_SECONDS,
            limit=0,  # admission bounds the requests in flight
        )
        self._idle, self._may_be_private = idle, may_be_private

    async def connect(self, req: ClientRequest, traces: list[Trace], timeout: ClientTimeout) -> Connection:
        """aiohttp sends the request as soon as this returns."""
        departure = DEPARTURE.get()
        while True:
            connection = await super().connect(req, traces, timeout)
            try:
                if wire := self._fit_wire(connection, departure.route):
                    if not departure.guard.may_leave():
                        raise Failed(Fault.WITHDRAWN, "the admission lapsed while connecting")
                    wire.expect_response()
                    departure.wire = wire
                    return connection
            except BaseException:
                connection.close()
                raise
            connection.close()

    def _fit_wire(self, connection: Connection, route: Hashable) -> Wire | None:
        """None for a kept connection that is not to be trusted."""
        transport, parser = connection.transport, connection.protocol
        if transport is None or parser is None or transport.is_closing():
            raise Failed(Fault.DROPPED, "the connection closed before the request")
        kept = transport.get_protocol()
        wire = kept if isinstance(kept, Wire) else Wire(transport, parser, self._idle)
        connection.add_callback(partial(_put_away, wire, parser))
        if wire is kept:
            return wire if wire.reusable and not parser.should_close and self._idle.trusts(route) else None
        peer = transport.get_extra_info("peername")
        if parser.should_close or not peer:
            raise Failed(Fault.DROPPED, "the server broke off before the request")
        if not self._may_be_private and is_private(peer[0]):
            raise Failed(Fault.PRIVATE_ADDRESS, f"the connection led to the private address {peer[0]}")
        return wire


def _put_away(wire: Wire, parser: ResponseHandler) -> None:
    if parser.should_close:
        wire.close()
    wire.rest()


class _Addresses(AbstractResolver):
    """Only those that may be connected to, so that a private one sees not even a handshake."""

    def __init__(self, resolver: Resolver, may_be_private: bool) -> None:
        self._resolver, self._may_be_private = resolver, may_be_private

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._resolver.addresses(host)
        allowed = [address for address in found if self._may_be_private or not is_private(address)]
        if not allowed:
            raise Failed(Fault.PRIVATE_ADDRESS, f"{host} leads to the private address {found[0]}")
        return [_result(host, address, port) for address in allowed]

    async def close(self) -> None:
        """The resolver is shared, and its owner closes it."""


def _result(host: str, address: str, port: int) -> ResolveResult:
    return ResolveResult(hostname=host, host=address, port=port, family=family(address), proto=0, flags=0)
