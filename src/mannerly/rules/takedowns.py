"""Which URLs have been taken down."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from mannerly.parse import urls
from mannerly.rules.reasons import Code, Reason

_SCHEME = re.compile(r"(?:https?|\*)://", re.IGNORECASE)
_PARTS = re.compile(r"([^/?#]*)(.*)", re.DOTALL)
_HOST_GLOB = re.compile(r"([\w.*-]+)(?::[0-9*]+)?")


class Takedown(NamedTuple):
    id: int
    pattern: str
    """As `pattern_of` gives it."""
    reason: str

    def as_reason(self) -> Reason:
        return Reason(f"{Code.TAKEDOWN}:{self.id}", str(self))

    def __str__(self) -> str:
        return Code.TAKEDOWN.reason(id=self.id, why=self.reason).text


def pattern_of(text: str) -> str:
    """A URL, a glob or a bare host, in the form that is matched. Raises ValueError for anything else."""
    text = text.strip()
    address = text[scheme.end() :] if (scheme := _SCHEME.match(text)) else text
    authority, rest = _PARTS.findall(address)[0]
    if "*" in authority:
        host, url = _host_glob(authority), urls.from_user(f"https://host{rest}")
    else:
        url = urls.from_user(address if text.startswith("*") else text)
        host = urls.site(urls.host(url))
    pieces = _target(url + urls.route(rest)).split("*") if rest else ["/", ""]
    pattern = host + "*".join(map(_unescaped, pieces))
    if not pattern.strip("*./"):
        raise ValueError(f'{text!r} would block every URL for good; name a host, like "example.org"')
    return pattern


class Takedowns:
    def __init__(self, takedowns: Iterable[Takedown] = ()) -> None:
        self._exact: dict[str, Takedown] = {}
        self._globs = []
        for takedown in takedowns:
            if "*" in takedown.pattern:
                path = takedown.pattern.partition("/")[2]
                self._globs.append((host_test(takedown.pattern), urls.glob(path), takedown))
            else:
                self._exact[takedown.pattern] = takedown

    def __bool__(self) -> bool:
        return bool(self._exact or self._globs)

    def covering(self, url: str) -> Takedown | None:
        if not (self._exact or self._globs):
            return None
        host, target = urls.site(urls.host(url)), _unescaped(_target(url))
        for on_host, on_path, takedown in self._globs:
            if on_host(host) and on_path(target[1:]):
                return takedown
        found = self._exact.get(host + target)
        return found or (self.covering(urls.without_route(url)) if "#" in url else None)


def host_test(pattern: str) -> Callable[[str], bool]:
    """Whether a pattern may cover URLs of a host, given without its "www."."""
    matches = urls.glob(pattern.partition("/")[0])
    return lambda host: matches(host) or matches(f"www.{host}")


def _host_glob(authority: str) -> str:
    if not (found := _HOST_GLOB.fullmatch(authority)):
        raise ValueError('that is not a glob of hosts; write one like "*.example.org"')
    labels = found[1].lower().removesuffix(".").split(".")
    return ".".join(
        label if label.isascii() else urls.host(urls.from_user(f"//{label}:1")) for label in labels
    )


def _target(url: str) -> str:
    """One page has many spellings: either scheme, any port, with "www.", with a tracking tag."""
    return urls.target(urls.identity(url))


def _unescaped(text: str) -> str:
    """All but the star, which is the wildcard, and NUL, which a database refuses."""
    return unquote(text, errors="backslashreplace").replace("*", "%2A").replace("\0", "%00")
