"""One HTML page, parsed once, and what a crawler wants to know of it."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mannerly.parse import urls
from mannerly.parse.charsets import to_utf8
from mannerly.parse.linked_data import LinkedData
from mannerly.parse.markup import TooDeep, parse
from mannerly.parse.media import media_type
from mannerly.parse.rendered import is_rendered

__all__ = ["Page", "TooDeep", "check_selector", "refresh_href"]

MAX_REFRESH_DELAY = 1
"""Seconds. A page that waits longer before it moves on is meant to be read."""

_LINKS = "a, area, frame, iframe"
_REFRESH = re.compile(
    r"\s*+(?=[0-9.])([0-9]{0,9})[0-9.]*+(?=[\s;,])\s*+[;,]?\s*+"
    r"""(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)
_BARE_ROWS = re.compile(rb"\s*+<t(?:r|body)[\s>]", re.IGNORECASE)  # outside a table, a parser drops the tags
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json")
_UNSEEN = re.compile("script|style|template|noscript|iframe|noembed|noframes|title|datalist")
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|div|fieldset|figcaption|figure|footer|form"
    "|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]"
)


class Page:
    """Raises `TooDeep` for markup past the limits of `mannerly.parse.markup`, and nothing else."""

    def __init__(self, body: bytes, url: str, content_type: str = "") -> None:
        self.url = url
        self.source, self.encoding = to_utf8(body, content_type)
        self.tree = parse(b"<table>" + self.source if _BARE_ROWS.match(self.source) else self.source)
        self.base = url
        self.is_rendered = is_rendered(self.source)
        """Then its hash routes are pages."""
        self.title: str | None = None
        self.metas: list[tuple[str, str]] = []
        """The lower-case name and the content of each named meta tag."""
        self.refresh: str | None = None
        """Where an immediate meta refresh leads, if to another URL."""
        self._hrefs: list[str] = []
        self._related: list[tuple[list[str], str, LexborNode]] = []
        self._read()

    @property
    def link_count(self) -> int:
        return len(self._hrefs)

    def hrefs(self) -> list[str]:
        """The distinct links and frames, unresolved and in order, but for those marked nofollow."""
        return _distinct(self._hrefs, self.is_rendered)

    def select_hrefs(self, selector: str) -> list[str]:
        """The links that `selector` matches or that lie in what it matches, unresolved, nofollow or not."""
        routes = self.is_rendered
        return _distinct(
            (href for node in self.tree.css(selector) for href in hrefs_in(node, routes)), routes
        )

    def next_href(self) -> str | None:
        hrefs = _distinct((href for rels, href, _ in self._related if "next" in rels), self.is_rendered)
        return hrefs[0] if hrefs else None

    def resolve(self, href: str) -> str | None:
        url = urls.resolve(href, self.base, self.encoding)
        return url + self._route(href) if url and self.is_rendered else url

    def feeds(self) -> list[str]:
        """The URLs of the feeds that the page announces."""
        found = (
            self.resolve(href)
            for rels, href, node in self._related
            if "feed" in rels or ("alternate" in rels and media_type(node.attrs.sget("type")) in _FEED_TYPES)
        )
        return list(dict.fromkeys(filter(None, found)))

    def json_ld(self) -> list[object]:
        """Every JSON-LD item, with lists and graphs flattened."""
        return self.linked_data().items

    def linked_data(self) -> LinkedData:
        return LinkedData(node.text() for node in self.tree.css('script[type*="ld+json" i]'))

    def text(self) -> str:
        """What a reader sees, a line to each block."""
        lines = "".join(_visible(self.tree.body)).split("\0")
        return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))

    def _route(self, href: str) -> str:
        if "?id=" in href and b"$docsify" in self.source:  # its way to name a heading
            href = href.partition("?id=")[0]
        return urls.route(href)

    def _read(self) -> None:
        """Gather in one walk of the tree what is asked of every page."""
        base = None
        may_refresh = False
        passed: set[int] = set()
        for node in self.tree.css(f"{_LINKS}, link, meta, title, base"):
            tag, attributes = node.tag, node.attributes
            if tag == "meta":
                if name := attributes.get("name"):
                    self.metas.append((name.strip().lower(), attributes.get("content") or ""))
                may_refresh = may_refresh or _is_refresh(attributes)
            elif tag == "title":
                if self.title is None and not _is_in_drawing(node, passed):
                    self.title = " ".join(node.text().split())
            elif tag == "base":
                if base is None and "href" in attributes:
                    base = attributes["href"] or ""
            elif href := attributes.get("src" if tag in ("frame", "iframe") else "href"):
                rels = _rels(attributes["rel"]) if "rel" in attributes else []
                if rels:
                    self._related.append((rels, href, node))
                if tag != "link" and "nofollow" not in rels:
                    self._hrefs.append(href)
        self.title = self.title or None
        if base:
            self.base = self.resolve(base) or self.url
        if may_refresh:
            self.refresh = self._refresh_target()

    def _refresh_target(self) -> str | None:
        # Without scripting, any tag that does not belong in a head lets the rest of a <noscript> out of it.
        tree = parse(self.source, scripting=True) if self.tree.css_first("noscript") else self.tree
        for attributes in (node.attributes for node in tree.css("meta")):
            if _is_refresh(attributes) and _REFRESH.match(content := attributes.get("content") or ""):
                href = refresh_href(content)
                url = href and self.resolve(href)
                return url if url and url != self.url else None
        return None


