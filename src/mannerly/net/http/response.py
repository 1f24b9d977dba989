"""A response whose head has come, and whose body is still on the connection."""

import asyncio
import time
from contextlib import suppress

from aiohttp import ClientError, ClientPayloadError, ClientResponse
from aiohttp.http import HttpProcessingError

from mannerly.model import Fault
from mannerly.net.faults import Failed
from mannerly.net.http.connection import HttpConnection
from mannerly.net.http.errors import reraise_memory_error
from mannerly.net.memory import SMALL_BODY, Reservation
from mannerly.parse.codings import Decoder, TooLarge, Undecodable

PREVIEW_SIZE = 256 * 1024
PREVIEW_SECONDS = 1.0
THROTTLED_PREVIEW_SECONDS = 0.05  # others may be admitted until the backoff is known


class IncomingResponse:
    def __init__(self, response: ClientResponse, connection: HttpConnection) -> None:
        self.status = response.status
        self.headers = response.headers
        """Bytes that are not UTF-8 survive as surrogate escapes."""
        self._response, self._body = response, response.content
        self._last = b""  # what was still unread when the connection was lost
        if not self._body.is_eof():
            connection.on_loss = self._on_loss

    async def read(self, deadline: float) -> bytes:
        """The body's next bytes, still coded; none at its end. Past the deadline, TimeoutError."""
        try:
            if (piece := self._body.read_nowait()) or self._body.is_eof():
                return piece or self._take_last()
            async with asyncio.timeout(deadline - time.monotonic()):
                return await self._body.readany() or self._take_last()
        except (ClientError, HttpProcessingError, RuntimeError) as error:  # the last: "Connection closed."
            reraise_memory_error(error)
            if self._last:
                return self._take_last()
            raise Failed(Fault.CUT, f"the body broke off after {self._body.total_bytes:,} bytes") from None

    async def whole(self, limit: int, deadline: float, reservation: Reservation, *, truncate: bool) -> bytes:
        """The time spent waiting for memory is added to the deadline."""
        label = self._label()
        stated = 0 if label or self._body.is_eof() else self._stated_length()
        if stated > limit and not truncate:
            raise Failed(Fault.TOO_LARGE, f"the body is over {limit:,} bytes")
        decoder = Decoder(label, min(limit, SMALL_BODY))
        try:
            # A few coded bytes may decode to a huge body, so it is first tried as a small one.
            coded: list[bytes] = []
            if not await self._fits(decoder, deadline, coded):
                decoder = Decoder(label, limit)
                await self._decode_large(decoder, deadline, coded, reservation, min(stated or limit, limit))
        except TimeoutError:
            raise Failed(Fault.TIMEOUT, "the body did not end in time") from None
        except Undecodable as error:
            raise Failed(Fault.CUT, str(error)) from None
        except TooLarge as error:
            if not truncate:
                raise Failed(Fault.TOO_LARGE, str(error)) from None
        return decoder.body

    async def preview(self, deadline: float) -> bytes:
        """Enough of the body to know a challenge page by. The status matters more, so this never fails."""
        throttled = self.status == 429 or "Retry-After" in self.headers
        decoder = Decoder(self._label(), PREVIEW_SIZE)
        soon = time.monotonic() + (THROTTLED_PREVIEW_SECONDS if throttled else PREVIEW_SECONDS)
        with suppress(Failed, TimeoutError, Undecodable):
            await self._fits(decoder, min(deadline, soon), [])
        return decoder.body

    def close(self) -> None:
        """A connection whose response came to its end has already been kept; any other is closed."""
        if not self._response.closed:
            self._response.close()

    async def _fits(self, decoder: Decoder, deadline: float, coded: list[bytes]) -> bool:
        """Decode the body as far as the decoder's limit, and keep in `coded` what was read."""
        try:
            while self._has_more():
                coded.append(await self.read(deadline))
                decoder.feed(coded[-1])
            decoder.finish()
        except TooLarge:
            return False
        return True

    async def _decode_large(
        self, decoder: Decoder, deadline: float, coded: list[bytes], memory: Reservation, most: int
    ) -> None:
        """Start again with `coded`. During a wait aiohttp's buffer fills, and it stops reading the socket."""
        while coded or self._has_more():
            piece = coded.pop(0) if coded else await self.read(deadline + memory.waited)
            await memory.wait_for_room(most)
            decoder.feed(piece)
            memory.grow_to(decoder.size)
        decoder.finish()

    def _has_more(self) -> bool:
        return bool(self._last) or not self._body.at_eof()

    def _on_loss(self, error: Exception | None) -> None:
        """aiohttp would take a reset for a body's end, wait on after a bad chunk, and drop what is unread."""
        if isinstance(self._body.exception(), MemoryError):
            return
        if error or "Content-Length" in self.headers or "chunked" in self._joined("Transfer-Encoding"):
            with suppress(ClientError, HttpProcessingError, RuntimeError):  # a waiting reader has read it all
                self._last = b"".join(iter(self._body.read_nowait, b""))
            if not self._body.is_eof():
                cut = ClientPayloadError()
                cut.__cause__ = error
                self._body.set_exception(cut)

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
