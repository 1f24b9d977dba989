"""Twins: many URLs that give one body or redirect to one place, as in maintenance or after a logout."""

from hashlib import sha256
from urllib.parse import parse_qsl, unquote

from mannerly.parse import urls

MANY_TWINS = 10


def place_of(url: str, redirect: str) -> bytes | None:
    """A digest of where `url` redirects, less the way back. None if that is its own tidy spelling."""
    path, (target, _, query) = unquote(urls.path(url)), redirect.partition("?")
    if unquote(urls.path(redirect)).rstrip("/") == path.rstrip("/") and not query:
        return None
    kept = [pair for pair in parse_qsl(query) if path == "/" or path not in unquote(pair[1])]
    return sha256(repr((target, kept)).encode()).digest()
