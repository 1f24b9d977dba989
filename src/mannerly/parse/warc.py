"""Read the web pages of a WARC file as a stream."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from multidict import CIMultiDict

from mannerly.errors import UsageError
from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse import archived
from mannerly.parse.archived import HEAD_END, MAX_HEAD, TRUNCATED, UNDECODABLE
from mannerly.parse.warc_blocks import Block, Stream, read_blocks
from mannerly.units import parse_iso

OWN_REQUEST = "Mannerly-Request"
"""A field that marks the request records that Mannerly writes."""

_METHOD = re.compile(rb"([A-Z]{1,20}) ")

log = logging.getLogger(__name__)


class Original(NamedTuple):
    """The record whose body a revisit record repeats."""

    url: str
    date: float | None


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
    for block, request in _with_requests(read_blocks(stream, offset, max_size, on_damage)):
        if record := _record(block, _spec(request) if request else PLAIN_GET, max_size, on_damage):
            yield record


def _with_requests(blocks: Iterator[Block]) -> Iterator[tuple[Block, Block | None]]:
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


def _belong_together(request: Block, other: Block) -> bool:
    return any(
        one.fields.get("WARC-Record-ID") in two.fields.getall("WARC-Concurrent-To", [])
        for one, two in ((request, other), (other, request))
    )


def _spec(request: Block) -> RequestSpec:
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


def _name(place: str) -> str:
    return (place.partition("?")[0] if "://" in place else place).lower()


def _record(
    block: Block, spec: RequestSpec, max_size: int, on_damage: Callable[[str], object]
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
