"""The entries of RSS, Atom and JSON feeds."""

import json
import re
from calendar import timegm
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from mannerly.parse import urls
from mannerly.parse.charsets import decode
from mannerly.parse.sitemaps import Entry, w3c_time

__all__ = ["Entry", "read_feed"]

_ROOT = re.compile(r"<(?:[\w.-]++:)?(?:rss|feed|rdf)[\s>]", re.IGNORECASE)
_ID_THAT_IS_NO_URL = re.compile(r"<(guid|id)(?:\s[^<>]*+)?(?<!/)>(?!\s*+(?:<!\[CDATA\[\s*+)?https?://)")
# The lenient parser would read the "&copy" of "?a=1&copy=2" as an entity, and stumbles over impossible ones.
_CDATA_OR_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?![A-Za-z]\w*+;|#(?:3[2-9]|[4-9][0-9]|0?[0-9]{3,4}|0[0-9]{2});"
    r"|#x(?!0*[Dd][89A-Fa-f]..;)[0-9A-Fa-f]{1,4};)",
    re.DOTALL,
)


def read_feed(body: bytes, url: str, content_type: str = "") -> Iterator[Entry]:
    """The page of each entry that has one, with the time of its last change."""
    text = decode(body, content_type, html=False)[0].lstrip()
    for href, lastmod in _json_entries(text) if text.startswith("{") else _xml_entries(text, url):
        if isinstance(href, str) and href.strip() and (page := urls.resolve(href, url)):
            yield Entry(page, lastmod)


def _json_entries(text: str) -> Iterator[tuple[object, float | None]]:
    try:
        items = json.loads(text, strict=False).get("items")
    except (ValueError, RecursionError):
        return
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict):
            changed = item.get("date_modified") or item.get("date_published")
            yield item.get("url") or _permalink(item.get("id")), w3c_time(str(changed)[:64])


def _xml_entries(text: str, url: str) -> Iterator[tuple[object, float | None]]:
    import feedparser

    root = _ROOT.search(text)
    if root is None:
        return
    # Starting at the root leaves any DTD behind, and with it every entity that could be expanded or fetched.
    document = _CDATA_OR_BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text[root.start() :])
    document = _ID_THAT_IS_NO_URL.sub(r'<\1 isPermaLink="false">', document)
    feed = feedparser.parse(
        BytesIO(document.encode()),  # it would fetch a string, and open bytes as a file name
        response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    for entry in feed.entries:
        changed = dict(entry).get("updated_parsed") or entry.get("published_parsed")
        yield _page_of(entry), timegm(changed) if changed and changed.tm_year > 0 else None


def _page_of(entry: dict[str, Any]) -> object:
    pages = [link for link in entry.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
    if pages:
        return min(pages, key=lambda link: "html" not in link.get("type", "html"))["href"]
    return entry.get("link")


def _permalink(identifier: object) -> str | None:
    """An entry's id stands in for its link only if it is a whole URL."""
    return urls.resolve(identifier) if isinstance(identifier, str) else None
