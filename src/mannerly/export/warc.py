"""WARC 1.1 output. A record's HTTP headers describe the body that is stored with them."""

import base64
import gzip
import hashlib
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from http.client import responses
from typing import BinaryIO
from urllib.parse import quote, urlsplit

from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse import urls
from mannerly.parse.warc import OWN_REQUEST

_ABOUT_THE_WIRE = frozenset(
    {
        "content-encoding",
        "transfer-encoding",
        "content-length",
        "content-md5",
        "content-digest",
        "repr-digest",
        "digest",
    }
)
_RENAMED = "X-Crawler-"  # as Common Crawl does
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_NOT_IN_NAMES = re.compile(r"[^!-9;-~]")
_NOT_IN_URIS = re.compile(r"[^!-;=?-~]+")


class WarcWriter:
    """Writes a warcinfo record with the fields of `info`, then a response record for each `write`."""

    def __init__(self, file: BinaryIO, *, compress: bool, info: Mapping[str, str]) -> None:
        self._file = file
        self._compress = compress
        block = _lines({"format": "WARC File Format 1.1", **info}.items())
        self._info_id = self._record(
            "warcinfo", time.time(), {"Content-Type": "application/warc-fields"}, block
        )

    def write(
        self, url: str, at: float, status: int, headers: Headers, body: bytes, spec: RequestSpec = PLAIN_GET
    ) -> None:
        """Add one response, whose `body` is free of transfer and content codings, and its POST if any."""
        status_line = f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}\r\n".encode()
        fields = {
            "WARC-Target-URI": _NOT_IN_URIS.sub(lambda odd: quote(_encode(odd[0])), url),
            "WARC-Warcinfo-ID": self._info_id,
            "WARC-Payload-Digest": _digest(body),
            "Content-Type": "application/http;msgtype=response",
        }
        response_id = self._record(
            "response", at, fields, status_line + _lines(_describing(body, headers)) + b"\r\n" + body
        )
        if spec.content_type:  # only its body tells it from others to the same URL
            self._request(fields["WARC-Target-URI"], at, spec, response_id)

    def _request(self, uri: str, at: float, spec: RequestSpec, response_id: str) -> None:
        """As it is stored: with `${NAME}` where a secret was sent, and without the job's headers."""
        body = _encode(spec.body)
        head = {
            "Host": urlsplit(uri).netloc,
            "Content-Type": spec.content_type,
            "Content-Length": str(len(body)),
        }
        fields = {
            "WARC-Target-URI": uri,
            "WARC-Warcinfo-ID": self._info_id,
            "WARC-Concurrent-To": response_id,
            OWN_REQUEST: "true",
            "Content-Type": "application/http;msgtype=request",
        }
        request_line = f"{spec.method} {urls.target(uri)} HTTP/1.1\r\n".encode()
        self._record("request", at, fields, request_line + _lines(head.items()) + b"\r\n" + body)

    def _record(self, kind: str, at: float, fields: Mapping[str, str], block: bytes) -> str:
        record_id = f"<{uuid.uuid4().urn}>"
        head = {
            "WARC-Type": kind,
            "WARC-Record-ID": record_id,
            "WARC-Date": datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z"),
            **fields,
            "WARC-Block-Digest": _digest(block),
            "Content-Length": str(len(block)),
        }
        record = b"".join([b"WARC/1.1\r\n", _lines(head.items()), b"\r\n", block, b"\r\n\r\n"])
        self._file.write(gzip.compress(record, compresslevel=6, mtime=0) if self._compress else record)
        return record_id


def _describing(body: bytes, headers: Headers) -> Iterator[tuple[str, str]]:
    """The headers, with those about the bytes on the wire renamed, and the true length."""
    length = str(len(body))
    for name, value in headers.items():
        if (name.lower(), value) != ("content-length", length):
            yield (_RENAMED + name if name.lower() in _ABOUT_THE_WIRE else name), value
    yield "Content-Length", length


def _lines(fields: Iterable[tuple[str, str]]) -> bytes:
    """One line a field, whatever a site put in it."""
    lines = (f"{_NOT_IN_NAMES.sub('-', name)}: {_CONTROLS.sub(' ', value)}\r\n" for name, value in fields)
    return _encode("".join(lines))


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _digest(content: bytes) -> str:
    """SHA-1 in Base32, which is what the indexes of web archives compare."""
    return "sha1:" + base64.b32encode(hashlib.sha1(content, usedforsecurity=False).digest()).decode()
