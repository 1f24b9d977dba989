"""Who wrote a page and when, as the page itself declares it. Nothing is guessed from running text."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.parse.loose_json import unescaped
from mannerly.parse.maintext.declared import Declared, Item, types

MAX_NAME_LENGTH = 80
MAX_AUTHORS = 50
MAX_MARKED = 20
"""How many elements of a page are tried. The first ones are about the page, and later ones about others."""

_WRITING = re.compile("Article|Posting|Report|Recipe|Review$|Question|QAPage|HowTo$|Book$|Thesis")
_AUTHOR_METAS = (
    "citation_author",
    "dc.creator",
    "dcterms.creator",
    "parsely-author",
    "author",
    "article:author",
)
_DATE_METAS = (
    *("article:published_time", "citation_publication_date", "citation_date", "dcterms.issued"),
    *("dc.date.issued", "parsely-pub-date", "datepublished", "pubdate", "publishdate", "publish_date"),
    *("publish-date", "dcterms.created", "dc.date", "date"),
)
_MARKED_AUTHOR = "[itemprop~=author], a[rel~=author], .p-author, .author .fn, .author-name, .byline .author"
_MARKED_DATE = (
    "[itemprop~=datePublished], time[pubdate], .dt-published, time.published, time.entry-date:not(.updated)"
)
_OF_OTHERS = re.compile(r"(?<!has-)comment(?!ary)|related|sidebar|/Review$", re.IGNORECASE)

_BY = re.compile(  # "Von Miller" is a name
    r"^(?:(?:written|posted|words) )?(?:by\b|(?:von|par|por)(?=:| \S+ \S)|(?-i:von|par|por)\b):? *"
    r"|^author: *",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"://|^www\.|@|^\W*$|^(?:admin\w*|author|unknown|undefined|null|none)$|[{}<>]", re.IGNORECASE
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATES = [
    re.compile(r"(?<!\d)(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?!\d)"),
    re.compile(r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:t|$)"),
    re.compile(rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})\b"),
    re.compile(rf"\b(?P<day>\d\d?)(?:st|nd|rd|th|\.)? {_MONTH},? (?P<year>\d{{4}})\b"),
]


class Byline(NamedTuple):
    author: str | None
    """Several are joined with semicolons."""
    published: str | None
    """The day as YYYY-MM-DD, in the page's own time zone."""


def byline(page: Page, declared: Declared) -> Byline:
    items, metas = declared.items, declared.metas
    return Byline(
        next(filter(None, map(_joined, _authors(page, items, metas))), None),
        next(filter(None, map(day, _dates(page, items, metas))), None),
    )


def day(text: str) -> str | None:
    """The day that a date names, unless its order is in doubt, as in 03/04/2025."""
    for form in _DATES:
        if found := form.search(" ".join(text[:200].lower().split())):
            month = int(found["month"]) if found["month"].isdecimal() else _MONTHS.index(found["month"]) + 1
            try:
                named = date(int(found["year"]), month, int(found["day"]))
            except ValueError:
                return None
            is_unset = named.year < 1000 or named in (date(1970, 1, 1), date(1969, 12, 31))
            return None if is_unset else named.isoformat()
    return None


def _authors(page: Page, items: list[Item], metas: dict[str, list[str]]) -> Iterator[list[str]]:
    """Lists of names, the most trusted first."""
    by_id = {str(item["@id"]): item for item in items if "@id" in item and "name" in item}
    for item in _works(page, items):
        authors = item.get("author")
        yield [_name(author, by_id) for author in (authors if isinstance(authors, list) else [authors])]
    yield from (metas.get(name, []) for name in _AUTHOR_METAS)
    for _, together in groupby(_marked(page, _MARKED_AUTHOR), lambda node: (node.parent or node).mem_id):
        yield [_value(node.css_first("[itemprop~=name]") or node) for node in together]


def _dates(page: Page, items: list[Item], metas: dict[str, list[str]]) -> Iterator[str]:
    yield from (str(item.get("datePublished", "")) for item in _works(page, items))
    yield from (value for name in _DATE_METAS for value in metas.get(name, []))
    yield from map(_value, _marked(page, _MARKED_DATE))


def _works(page: Page, items: list[Item]) -> list[Item]:
    """The items that stand for the page: pieces of writing, and then the page as such."""
    items = items + [inner for item in items if isinstance(inner := item.get("mainEntity"), dict)]
    writings = [
        item for item in items if any(map(_WRITING.search, types(item))) and "itemReviewed" not in item
    ]
    if own := [item for item in writings if _is_at(page, item)]:  # the others are teasers
        writings = own
    return writings + [item for item in items if any(name.endswith("Page") for name in types(item))]


def _is_at(page: Page, item: Item) -> bool:
    url = isinstance(href := item.get("url"), str) and page.resolve(href)
    return bool(url) and urls.identity(str(url)) == urls.identity(page.url)


def _name(author: object, by_id: dict[str, Item]) -> str:
    if isinstance(author, dict):
        author = author.get("name") or by_id.get(str(author.get("@id")), {}).get("name")
    return unescaped(author) if isinstance(author, str) else ""


def _marked(page: Page, selector: str) -> Iterator[LexborNode]:
    return (node for node in page.tree.css(selector)[:MAX_MARKED] if not _is_of_others(node))


def _is_of_others(node: LexborNode | None) -> bool:
    """Whether it lies in a comment, a customer's review or a teaser."""
    while node is not None and node.tag not in ("html", "body", "main"):
        names = (node.attrs.get(name) or "" for name in ("id", "class", "itemtype"))
        if node.tag in ("aside", "nav") or any(map(_OF_OTHERS.search, names)):
            return True
        node = node.parent
    return False


def _value(node: LexborNode) -> str:
    return node.attrs.get("content") or node.attrs.get("datetime") or node.text()


def _joined(names: list[str]) -> str:
    cleaned = (_BY.sub("", " ".join(name.split())).strip(" ,|") for name in names[:MAX_AUTHORS])
    kept = (name for name in cleaned if len(name) <= MAX_NAME_LENGTH and not _NO_NAME.search(name))
    return "; ".join(dict.fromkeys(name for name in kept if name.isprintable()))
