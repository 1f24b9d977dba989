"""The entries of RSS, Atom and JSON feeds."""

import re
from calendar import timegm
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from typing import Any, NamedTuple

from mannerly.parse import urls
from mannerly.parse.charsets import decode
from mannerly.parse.entries import CUT_SHORT, Entry, names_no_page, unreadable, w3c_time
from mannerly.parse.feed_terms import terms_of_entries
from mannerly.parse.loose_json import read_loose_json
from mannerly.parse.script_warnings import without_warnings
from mannerly.regexes import lazy_regex

NO_FEED = "it is no feed"

_ROOT = lazy_regex(r"<((?:[\w.-]++:)?(?:rss|feed|rdf))(?:[\s/][^<>]*+)?>", re.IGNORECASE)
_ENTRY = lazy_regex(r"<(?:atom:)?(?:item|entry)(?:\s[^<>]*+)?(?<!/)>")
_ID_THAT_IS_NO_URL = lazy_regex(r"<(guid|id)(?:\s[^<>]*+)?(?<!/)>(?!\s*+https?://)")
# feedparser raises an error over a blank in one.
_NAMESPACE = lazy_regex(r"""\sxmlns(?::[^\s=<>]*+)?\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')""")
# The lenient parser would read the "&copy" of "?a=1&copy=2" as an entity, and stumbles over impossible ones.
_BARE_AMPERSAND = lazy_regex(
    r"&(?![A-Za-z]\w*+;|#(?:3[2-9]|[4-9][0-9]|0?[0-9]{3,4}|0[0-9]{2});"
    r"|#x(?!0*[Dd][89A-Fa-f]..;)[0-9A-Fa-f]{1,4};)"
)
# One that is left open must not swallow the entries after it.
_CDATA_OR_COMMENT = lazy_regex(
    r"<!\[CDATA\[(?P<text>(?:[^\]<]++|(?!\]\]>|</(?:item|entry)>\s*+<(?:item|entry|/channel|/feed)\b).)*+)"
    r"(?P<closed>\]\]>)?|<!--(?:(?:(?!<!--|-->).)*+-->)?",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Feed:
    entries: list[Entry] = field(default_factory=list)
    """The page of each entry that has one, with the time of its last change."""
    next_url: str | None = None
    """Its next page or the archive before it (RFC 5005), or a JSON Feed's `next_url`."""
    loss: str | None = None
    """Why it may have listed more, such as "it is cut short". `NO_FEED` for any other document."""


class _Item(NamedTuple):
    href: object
    lastmod: float | None
    terms: bytes = b""


def read_feed(body: bytes, url: str, content_type: str = "") -> Feed:
    """An empty file is an empty feed."""
    text = without_warnings(decode(body, content_type, html=False)[0]).strip()
    if not text:
        return Feed()
    return _json_feed(text, url) if text.startswith("{") else _xml_feed(text, url)


def _feed(url: str, items: Iterable[_Item], next_href: object, loss: str | None, missed: int = 0) -> Feed:
    entries = []
    for href, lastmod, terms in items:
        if isinstance(href, str) and not names_no_page(href):
            if page := urls.resolve(href, url):
                entries.append(Entry(page, lastmod, terms=terms))
            else:
                missed += 1
    next_url = urls.resolve(next_href, url) if isinstance(next_href, str) else None
    return Feed(entries, None if next_url == url else next_url, loss or unreadable(missed))


def _json_feed(text: str, url: str) -> Feed:
    values, unread, is_cut = read_loose_json(text)
    loss = CUT_SHORT if is_cut else "a part of its JSON cannot be read" if unread else None
    feed = values[0] if values and isinstance(values[0], dict) else {}
    if not isinstance(feed.get("items"), list):
        return Feed(loss=loss or NO_FEED)
    items = (
        _Item(
            item.get("url") or _permalink(item.get("id")),
            w3c_time(str(item.get("date_modified") or item.get("date_published"))[:64]),
        )
        for item in feed["items"]
        if isinstance(item, dict)
    )
    return _feed(url, items, feed.get("next_url"), loss)


def _xml_feed(text: str, url: str) -> Feed:
    import feedparser

    root = _ROOT.search(text)
    if root is None:
        return Feed(loss=NO_FEED)
    # Starting at the root leaves any DTD behind, and with it every entity that could be expanded or fetched.
    document = _BARE_AMPERSAND.sub("&amp;", _CDATA_OR_COMMENT.sub(_as_text, text[root.start() :]))
    document = _ID_THAT_IS_NO_URL.sub(r'<\1 isPermaLink="false">', document)
    document = _NAMESPACE.sub(lambda found: f" {''.join(found[0].split())}", document)
    try:
        parsed = feedparser.parse(
            BytesIO(document.encode()),  # it would fetch a string, and open bytes as a file name
            response_headers={"content-type": "application/xml; charset=utf-8", "content-location": url},
            resolve_relative_uris=False,
            sanitize_html=False,
        )
    except Exception:  # its lenient parser fails in many ways where tags close in the wrong order
        return Feed(loss="its XML is too broken to read")
    is_whole = root[0].endswith("/>") or f"</{root[1]}" in document
    links = {link.get("rel"): link.get("href") for link in parsed.feed.get("links", ())}
    return _feed(
        url,
        (
            _Item(_page_of(entry), _time_of(entry), terms)
            for entry, terms in zip(
                parsed.entries, terms_of_entries(document, len(parsed.entries)), strict=True
            )
        ),
        links.get("next") or links.get("prev-archive"),
        None if is_whole else CUT_SHORT,
        missed=max(len(_ENTRY.findall(document)) - len(parsed.entries), 0),
    )


def _as_text(section: re.Match[str]) -> str:
    if section["closed"]:
        return escape(section["text"], quote=False)
    return (section["text"] or "").replace("<![CDATA[", "").replace("<!--", "")


def _time_of(entry: dict[str, Any]) -> float | None:
    key = "updated" if dict(entry).get("updated_parsed") else "published"
    if not (changed := entry.get(f"{key}_parsed")) or changed.tm_year <= 0:
        return None
    return w3c_time(entry[key][:64]) or timegm(changed)  # feedparser takes a day for its first moment


def _page_of(entry: dict[str, Any]) -> object:
    pages = [link for link in entry.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
    if pages:
        return min(pages, key=lambda link: "html" not in link.get("type", "html"))["href"]
    return entry.get("link")


def _permalink(identifier: object) -> str | None:
    """An entry's id stands in for its link only if it is a whole URL."""
    return urls.resolve(identifier) if isinstance(identifier, str) else None
