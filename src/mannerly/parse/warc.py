"""Read the web pages of a WARC file as a stream. One bad record costs one record."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol, cast

from multidict import CIMultiDict

from mannerly.errors import UsageError
from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse import archived
from mannerly.parse.archived import HEAD_END, MAX_HEAD, TOO_LARGE, TRUNCATED, UNDECODABLE
from mannerly.parse.unpack import Unpacker
from mannerly.units import parse_iso

OWN_REQUEST = "Mannerly-Request"
"""A field that marks the request records that Mannerly writes."""

_START = re.compile(rb"WARC/\d\.\d\d?\r?\n")
_START_SIZE = len(b"WARC/0.18\r\n")
_NEXT_RECORD = re.compile(rb"\r?\n\r?\n(?=WARC/\d\.\d\d?\r?\n)")
_LINE_ENDS = re.compile(rb"[\r\n]*")
_METHOD = re.compile(rb"([A-Z]{1,20}) ")

log = logging.getLogger(__name__)


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Original(NamedTuple):
    """The record whose body a revisit record repeats."""

    url: str
    date: float | None


class _Block(NamedTuple):
    fields: Headers
    content: bytes
    flaw: str | None
    resume_at: int

    @property
    def kind(self) -> str:
        return self.fields.get("WARC-Type", "").lower()


@dataclass(frozen=True, slots=True)
class Record:
    url: str
    date: float
    status: int
    """200 for a resource record; 0 for a response that is not HTTP."""
    headers: Headers
    body: bytes
    """Free of transfer and content codings. Whole unless there is a flaw."""
    flaw: str | None
    """One of: truncated, too large, undecodable."""
    resume_at: int
    """An offset from which reading misses no later record. In a file gzipped as a whole, it stays put."""
    spec: RequestSpec = PLAIN_GET
    """As its request record says. A body is taken only from Mannerly's own, which hold no secret."""
    original: Original | None = None
    """Of a revisit record, which has no body of its own."""


def is_warc_name(place: str) -> bool:
    return _name(place).endswith((".warc", ".warc.gz"))


def is_list_name(place: str) -> bool:
    """Whether this is a list of WARC files, named as Common Crawl names its own."""
    return _name(place).endswith((".paths", ".paths.gz"))


def read_warc(
    stream: Stream, *, offset: int = 0, max_size: int, on_damage: Callable[[str], object] = log.warning
) -> Iterator[Record]:
    """The response, resource and revisit records of http(s) URLs, from a stream that stands at `offset`.

    `on_damage` is told what is passed over.
    Raises UsageError, after the good records, if the file is no WARC or is cut short.
    """
    for block, request in _with_requests(_blocks(stream, offset, max_size, on_damage)):
        if record := _record(block, _spec(request) if request else PLAIN_GET, max_size, on_damage):
            yield record


def _with_requests(blocks: Iterator[_Block]) -> Iterator[tuple[_Block, _Block | None]]:
    """Each block that is no request, with the request that stands just before or after it."""
    request = waiting = None
    try:
        for block in blocks:
            if waiting:
                is_its_own = block.kind == "request" and _belong_together(block, waiting)
                yield waiting, block if is_its_own else None
                waiting = None
                if is_its_own:
                    continue
            if block.kind == "request":
                request = block
            elif request and _belong_together(request, block):
                yield block, request
                request = None
            else:
                waiting = block
    except UsageError:
        yield from [(waiting, None)] if waiting else []
        raise
    yield from [(waiting, None)] if waiting else []


def _belong_together(request: _Block, other: _Block) -> bool:
    return any(
        one.fields.get("WARC-Record-ID") in two.fields.getall("WARC-Concurrent-To", [])
        for one, two in ((request, other), (other, request))
    )


def _spec(request: _Block) -> RequestSpec:
    method = _METHOD.match(request.content)
    if not method or method[1] == b"GET":
        return PLAIN_GET
    blank = HEAD_END.search(request.content, 0, MAX_HEAD)
    if request.flaw or not blank or OWN_REQUEST not in request.fields:
        return RequestSpec(method[1].decode())
    content_type = archived.read_fields(request.content[: blank.end()]).get("Content-Type", "")
    return RequestSpec(
        method[1].decode(), request.content[blank.end() :].decode(errors="replace"), content_type
    )


def _blocks(
    stream: Stream, offset: int, max_size: int, on_damage: Callable[[str], object]
) -> Iterator[_Block]:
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
        yield _Block(fields, block, flaw, resume_at)
    _tell_of_gzip_damage(file, on_damage)
    if file.cut:
        raise _cut_short(resume_at)


def _name(place: str) -> str:
    return (place.partition("?")[0] if "://" in place else place).lower()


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


def _record(
    block: _Block, spec: RequestSpec, max_size: int, on_damage: Callable[[str], object]
) -> Record | None:
    (fields, content, flaw, resume_at), kind = block, block.kind
    url = _uri(fields, "WARC-Target-URI")
    if kind not in ("response", "resource", "revisit") or not url.lower().startswith(("http://", "https://")):
        return None
    if (date := parse_iso(fields.get("WARC-Date", ""))) is None:
        on_damage(f"the record of {url[:200]}, whose date cannot be read, was passed over")
        return None
    if kind == "resource":
        headers = CIMultiDict(("Content-Type", value) for value in fields.getall("Content-Type", []))
        response: tuple[int, Headers, bytes] | None = 200, headers, content
    else:
        response = archived.split_response(content)
    if kind == "revisit":
        status, head, _ = response or (0, CIMultiDict[str](), b"")
        original = Original(
            _uri(fields, "WARC-Refers-To-Target-URI"), parse_iso(fields.get("WARC-Refers-To-Date", ""))
        )
        return Record(url, date, status, head, b"", None, resume_at, spec, original)
    if response is None:
        return Record(url, date, 0, CIMultiDict(), b"", flaw or UNDECODABLE, resume_at, spec)
    if "WARC-Truncated" in fields or "WARC-Segment-Number" in fields:
        flaw = flaw or TRUNCATED
    body, body_flaw = archived.read_body(*response, max_size)
    return Record(url, date, response[0], response[1], body, flaw or body_flaw, resume_at, spec)


def _uri(fields: Headers, name: str) -> str:
    return fields.get(name, "").removeprefix("<").removesuffix(">")  # as WARC 1.0 had it