def refresh_href(content: str) -> str | None:
    """Where a `Refresh` header or a meta refresh leads, if it does so at once."""
    if not (match := _REFRESH.match(content)):
        return None
    delay, *spellings = match.groups("")
    return "".join(spellings) if int(delay or 0) <= MAX_REFRESH_DELAY else None


def check_selector(selector: str) -> None:
    """Raise ValueError unless `selector` is CSS that can be matched."""
    try:
        LexborHTMLParser("<p>").css(selector)
    except (SelectolaxError, ValueError):
        raise ValueError(f'{selector!r} is not a CSS selector; write one like "article h2 > a"') from None


def hrefs_in(node: LexborNode, with_routes: bool = False) -> list[str]:
    """The element's own link or picture, or else the links inside it."""
    if node.tag == "img":  # one that loads lazily has only a stand-in as its source
        return _distinct([node.attrs.get("data-src") or node.attrs.get("src") or ""])
    own = _href(node)
    hrefs = [own] if own is not None else [_href(inner) or "" for inner in node.css(_LINKS)]
    return _distinct(hrefs, with_routes)


def _href(node: LexborNode) -> str | None:
    return node.attrs.get("src" if node.tag in ("frame", "iframe") else "href")


def _rels(rel: str | None) -> list[str]:
    return (rel or "").lower().replace(",", " ").split()


def _distinct(hrefs: Iterable[str], with_routes: bool = False) -> list[str]:
    if with_routes:
        routed = (href if "#/" in href or "#!" in href else href.partition("#")[0] for href in hrefs)
        return [href for href in dict.fromkeys(routed) if href.strip()]
    return [href for href in dict.fromkeys([href.partition("#")[0] for href in hrefs]) if href.strip()]


def _is_refresh(attributes: dict[str, str | None]) -> bool:
    return (attributes.get("http-equiv") or "").strip().lower() == "refresh"


def _is_in_drawing(node: LexborNode, passed: set[int]) -> bool:
    """In SVG or MathML. `passed` remembers ancestors, so that many titles cost no more than one."""
    parent = node.parent
    while parent is not None and parent.mem_id not in passed and parent.tag not in ("svg", "math"):
        passed.add(parent.mem_id)
        parent = parent.parent
    return parent is not None


def _visible(root: LexborNode | None) -> Iterator[str]:
    """The text under `root`, with a NUL, which the parser leaves in no text, at the edges of blocks."""
    pending: list[LexborNode | str] = [] if root is None else [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield node.text_content or ""
        elif node.is_element_node and not _UNSEEN.fullmatch(node.tag or "") and "hidden" not in node.attrs:
            edge = "\0" if _BLOCK.fullmatch(node.tag or "") else ""
            pending += [edge, *reversed(list(node.iter(include_text=True))), edge]
