"""A response whose head has come, and whose body is still on the connection."""

import asyncio
import time
from contextlib import suppress

from aiohttp import ClientError, ClientPayloadError, ClientResponse
from aiohttp.http import HttpProcessingError

from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.http.wire import Wire
from mannerly.parse.codings import Decoder, TooLarge, Undecodable

GLIMPSE_SIZE = 256 * 1024
GLIMPSE_SECONDS = 1.0
THROTTLED_GLIMPSE_SECONDS = 0.05  # others may be admitted until the backoff is known


class IncomingResponse:
    def __init__(self, response: ClientResponse, wire: Wire) -> None:
        self.status = response.status
        self.headers = response.headers
        """Bytes that are not UTF-8 survive as surrogate escapes."""
        self._response, self._body = response, response.content
        self._last = b""  # what was still unread when the connection was lost
        if not self._body.is_eof():
            wire.on_loss = self._cut_short

    async def read(self, deadline: float) -> bytes:
        """The body's next bytes, still coded; none at its end. Past the deadline, TimeoutError."""
        try:
            if (piece := self._body.read_nowait()) or self._body.is_eof():
                return piece or self._take_last()
            async with asyncio.timeout(deadline - time.monotonic()):
                return await self._body.readany() or self._take_last()
        except (ClientError, HttpProcessingError, RuntimeError):  # the last is "Connection closed."
            if self._last:
                return self._take_last()
            raise Failed(Fault.CUT, f"the body broke off after {self._body.total_bytes:,} bytes") from None

    async def whole(self, limit: int, deadline: float, *, truncate: bool) -> bytes:
        label = self._label()
        if not (label or truncate or self._body.is_eof()) and self._stated_length() > limit:
            raise Failed(Fault.TOO_LARGE, f"the body is over {limit:,} bytes")
        decoder = Decoder(label, limit)
        try:
            await self._pour(decoder, deadline)
        except TimeoutError:
            raise Failed(Fault.TIMEOUT, "the body did not end in time") from None
        except Undecodable as error:
            raise Failed(Fault.CUT, str(error)) from None
        except TooLarge as error:
            if not truncate:
                raise Failed(Fault.TOO_LARGE, str(error)) from None
        return decoder.body

    async def glimpse(self, deadline: float) -> bytes:
        """Enough of the body to know a challenge page by. The status matters more, so this never fails."""
        throttled = self.status == 429 or "Retry-After" in self.headers
        decoder = Decoder(self._label(), GLIMPSE_SIZE)
        soon = time.monotonic() + (THROTTLED_GLIMPSE_SECONDS if throttled else GLIMPSE_SECONDS)
        with suppress(Failed, TimeoutError, Undecodable, TooLarge):
            await self._pour(decoder, min(deadline, soon))
        return decoder.body

    def close(self) -> None:
        """A connection whose response came to its end has already been kept; any other is closed."""
        if not self._response.closed:
            self._response.close()

    async def _pour(self, decoder: Decoder, deadline: float) -> None:
        while self._last or not self._body.at_eof():
            decoder.feed(await self.read(deadline))
        decoder.finish()

    def _cut_short(self, error: Exception | None) -> None:
        """aiohttp would take a reset for a body's end, wait on after a bad chunk, and drop what is unread."""
        if error or "Content-Length" in self.headers or "chunked" in self._joined("Transfer-Encoding"):
            with suppress(ClientError, HttpProcessingError, RuntimeError):  # a waiting reader has read it all
                self._last = b"".join(iter(self._body.read_nowait, b""))
            if not self._body.is_eof():
                self._body.set_exception(ClientPayloadError())

    def _take_last(self) -> bytes:
        last, self._last = self._last, b""
        return last

    def _stated_length(self) -> int:
        try:
            return self._response.content_length or 0
        except ValueError:  # the parser takes more forms than int() does
            return 0

    def _label(self) -> str:
        """A transfer coding other than chunked is undone like a content coding (RFC 9112 §7.2)."""
        if "Transfer-Encoding" not in self.headers:
            return self._joined("Content-Encoding")
        transfer = self._joined("Transfer-Encoding").replace("chunked", "")
        return f"{self._joined('Content-Encoding')},{transfer}".strip(", ")

    def _joined(self, name: str) -> str:
        return ",".join(self.headers.getall(name, ())).lower()
