"""A transport for httpx."""

import asyncio
from collections.abc import AsyncIterable, Iterable
from typing import Any

import httpx

from mannerly.adapters import common
from mannerly.client.gateway import Gateway
from mannerly.gate.request import Call
from mannerly.model import Fault, Response
from mannerly.store.opening import Place


class _Cut(httpx.RemoteProtocolError, httpx.NetworkError):
    """httpx raises the first for a body that ends early. Any `Unreachable` is also the second."""


_ERRORS = common.Errors(
    httpx.RequestError, httpx.ConnectError, {Fault.TIMEOUT: httpx.ReadTimeout, Fault.CUT: _Cut}
)


class HttpxTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """For `httpx.Client`, and for `httpx.AsyncClient` under asyncio. It takes what `Client` takes."""

    def __init__(self, origin: str | None = None, *, store: Place | None = None, **keys: Any) -> None:
        self._gateway = Gateway(origin, store, keys)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        assert isinstance(request.stream, Iterable)
        upload = bytearray()
        for piece in request.stream:
            common.gather(upload, piece)
        call = self._call(request, upload)
        with common.also_raising(_ERRORS):
            return _response(request, call, self._gateway.ask(call))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        assert isinstance(request.stream, AsyncIterable)
        upload = bytearray()
        async for piece in request.stream:
            common.gather(upload, piece)
        call = self._call(request, upload)
        with common.also_raising(_ERRORS):
            return _response(request, call, await self._gateway.ask_async(call))

    def close(self) -> None:
        self._gateway.release()

    async def aclose(self) -> None:
        await asyncio.to_thread(self._gateway.release)

    def _call(self, request: httpx.Request, upload: bytearray) -> Call:
        timeout = request.extensions.get("timeout", {})
        return common.call_of(
            self._gateway,
            request.method,
            str(request.url),
            request.headers.raw,
            bytes(upload) or None,
            waits=(timeout.get("connect"), timeout.get("read")),
            trail=request.extensions.get(common.TRAIL, ()),
        )


def _response(request: httpx.Request, call: Call, answer: Response) -> httpx.Response:
    response = httpx.Response(
        answer.status or 0,
        headers=common.header_lines(call, answer),
        stream=httpx.ByteStream(answer.body),
        extensions={"http_version": b"HTTP/1.1", "reason_phrase": common.phrase(answer).encode()},
    )
    if response.has_redirect_location:  # httpx hands a request's extensions on to its next hop
        request.extensions[common.TRAIL] = [*request.extensions.get(common.TRAIL, ()), call.url]
    return response
