"""A request as it will be written, and where it goes. What cannot be sent is refused before connecting."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from multidict import CIMultiDict

from mannerly.errors import UsageError
from mannerly.model import Fault
from mannerly.net.faults import Failed

_URL = re.compile(
    r"(https?)://(?:[^/?#]*@)?((\[[0-9a-f:.]+\]|[^/?#:]+)(?::([0-9]{1,5}))?)([/?][^#]*)?(?:#|\Z)"
)
_UNSENDABLE = re.compile(r"[^!-~]")

_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_BREAK = re.compile(r"[\r\n\0]")
_CONTROL = re.compile(r"[\x01-\x08\x0b-\x1f\x7f]")  # a site's own ETag may hold one; aiohttp would raise
_FRAMING = {"content-length", "transfer-encoding", "expect"}


class Target(NamedTuple):
    """A URL, split into the parts that a request needs and otherwise untouched."""

    scheme: str
    authority: str
    host: str  # an IPv6 address keeps its brackets
    port: int
    path: str  # with the query

    @classmethod
    def of(cls, url: str) -> "Target":
        parts = _URL.match(url)
        if not parts or _UNSENDABLE.search(url, 0, parts.end()) or int(parts[4] or 0) > 65535:
            raise Failed(Fault.BAD_URL, "the URL is not one that HTTP can ask for")
        scheme, authority, host, port, path = parts.groups("")
        default_port = 443 if scheme == "https" else 80
        return cls(
            scheme, authority, host, int(port or default_port), path if path[:1] == "/" else "/" + path
        )

    @property
    def bare_host(self) -> str:
        return self.host.strip("[]")


@dataclass(slots=True)
class Message:
    method: str
    target: Target
    headers: CIMultiDict[str] = field(repr=False)
    body: bytes | None

    def __post_init__(self) -> None:
        if not _TOKEN.fullmatch(self.method):
            raise UsageError(f"{self.method!r} is not an HTTP method; use one like GET or POST")


def sendable(headers: Mapping[str, str]) -> dict[str, str]:
    """Without those that frame the body, which are ours to state."""
    return {name: _value(name, value) for name, value in headers.items() if name.lower() not in _FRAMING}


def _value(name: str, value: str) -> str:
    value = value.strip(" \t\r\n")
    if not _TOKEN.fullmatch(name) or _BREAK.search(value):
        raise UsageError(f"The header {name!r} cannot be sent: check its name, and its value for line breaks")
    return _CONTROL.sub(" ", value)
