"""Cookies in memory (RFC 6265 §5). A jar serves one origin or one domain. Values go back as they came."""

import math
import re
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from mannerly.net.message import Target

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_COOKIE = 4096  # characters of name and value
MAX_JAR = 32 * 1024
MAX_ALL_JARS = 16 * 1024 * 1024
_OVERHEAD = 200  # what a cookie weighs beyond its text

_UNSENDABLE = re.compile(r"[\0-\x08\n-\x1f\x7f\ud800-\udfff]")  # aiohttp writes only UTF-8 text
_SECONDS = re.compile(r"-?[0-9]{1,300}")
_ADDRESS = re.compile(r"[0-9.]+|\[.*")


class _Cookie(NamedTuple):
    name: str
    path: str
    pair: str
    expires: float
    host: str
    """The one that set it."""
    domain: str
    """Empty if it is for its origin alone."""
    is_secure: bool
    is_http_only: bool

    def is_due(self, target: Target, now: float) -> bool:
        return (
            self.expires > now
            and _under(target.path.partition("?")[0], self.path)
            and (target.scheme == "https" or not self.is_secure)
            and (self.host == target.host or not _public_suffixes().is_public(self.domain))
        )

    @property
    def line(self) -> str:
        domain = self.domain and f"; Domain={self.domain}"
        return f"{self.pair}; Path={self.path}{domain}" + "; Secure" * self.is_secure

    @property
    def weight(self) -> int:
        return len(self.pair) + len(self.path) + _OVERHEAD


class _Jar:
    __slots__ = ("cookies", "weight")

    def __init__(self) -> None:
        self.cookies: dict[tuple[str, str], _Cookie] = {}
        self.weight = 0

    def put(self, cookie: _Cookie, now: float) -> None:
        key = cookie.name, cookie.path
        replaced = self.cookies.get(key)
        self.weight += cookie.weight - (replaced.weight if replaced else 0)
        self.cookies[key] = cookie
        if cookie.expires <= now:
            self.weight -= self.cookies.pop(key).weight
        while self.weight > MAX_JAR:
            self.weight -= self.cookies.pop(next(iter(self.cookies))).weight


class Jars:
    """When they are full, the jar that has gone longest unused is emptied."""

    def __init__(self) -> None:
        self._jars: OrderedDict[Hashable, _Jar] = OrderedDict()
        self._weight = 0

    def header(self, owner: Hashable, target: Target, now: float) -> str:
        return "; ".join(cookie.pair for cookie in self._due(owner, target, now)) if self._jars else ""

    def for_scripts(self, owner: Hashable, target: Target, now: float) -> list[str]:
        """As Set-Cookie lines: those that a page at `target` may read."""
        return [cookie.line for cookie in self._due(owner, target, now) if not cookie.is_http_only]

    def keep(self, owner: Hashable, target: Target, set_cookies: Iterable[str], now: float) -> None:
        for cookie in filter(None, (_parse(line, target, now) for line in set_cookies)):
            key = owner, cookie.domain or _origin(target)
            jar = self._jars.pop(key, None) or _Jar()
            self._weight -= jar.weight
            jar.put(cookie, now)
            if jar.cookies:
                self._jars[key] = jar
                self._weight += jar.weight
        while self._weight > MAX_ALL_JARS:
            self._weight -= self._jars.popitem(last=False)[1].weight

    def _due(self, owner: Hashable, target: Target, now: float) -> list[_Cookie]:
        labels, due = target.host.split("."), list[_Cookie]()
        for place in (_origin(target), *(".".join(labels[first:]) for first in range(len(labels)))):
            if jar := self._jars.get((owner, place)):
                self._jars.move_to_end((owner, place))
                due += (cookie for cookie in jar.cookies.values() if cookie.is_due(target, now))
        return sorted(due, key=lambda cookie: -len(cookie.path))


def _origin(target: Target) -> str:
    return f"{target.scheme}://{target.authority}"


@cache
def _public_suffixes() -> "PublicSuffixList":
    """Slow to read, so it is asked only when a cookie would go to another host."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def joined(given: str, kept: str, *, is_from_browser: bool) -> str:
    """Two Cookie headers as one. A page's script may have changed a cookie since the jar saw it."""
    names = {pair.partition("=")[0] for pair in given.split("; ")} if is_from_browser else ()
    return "; ".join([given, *(pair for pair in kept.split("; ") if pair.partition("=")[0] not in names)])


def _parse(line: str, target: Target, now: float) -> _Cookie | None:
    pair, *parts = line.split(";")
    name, _, value = (part.strip(" \t") for part in (pair if "=" in pair else "=" + pair).partition("="))
    attributes = {
        key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in parts)
    }
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if (
        not 0 < len(name) + len(value) <= MAX_COOKIE
        or _UNSENDABLE.search(pair)
        or (domain and not f".{target.host}".endswith(f".{domain}"))
        or ("secure" in attributes and target.scheme != "https")
    ):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/") or len(path) > MAX_COOKIE:
        path = target.path.partition("?")[0].rpartition("/")[0] or "/"  # §5.1.4
    max_age = attributes.get("max-age", "")
    expires = now + int(max_age) if _SECONDS.fullmatch(max_age) else _date(attributes.get("expires", ""))
    if _ADDRESS.fullmatch(target.host):  # §5.1.3: an address is in no domain
        domain = ""
    pair = f"{name}={value}" if name else value
    return _Cookie(
        name, path, pair, expires, target.host, domain, "secure" in attributes, "httponly" in attributes
    )


def _date(text: str) -> float:
    """A date that cannot be read never comes."""
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return math.inf
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else folder + "/")
