"""URLs as a browser reads them.

A URL here is a `str` in WHATWG serialised form: http or https, ASCII, with a path, and without a fragment or
user:password. `resolve` and `from_user` make one; the rest rely on that form and only slice it. Only a
rendered page's URL may end in a `route`.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from string import ascii_letters, digits
from urllib.parse import quote, unquote_plus

from ada_url import join_url

from mannerly.parse.charsets import encode_query

MAX_URL_LENGTH = 8000  # what every server is asked to accept (RFC 9110 §4.1)
MAX_HOST_LENGTH = 254  # with a final dot (RFC 1035 §2.3.4)

_WEB = ("http://", "https://")
_PAST_SCHEME = len("https://")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?![0-9]+(?:[/?#]|$))", re.IGNORECASE)  # "host:8080" has none
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]+\.)*[a-z0-9_-]+\.?|[0-9a-f:]+")
_PLAIN_PATH = re.compile(r"(?:/[\w~-][\w.~-]*+)++/?", re.ASCII)

_KEPT_IN_ROUTES = "!#$%&'()*+,/:;=?@[\\]^{|}"

_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_SESSION_NAMES = r"jsessionid|phpsessid|aspsessionid[a-z]{8}|cfid|cftoken|oscsid|zenid"
_SESSION_IN_PATH = re.compile(rf";(?:{_SESSION_NAMES})=[^/;]*", re.IGNORECASE)
_NOISE = re.compile(
    rf"(?:{_SESSION_NAMES}|utm_\w+|[gd]clid|gclsrc|[gw]braid|gad_source|srsltid|fbclid|igshid|msclkid|yclid"
    r"|t[tw]clid|li_fat_id|mc_[ce]id|mkt_tok|_ga|_gl|_hsenc|_hsmi|__hs(?:tc|sc|fp))(?:=|$)"
    # These also name stories and conference talks, so the value must look like a random token.
    r"|(?:sid|sessid|session_?id)=(?=[0-9]*[a-z])(?=[a-z]*[0-9])[0-9a-z]{26,}$",
    re.IGNORECASE,
)

_CARRIES_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """Where `href` leads from a page at `base` in that encoding. None if malformed or not for the web."""
    if base:  # the commonest links, which the parser would leave as they are
        home = origin(base)
        if _PLAIN_PATH.fullmatch(path := href.removeprefix(home)):
            return home + path
    if not href.isascii():
        href = _with_bytes_escaped(href, encoding)
    try:
        url = join_url(base or "about:blank", href).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(_WEB):
        return None
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url if len(url) <= MAX_HOST_LENGTH or len(host(url)) <= MAX_HOST_LENGTH else None


def from_user(text: str) -> str:
    """The URL that a person means. A bare host name gets https://, or http:// on this machine."""
    text = text.strip()
    scheme = _SCHEME.match(text)
    rest = text[scheme.end() :] if scheme else text
    authority = re.split(r"[/\\?#]", rest.lstrip("/\\"), maxsplit=1)[0]
    if "@" in authority:
        raise ValueError("a URL may not hold a user name or password; send credentials in a header instead")
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"a URL may have at most {MAX_URL_LENGTH} characters; this one has {len(text)}")
    # A password with a slash in it does not parse as one, and must not be shown either.
    shown = "that" if "@" in text else repr(text.partition("?")[0])
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise ValueError(f"{shown} is not a web address; write one that starts with https:// or http://")
    is_file_path = not scheme and text.startswith(("/", "\\", ".")) and not text.startswith("//")
    url = None if is_file_path else resolve(text if scheme else f"https://{text}")
    if url is None or not _HOST_NAME.fullmatch(host(url)):
        raise ValueError(f'{shown} is not a URL; write one like "https://example.org/docs/"')
    if scheme:
        return url
    name = host(url)
    if name.replace(".", "").isdigit() and not authority.startswith(name):
        raise ValueError(f'{shown} is a number, not a URL; write one like "https://example.org/docs/"')
    if is_loopback(name):
        return from_user(f"http://{text}")
    if "." not in name and ":" not in authority:
        raise ValueError(f"{shown} is not a URL; if it is a host's name, put https:// before it")
    return url


def route(href: str) -> str:
    """The fragment, if a script would take it for a page's address: "#/teas", "#!teas". Else ""."""
    fragment = href.strip().partition("#")[2]
    if not fragment.startswith(("/", "!")) or fragment in ("/", "!", "!/"):
        return ""
    return "#" + quote(fragment, safe=_KEPT_IN_ROUTES, errors="replace")


