"""A file that may be plain or a row of gzip members, as one run of bytes that can be looked ahead in.

It is read forwards only. A damaged member is passed over, and the place is remembered.
"""

import zlib
from collections import deque
from typing import BinaryIO

CHUNK = 1 << 16
_GZIP = b"\x1f\x8b\x08"


class Unpacker:
    def __init__(self, stream: BinaryIO, offset: int) -> None:
        self.ahead = bytearray()
        """Unpacked and not yet skipped."""
        self.position = 0
        """Where `ahead` starts among the unpacked bytes."""
        self.cut = False
        """Whether the file has ended within a gzip member, or in damage that no whole member follows."""
        self.first_damage: int | None = None
        """The offset in the file of the first member that was passed over."""
        self._stream = stream
        self._raw = b""
        self._offset = self._member_offset = offset  # in the file: of `_raw`, and of the current member
        self._member: zlib._Decompress | None = None
        self._member_position = 0
        self._lost = False
        self._entries = deque([(0, offset)])  # the positions and offsets at which members meet
        self._breaks: deque[int] = deque()  # the positions at which a damaged member broke off
        while len(self._raw) < len(_GZIP) and self._read():
            pass
        self._packed = self._raw.startswith(_GZIP)

    def fill(self, size: int) -> bool:
        """Have `size` bytes ahead, and say whether the file holds that many."""
        while len(self.ahead) < size:
            if not (self._inflate() if self._packed else self._copy()):
                return False
        return True

    def skip(self, size: int) -> bool:
        """Pass over `size` bytes, and say whether the file held that many."""
        while size and self.fill(1):
            step = min(size, len(self.ahead))
            del self.ahead[:step]
            self.position += step
            size -= step
            while len(self._entries) > 1 and self._entries[1][0] <= self.position:
                self._entries.popleft()
        return not size

    def entry(self) -> int | None:
        """The offset in the file from which a new reader would start at `position`, if there is one."""
        if not self._packed:
            return self._offset - len(self.ahead)
        position, offset = self._entries[0]
        return offset if position == self.position else None

    def damaged_since(self, start: int) -> bool:
        """Whether a member broke off between `start` and `position`."""
        while self._breaks and self._breaks[0] <= start:
            self._breaks.popleft()
        return bool(self._breaks) and self._breaks[0] <= self.position

    def _read(self) -> bool:
        more = self._stream.read(CHUNK)
        self._raw += more
        return bool(more)

    def _leave(self, rest: bytes) -> None:
        self._offset += len(self._raw) - len(rest)
        self._raw = rest

    def _copy(self) -> bool:
        more = bool(self._raw) or self._read()
        self.ahead += self._raw
        self._leave(b"")
        return more

    def _inflate(self) -> bool:
        member = self._member or self._next_member()
        if member is None:
            return False
        more = bool(self._raw) or self._read()
        try:
            piece = member.decompress(self._raw, CHUNK)
        except zlib.error:
            self._abandon_member()
            return True
        self.ahead += piece
        self._leave(member.unused_data if member.eof else member.unconsumed_tail)
        if member.eof:
            self._end_member()
        self.cut = not (more or piece or member.eof)
        return not self.cut

    def _next_member(self) -> "zlib._Decompress | None":
        while (start := self._raw.find(_GZIP)) < 0:
            self._leave(self._raw[1 - len(_GZIP) :])
            if not self._read():
                self.cut = self._lost or self._raw.endswith((_GZIP[:1], _GZIP[:2]))
                return None
        self._leave(self._raw[start:])
        self._member = zlib.decompressobj(31)
        self._member_offset, self._member_position = self._offset, self.position + len(self.ahead)
        return self._member

    def _end_member(self) -> None:
        self._member, self._lost = None, False
        end = self.position + len(self.ahead)
        if self._entries[-1][0] == end:
            self._entries.pop()
        self._entries.append((end, self._offset))

    def _abandon_member(self) -> None:
        if self.first_damage is None:
            self.first_damage = self._member_offset
        if (end := self.position + len(self.ahead)) > self._member_position:
            self._breaks.append(end)
            self.ahead += b"\r\n\r\n"  # so that what follows starts a line
        if self._offset == self._member_offset:
            self._leave(self._raw[1:])
        self._member, self._lost = None, True
