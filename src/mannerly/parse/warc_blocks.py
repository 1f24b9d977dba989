"""Cut a WARC file into its records' fields and blocks, as a stream. One bad record costs one record."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, Protocol, cast

from mannerly.errors import UsageError
from mannerly.model import Headers
from mannerly.parse import archived
from mannerly.parse.archived import HEAD_END, MAX_HEAD, TOO_LARGE, TRUNCATED, UNDECODABLE
from mannerly.parse.unpack import Unpacker

_START = re.compile(rb"WARC/\d\.\d\d?\r?\n")
_START_SIZE = len(b"WARC/0.18\r\n")
_NEXT_RECORD = re.compile(rb"\r?\n\r?\n(?=WARC/\d\.\d\d?\r?\n)")
_LINE_ENDS = re.compile(rb"[\r\n]*")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Block(NamedTuple):
    fields: Headers
    content: bytes
    flaw: str | None
    resume_at: int

    @property
    def kind(self) -> str:
        return self.fields.get("WARC-Type", "").lower()


def read_blocks(
    stream: Stream, offset: int, max_size: int, on_damage: Callable[[str], object]
) -> Iterator[Block]:
    file = Unpacker(cast(BinaryIO, stream), offset)
    _skip_line_ends(file)
    if not _at_record(file) and not file.cut and (file.ahead or not offset):
        raise UsageError(f"it is not a WARC file: no record starts at byte {offset:,}")
    resume_at = offset
    while _find_record(file):
        start = file.position
        if (head := _read_head(file)) is None:
            if not file.cut:
                on_damage(f"a record with no readable length, after byte {resume_at:,}, was passed over")
            continue
        fields, length = head
        block, flaw = _read_block(file, length, _room(max_size), resume_at)
        _skip_line_ends(file)
        flaw = UNDECODABLE if file.damaged_since(start) else flaw
        _tell_of_gzip_damage(file, on_damage)
        if flaw == TRUNCATED:
            on_damage(f"a record with a wrong length, after byte {resume_at:,}, was passed over")
        resume_at = (file.entry() if _at_record(file) or not file.ahead else None) or resume_at
        yield Block(fields, block, flaw, resume_at)
    _tell_of_gzip_damage(file, on_damage)
    if file.cut:
        raise _cut_short(resume_at)


def _tell_of_gzip_damage(file: Unpacker, on_damage: Callable[[str], object]) -> None:
    if file.first_damage is not None:
        on_damage(f"damaged gzip data at byte {file.first_damage:,} was passed over")
        file.first_damage = None


def _room(max_size: int) -> int:
    """The largest block worth holding: a body at the limit, its head, and the framing of its chunks."""
    return max_size + max_size // 8 + MAX_HEAD


def _cut_short(whole_until: int) -> UsageError:
    return UsageError(f"it is cut short or damaged, in a record after byte {whole_until:,}")


def _at_record(file: Unpacker) -> bool:
    file.fill(_START_SIZE)
    return bool(_START.match(file.ahead))


def _skip_line_ends(file: Unpacker) -> None:
    while file.fill(1) and (blank := _LINE_ENDS.match(file.ahead)) and blank.end():
        file.skip(blank.end())


def _find_record(file: Unpacker) -> bool:
    """Pass over whatever lies before the next record, and say whether there is one."""
    while not (start := _START.search(file.ahead)):
        file.skip(max(0, len(file.ahead) - _START_SIZE))
        if not file.fill(len(file.ahead) + 1):
            file.cut = file.cut or (bool(file.ahead) and b"WARC/".startswith(file.ahead[:5]))
            return False
    return file.skip(start.start())


def _read_head(file: Unpacker) -> tuple[Headers, int] | None:
    """A record's fields and the length of its block. None, and a step forward, if they cannot be read."""
    while not (blank := HEAD_END.search(file.ahead, 0, MAX_HEAD)) and len(file.ahead) < MAX_HEAD:
        if not file.fill(len(file.ahead) + 1):
            file.cut = True
            break
    size = blank.end() if blank else min(len(file.ahead), MAX_HEAD)
    fields = archived.read_fields(bytes(file.ahead[:size]) if blank else b"")
    file.skip(size)
    length = fields.get("Content-Length", "")
    return (fields, int(length)) if length.isdecimal() and len(length) < 20 else None


def _read_block(file: Unpacker, length: int, room: int, whole_until: int) -> tuple[bytes, str | None]:
    if length > room:
        file.fill(MAX_HEAD)
        head = bytes(file.ahead[:MAX_HEAD])
        if not file.skip(length):
            raise _cut_short(whole_until)
        return head, TOO_LARGE
    file.fill(length + 4 + _START_SIZE)
    flaw = None
    if not _ends_at(file.ahead, length):
        # The length is wrong. If it is too long, do not let it swallow the next record.
        flaw = TRUNCATED
        if following := _NEXT_RECORD.search(file.ahead, 0, length + 4 + _START_SIZE):
            length = following.start()
        elif len(file.ahead) < length:
            raise _cut_short(whole_until)
    block = bytes(file.ahead[:length])
    file.skip(length)
    return block, flaw


def _ends_at(ahead: bytearray, length: int) -> bool:
    """Whether a block is followed by line ends, then by another record or by nothing."""
    after = bytes(ahead[length : length + 4 + _START_SIZE])
    if after.startswith(b"\r\n\r\n"):
        return True
    return len(ahead) >= length and b"WARC/".startswith(after.lstrip(b"\r\n")[:5])