def without_route(url: str) -> str:
    """What the site is asked for."""
    return url.partition("#")[0]


def identity(url: str) -> str:
    """The key under which two URLs are one page. In doubt they stay two: a lost page is the worse fault."""
    if "%" in url:
        url = _ESCAPE.sub(_plainest_escape, url)
    if "?" not in url and ";" not in url:
        return url
    if "#" in url:  # or a route would go with the tracking tag before it
        return "#".join(map(identity, url.split("#")))
    address, _, query = url.partition("?")
    if ";" in address:
        address = _SESSION_IN_PATH.sub("", address)
    query = "&".join([pair for pair in query.split("&") if pair and not _NOISE.match(pair)])
    return f"{address}?{query}" if query else address


def origin(url: str) -> str:
    """Scheme, host and port: "https://a.example:8443"."""
    slash = url.find("/", _PAST_SCHEME)
    return url if slash < 0 else url[:slash]


def host(url: str) -> str:
    """Without the port, and an IPv6 address without its brackets."""
    authority = url.split("/", 3)[2]
    return authority[1 : authority.index("]")] if authority.startswith("[") else authority.partition(":")[0]


def site(host: str) -> str:
    """The name that a host shares with its "www." twin."""
    return host.removesuffix(".").removeprefix("www.")


def target(url: str) -> str:
    """Path and query, as in the request line."""
    slash = url.find("/", _PAST_SCHEME)
    return "/" if slash < 0 else url[slash:]


def path(url: str) -> str:
    return target(url).partition("?")[0]


def folder(url: str) -> str:
    """The path up to and including its last slash."""
    return path(url).partition("#")[0].rpartition("/")[0] + "/"


def param(url: str, name: str) -> str | None:
    """The decoded value of the first query parameter of that name."""
    for pair in url.partition("?")[2].split("&"):
        if pair and _name_of(pair) == name:
            return unquote_plus(pair.partition("=")[2])
    return None


def with_param(url: str, name: str, value: str | int) -> str:
    """`url` with that parameter set once, in its old place if it had one. The rest stays byte for byte."""
    address, _, query = url.partition("?")
    pairs = query.split("&") if query else []
    place = next((n for n, pair in enumerate(pairs) if _name_of(pair) == name), len(pairs))
    spelling = pairs[place].partition("=")[0] if place < len(pairs) else quote(name, safe="")
    setting = f"{spelling}={quote(str(value), safe='', errors='replace')}"
    later = [pair for pair in pairs[place:] if _name_of(pair) != name]
    return f"{address}?{'&'.join([*pairs[:place], setting, *later])}"


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether `host` is plainly off the public internet. What a name resolves to is not known here."""
    address = _address(host)
    if address is None:
        return is_loopback(host)
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return not address.is_global or address.is_multicast or address.is_reserved or is_site_local


def is_loopback(host: str) -> bool:
    address = _address(host)
    if address is None:
        return host.lower().removesuffix(".").rpartition(".")[2] == "localhost"  # RFC 6761 §6.3
    return address.is_loopback


def glob(pattern: str) -> Callable[[str], bool]:
    """A test of whole strings, in which only `*` is special. It never backtracks."""
    if "*" not in pattern:
        return lambda text: text == pattern
    first, *middle, last = pattern.split("*")

    def matches(text: str) -> bool:
        at, end = len(first), len(text) - len(last)
        if at > end or not text.startswith(first) or not text.endswith(last):
            return False
        for piece in middle:
            at = text.find(piece, at, end)
            if at < 0:
                return False
            at += len(piece)
        return True

    return matches


def _with_bytes_escaped(href: str, encoding: str) -> str:
    """Escape what the parser would take for UTF-8 and is not: a header's raw bytes, a legacy page's query."""
    href = _SURROGATE.sub(_raw_byte, href.partition("#")[0])
    address, mark, query = href.partition("?")
    return address + mark + encode_query(query, encoding)


def _raw_byte(surrogate: re.Match[str]) -> str:
    byte = ord(surrogate[0]) - 0xDC00
    return f"%{byte:02X}" if 0x80 <= byte <= 0xFF else "\ufffd"


def _plainest_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()  # RFC 3986 §6.2.2


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


def _address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that `host` spells, or the IPv4 address that it stands for."""
    if ":" not in host and not host[-1:].isdigit():
        return None
    try:
        address = ip_address(host)
    except ValueError:
        return None
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in _CARRIES_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address
