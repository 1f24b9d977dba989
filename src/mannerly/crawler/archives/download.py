"""Read a remote file through the gate, and go on with a Range request where the connection breaks."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from mannerly.errors import Unreachable
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.net.faults import StreamCut
from mannerly.rules.verdict import MAX_ATTEMPTS

_CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,18})-[0-9]+/(?:([0-9]{1,18})|\*)", re.IGNORECASE)
_LENGTH = re.compile(r"[0-9]{1,18}")


class Download:
    """It starts at `offset` if the file is still that `edition`, and else at 0. Raises NotFetched."""

    def __init__(self, session: GateSession, call: Call, offset: int = 0, edition: str = "") -> None:
        self._session, self._call = session, call
        self._connection = ExitStack()
        self._chunks: Iterator[bytes] = iter(())
        self._position = 0  # of the next chunk; behind `offset` where the server ignores Range
        self.offset, self.edition = offset, edition
        self.size: int | None = None

    def __enter__(self) -> Self:
        try:
            if not self._connect():
                self.offset = 0
                self._connect()
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def read(self, _size: int, /) -> bytes:
        """The bytes that come next, however many. Empty only at the end."""
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                return self._next()
            except StreamCut as cut:
                if attempt == MAX_ATTEMPTS:
                    raise Unreachable(self._call.url, f"{cut}, {attempt} times in a row") from None
            if not self._connect():
                break
        raise Unreachable(self._call.url, "it changed while it was being read")

    def _next(self) -> bytes:
        for chunk in self._chunks:
            self._position += len(chunk)
            if (fresh := self._position - self.offset) > 0:
                self.offset = self._position
                return chunk[-fresh:]
        if self._position < (self.size or self.offset):
            raise StreamCut(f"The download ended at byte {self._position:,}")
        return b""

    def _connect(self) -> bool:
        """Ask for the rest. False if the rest is not to be had, because the file is no longer the same."""
        self._connection.close()
        call = replace(self._call, headers={"Range": f"bytes={self.offset}-"} if self.offset else {})
        response, self._chunks = self._connection.enter_context(self._session.stream(call))
        if response.status == 416 and self.offset:
            return False
        if response.status not in (200, 206):
            raise Unreachable(call.url, f"HTTP {response.status}")
        headers, before = response.headers, self.edition
        if response.status == 206:
            part = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", ""))
            if not part or int(part[1]) > self.offset:
                raise Unreachable(call.url, "the server sent another part than was asked for")
            self._position, size = int(part[1]), part[2] or ""
        else:
            self._position, size = 0, headers.get("Content-Length", "")
        self.size = int(size) if _LENGTH.fullmatch(size) else None
        self.edition = ascii(headers.get("ETag") or headers.get("Last-Modified") or self.size)
        return not self.offset or self.edition == before
