"""From the bytes that a site served to the lines that its owner meant.

Bytes that are not UTF-8 survive as surrogates, so a path in a legacy encoding still matches its own escapes.
"""

import html
import json
import re
import zlib
from collections.abc import Iterable, Iterator

MAX_BYTES = 512 * 1024  # RFC 9309 §2.5 asks for at least 500 KiB
MAX_GZIP_LAYERS = 3
MAX_GZIP_MEMBERS = 100
IS_HTML = "is wrapped in HTML"
HARMLESS = IS_UTF_16, HAS_MARK, IS_NOT_UTF_8 = "is UTF-16", "starts with a byte order mark", "is not UTF-8"
"""Repairs that a file of comments alone may need."""

_GZIP = b"\x1f\x8b"
_BOM = re.compile(rb"(?:\xef\xbb\xbf)+|\xef\xbb?(?![\x80-\xbf])")
_WRAPPED = re.compile(
    r"\A\s*<[a-z!?]|^user-agent:[^\r\n#<]{0,100}</?(?:br|p|div)\b", re.IGNORECASE | re.MULTILINE
)
_BREAK = re.compile(r"</?(?:br|p|div|li|tr|pre|body|title|h[1-6])\b[^<>]*+>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z!?][^<>]*+>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,8};")


def repair(body: bytes) -> tuple[Iterable[tuple[int, str]], list[str]]:
    """The numbered lines of a file, and a phrase for each repair that it needed."""
    repairs = []
    if body.startswith(_GZIP):
        repairs.append("was compressed without saying so")
        for _ in range(MAX_GZIP_LAYERS):
            body = _gunzip(body) if body.startswith(_GZIP) else body

    cut = len(body) > MAX_BYTES
    body = body[:MAX_BYTES]
    if (codec := json.detect_encoding(body)).startswith("utf-16"):
        repairs.append(IS_UTF_16)
        body = body.decode(codec, "replace").encode()
    elif mark := _BOM.match(body):
        repairs.append(HAS_MARK)
        body = body[mark.end() :]
    if cut:
        repairs.append(f"was cut at the limit of {MAX_BYTES // 1024} KiB")
        body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]  # half a rule is another rule

    try:
        text = body.decode()
    except UnicodeDecodeError:
        repairs.append(IS_NOT_UTF_8)
        text = body.decode(errors="surrogateescape")

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = enumerate(text.split("\n"), 1)
    if "<" in text and _WRAPPED.search(text):
        return _unwrap(lines), [*repairs, IS_HTML]
    return lines, repairs


def _gunzip(body: bytes) -> bytes:
    """As much as unpacks, up to one byte past the limit."""
    unpacked = b""
    for _ in range(MAX_GZIP_MEMBERS):
        if not body.startswith(_GZIP) or len(unpacked) > MAX_BYTES:
            break
        member = zlib.decompressobj(wbits=31)
        try:
            unpacked += member.decompress(body, MAX_BYTES + 1 - len(unpacked))
        except zlib.error:
            break
        body = member.unused_data
    return unpacked


def _unwrap(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each line as a browser would show it, under the number that it has in the file."""
    for number, line in lines:
        for shown in _BREAK.split(line):
            # Only whole entities: "&copy=1" is part of a query.
            yield number, _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", shown))
