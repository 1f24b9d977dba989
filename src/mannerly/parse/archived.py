"""An HTTP response as an archive holds it. Its headers may describe the wire and not the stored body."""

import re

from multidict import CIMultiDict

from mannerly.model import Headers
from mannerly.parse import codings

MAX_HEAD = 256 * 1024
TRUNCATED, TOO_LARGE, UNDECODABLE = "truncated", "too large", "undecodable"
HEAD_END = re.compile(rb"\n\r?\n")

_STATUS = re.compile(rb"\s{0,8}HTTP/\d(?:\.\d)? +([1-9]\d\d)\b")
_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\n]{0,1000})?\r?\n")
_LINE_END = re.compile(rb"\r?\n")


def read_fields(head: bytes) -> Headers:
    """The `Name: value` lines that follow the first line, with folded lines joined."""
    lines = re.sub(r"\r?\n[ \t]+", " ", head.decode(errors="surrogateescape")).split("\n")[1:]
    fields = (line.partition(":") for line in lines)
    return CIMultiDict((name.strip(), value.strip()) for name, colon, value in fields if colon)


def split_response(message: bytes) -> tuple[int, Headers, bytes] | None:
    """The final status, its headers and the stored body. None if the message is not HTTP."""
    start = 0
    while status := _STATUS.match(message, start):
        blank = HEAD_END.search(message, status.end(), MAX_HEAD)
        if blank is None and len(message) > MAX_HEAD:
            break
        end = blank.end() if blank else len(message)
        if int(status[1]) >= 200:
            return int(status[1]), read_fields(message[status.end() : end]), message[end:]
        start = end
    return None


def read_body(status: int, headers: Headers, stored: bytes, max_size: int) -> tuple[bytes, str | None]:
    """As much of the body as can be had, free of codings, and its flaw if it is not whole."""
    if status in (204, 304):
        return b"", None
    content, transfer = (",".join(headers.getall(f"{kind}-Encoding", [])) for kind in ("Content", "Transfer"))
    chunked = "chunked" in transfer.lower()
    coded, whole = _unchunk(stored) if chunked else (stored, True)
    decoder = codings.Decoder(f"{content},{transfer}", max_size)
    try:
        decoder.feed(coded)
        decoder.finish()
    except codings.TooLarge:
        return decoder.body, TOO_LARGE
    except codings.Undecodable:
        return decoder.body, UNDECODABLE if whole and not _falls_short(stored, headers) else TRUNCATED
    if not chunked and not content:  # a coded length says nothing of a body that was stored decoded
        whole = not _falls_short(stored, headers)
    return decoder.body, None if whole else TRUNCATED


def _falls_short(stored: bytes, headers: Headers) -> bool:
    length = headers.get("Content-Length", "")
    return length.isdecimal() and len(length) < 20 and len(stored) < int(length)


def _unchunk(stored: bytes) -> tuple[bytes, bool]:
    """The joined chunks, and whether the last was there. Many archives join them and keep the header."""
    pieces: list[bytes] = []
    position = 0
    while chunk := _CHUNK.match(stored, position):
        end = chunk.end() + int(chunk[1], 16)
        if end == chunk.end():
            return b"".join(pieces), True
        pieces.append(stored[chunk.end() : end])
        if end >= len(stored) or not (line_end := _LINE_END.match(stored, end)):
            break
        position = line_end.end()
    return (b"".join(pieces), False) if pieces else (stored, True)
