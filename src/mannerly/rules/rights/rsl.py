"""Really Simple Licensing. A use stands only if some licence grants it to anybody, for free, as it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from mannerly.model import Headers, Purpose
from mannerly.parse.html import Page
from mannerly.parse.xml_repair import root_of
from mannerly.rules.rights.links import RSL_TYPE, license_links
from mannerly.rules.rights.verdict import EVERY_PURPOSE, NO_PURPOSE, Signal
from mannerly.rules.robots.patterns import Pattern
from mannerly.text import quotable

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

MAX_BYTES = 1024 * 1024
MAX_PER_PAGE = 10

_FREE = ("free", "attribution")
_AI = {Purpose.TRAIN, Purpose.EVAL, Purpose.RAG}
_USAGES = {
    "all": set(Purpose),
    "ai-all": _AI,
    "ai-train": {Purpose.TRAIN},
    "train-ai": {Purpose.TRAIN},
    "ai-input": {Purpose.RAG},
    "search": {Purpose.SEARCH},
}
_PROHIBITS = _USAGES | {"ai-index": {Purpose.RAG}}  # retrieval needs an index, but an index is not enough
_PERMITS = _USAGES | dict.fromkeys(["ai-train", "train-ai"], frozenset({Purpose.TRAIN, Purpose.EVAL}))


class _Content(NamedTuple):
    paths: Pattern
    terms: str
    rules_out: frozenset[Purpose]


@dataclass(frozen=True, slots=True)
class Rsl:
    """One RSL document."""

    contents: tuple[_Content, ...] = ()
    is_rsl: bool = True

    @classmethod
    def parse(cls, body: bytes) -> "Rsl":
        """Read any bytes. What is not RSL says nothing."""
        if len(body) >= MAX_BYTES:  # a download is cut there
            unread = _Content(Pattern.parse("/"), "too large to read, so nothing is granted", EVERY_PURPOSE)
            return cls((unread,)) if b"<rsl" in body[:MAX_BYTES] else cls(is_rsl=False)
        root = root_of(body)
        if root is None or root.tag.rpartition("}")[2] != "rsl":
            return cls(is_rsl=False)
        return cls(tuple(filter(None, map(_content, root.iterfind("{*}content")))))

    def signals(self, target: str, where: str) -> list[Signal]:
        """The terms with the narrowest scope."""
        matching = [content for content in self.contents if content.paths.matches(target)]
        longest = max((content.paths.length for content in matching), default=0)
        return [Signal(where, terms, out) for paths, terms, out in matching if paths.length == longest]


def rsl_links(url: str, headers: Headers | None, page: Page | None) -> list[str]:
    """The RSL files that a response names."""
    named = (link.url for link in license_links(url, headers, page) if link.is_rsl)
    return list(dict.fromkeys(named))[:MAX_PER_PAGE]


def embedded_rsl(page: Page) -> Iterator[Rsl]:
    for script in page.tree.css(f'script[type="{RSL_TYPE}" i]')[:MAX_PER_PAGE]:
        yield Rsl.parse(script.text().encode())


def _content(element: "Element") -> _Content | None:
    offers = [_offer(terms) for terms in element.iterfind("{*}license")]
    if not offers:
        return None
    granted = NO_PURPOSE.union(*(purposes for purposes, _ in offers))
    terms = " or ".join(words for _, words in offers)
    if server := element.get("server"):
        granted, terms = NO_PURPOSE, f"{terms}, to be obtained from {server}"
    scope = element.get("url", "")
    text = quotable(f"{terms} (for {scope})" if scope else terms)
    return _Content(Pattern.of_location(scope), text, EVERY_PURPOSE - granted)


def _offer(terms: "Element") -> tuple[frozenset[Purpose], str]:
    """What one <license> grants, and its terms in words."""
    permitted: set[Purpose] | None = None
    withheld: set[Purpose] = set()
    words = []
    for verb in ("permits", "prohibits"):
        for rule in terms.iterfind("{*}" + verb):
            kind = rule.get("type", "usage").lower()
            values = (rule.text or "").lower().replace(",", " ").split()
            words.append(" ".join([verb, kind, *values]))
            if kind != "usage":  # who or where the user is, we cannot know
                withheld |= EVERY_PURPOSE
            elif verb == "permits":
                permitted = (permitted or set()).union(*(_PERMITS.get(value, ()) for value in values))
            else:
                withheld = withheld.union(*(_PROHIBITS.get(value, ()) for value in values))
    for payment in terms.iterfind("{*}payment"):
        kind = payment.get("type", "free" if payment.find("{*}*") is None else "required").lower()
        is_custom = payment.find("{*}custom") is not None
        words.append(f"payment {kind}{' on custom terms' * is_custom}")
        if kind not in _FREE or is_custom:
            withheld |= EVERY_PURPOSE
    if terms.find("{*}reporting") is not None:
        words.append("reporting required")
        withheld |= EVERY_PURPOSE
    granted = EVERY_PURPOSE if permitted is None else frozenset(permitted)
    return granted - withheld, ", ".join(words) or "no conditions"
