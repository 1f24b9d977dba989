"""The repeated items of a page: the cards of a shop, the posts of a blog, the rows of a table."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from statistics import fmean, median

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import CURRENCY, field_text, is_hidden
from mannerly.parse.html import Page
from mannerly.parse.selectors import HtmlTree
from mannerly.preflight.infer.item_pages import subject_paths
from mannerly.preflight.infer.names import lasting_classes, lasting_id, plain_classes, words_of
from mannerly.preflight.infer.paths import children, inside, selector_of_all
from mannerly.preflight.infer.tables import Table, table_of

MOST_ELEMENTS = 30_000
MOST_LISTINGS = 5
DEEPEST = 60
HEADINGS = "h1, h2, h3, h4, h5, h6"
HEADED_LINKS = f":is({HEADINGS}, [class*=title i]) a, a:has({HEADINGS}), a[class*=title i]"

_NO_PAGE = re.compile(r"\s*(?:#|$|javascript:|mailto:|tel:)")
_JUDGED = 30  # items of a group
_UNSEEN = ("head", "script", "style", "template", "noscript", "svg", "select", "dialog", "pre", "button")
_FRAME = re.compile(
    r" (?:nav|navbar|navigation|menu|submenu|megamenu|dropdown|breadcrumbs?|sidebar|footer|contentinfo"
    r"|pagination|pager|facets?|filters?|refinements?|toc|toctree|cookies?|modal|social|share|related"
    r"|recommend\w*|upsells?|similar|comments?|reviews?|testimonials?|faqs?|accordion|tabs"
    r"|consent|onetrust|slideshow|carousel) "
)
_PAGE_WIDE = 0.6  # an element with this much of the text is no frame, whatever its classes say


@dataclass(frozen=True, slots=True)
class Listing:
    selector: str
    items: list[LexborNode]
    table: Table | None
    is_evident: bool
    """It is what the page is about, as opposed to a list that the page happens to have."""


@dataclass(frozen=True, slots=True)
class _Group:
    """Elements that may be the items. Its measures run from 0 to 1."""

    items: list[LexborNode]
    table: Table | None
    length: float
    """Of an item's text, on average."""
    share: float
    """Of the content's text."""
    likeness: float = 1.0
    linked: float = 1.0
    """How many items lead to a page of their own."""
    marked: float = 1.0
    """How many have a heading, a date, an image or a price."""
    priced: float = 0.0
    is_named: bool = True

    @property
    def score(self) -> float:
        size = math.sqrt(min(self.length, 200) * len(self.items)) * self.share
        signs = (1 + 2 * self.linked) * (1 + self.marked) * (1 + self.priced) * (1.1 if self.is_named else 1)
        return size * signs * self.likeness**2


def find_listings(page: Page, *, has_pager: bool) -> list[Listing]:
    """The likeliest first."""
    root = HtmlTree(page).root
    places, frame = _by_place(root)
    content = max(_length(root) - frame, 1)
    distinct = {(items[0].mem_id, len(items)): items for nodes in places for items in _kinds(nodes)}
    groups = list(filter(None, (_measured(items, content, page) for items in distinct.values())))
    is_of_one_thing = any(re.search("Product|Article|Posting", path) for path in subject_paths(page))
    evident = {id(one) for one in groups if _is_evident(one, has_pager, is_of_one_thing)}
    listings = []
    for group in sorted(groups, key=lambda one: (id(one) not in evident, -one.score))[: 2 * MOST_LISTINGS]:
        selector = group.table.rows_selector(root) if group.table else selector_of_all(group.items, root)
        if selector:
            listings.append(Listing(selector, group.items, group.table, id(group) in evident))
    return listings[:MOST_LISTINGS]


def links_of(item: LexborNode) -> list[LexborNode]:
    """Those that may lead to another page."""
    return [one for one in item.css("a[href]")[:50] if not _NO_PAGE.match(one.attrs["href"] or "")]


def _is_evident(group: _Group, has_pager: bool, is_of_one_thing: bool) -> bool:
    """The weaker the other signs, the more of the page's text the items must hold."""
    count = len(group.items)
    if group.table:
        return group.share >= (0.2 if has_pager else 0.5)
    if group.likeness < 0.55 or count < (2 if has_pager else 3):
        return False
    if group.linked < 0.8:
        is_record = (
            group.likeness >= 0.75 and group.length < 1500 and group.items[0].tag not in ("section", "p")
        )
        return is_record and group.share >= (0.3 if has_pager or group.priced >= 0.8 else 0.6)
    if has_pager:
        return group.share >= 0.12
    if is_of_one_thing and count < 12:
        return group.share >= 0.7
    if group.marked < 0.8:
        return group.share >= 0.6
    return group.share >= (0.45 if count < 6 else 0.12 if group.priced >= 0.8 else 0.25)


def _by_place(root: LexborNode) -> tuple[list[list[LexborNode]], int]:
    """The content's elements, grouped by the tags above them and by class; and the length of the rest."""
    places: dict[tuple[int, str], int] = {}
    groups: dict[object, list[LexborNode]] = defaultdict(list)
    frame, whole = 0, _length(root)
    pending: list[tuple[LexborNode, int, tuple[str, ...]]] = [(root, 0, ())]
    for node, place, above in pending:
        parent_name = lasting_id(node) or next(iter(lasting_classes(node)), "")
        is_in_item = any(name.startswith(("article.", "li.")) for name in above)
        for child in children(node):
            tag = child.tag or ""
            if tag in _UNSEEN or is_hidden(child):
                continue
            is_frame = tag in ("nav", "aside") or (tag in ("header", "footer") and not is_in_item)
            if is_frame or _FRAME.search(words_of(child)):
                length = _length(child)
                if tag in ("nav", "footer") or length < _PAGE_WIDE * whole:
                    frame += 0 if is_in_item else length
                    continue
            own = places.setdefault((place, tag), len(places) + 1)
            groups[own, node.mem_id if tag == "tr" else parent_name].append(child)
            name = f"{tag}.{next(iter(lasting_classes(child)), '')}"
            if not name.endswith(".") and name not in above and tag != "tr":
                groups[name].append(child)
            if len(above) < DEEPEST and len(pending) < MOST_ELEMENTS:
                pending.append((child, own, (*above, name)))
    order = {node.mem_id: at for at, node in enumerate(root.traverse())}
    return [sorted(nodes, key=lambda one: order[one.mem_id]) for nodes in groups.values() if nodes[1:]], frame


def _kinds(nodes: list[LexborNode]) -> list[list[LexborNode]]:
    """All the elements of a place, and those that share a class or a parent."""
    parts: dict[object, list[LexborNode]] = defaultdict(list)
    for node in nodes:
        for key in (*lasting_classes(node)[:3], node.parent.mem_id if node.parent else 0):
            parts[key].append(node)
    distinct = {(part[0].mem_id, len(part)): part for part in (nodes, *parts.values()) if len(part) > 1}
    return sorted(distinct.values(), key=len, reverse=True)[:4]


def _measured(items: list[LexborNode], content: int, page: Page) -> _Group | None:
    """None for what cannot be items, such as cells, prose and the sections of a page."""
    table = table_of(items[0]) if items[0].tag == "tr" else None
    items = table.rows if table else items
    if items[0].tag in ("td", "th", "tbody", "br", "dd", "dt"):
        return None
    judged = items if len(items) <= _JUDGED else items[: _JUDGED // 2] + items[-_JUDGED // 2 :]
    texts = [field_text(item) for item in judged]
    length = fmean(map(len, texts))
    if len(set(texts)) < max(2, len(texts) // 2) or max(map(len, texts)) > 8 * max(
        median(map(len, texts)), 50
    ):
        return None
    share = min(length * len(items) / content, 1.0)
    if table:
        return _Group(items, table, length, share)
    targets = [_targets(item, text, page) for item, text in zip(judged, texts, strict=True)]
    uses = Counter(url for own in targets for url in own)
    linked = fmean(max((1 / uses[url] ** 2 for url in own), default=0) for own in targets)
    is_named = bool(set.intersection(*(set(lasting_classes(item)) for item in judged)))
    if linked < 0.5 and not (is_named and fmean(map(_is_record, judged)) >= 0.8):
        return None
    priced = [bool(CURRENCY.search(text[:500])) for text in texts]
    marked = [bool(one.css_first(f"{HEADINGS}, time, img")) or priced[at] for at, one in enumerate(judged)]
    return _Group(
        items, None, length, share, _likeness(judged), linked, fmean(marked), fmean(priced), is_named
    )


def _is_record(item: LexborNode) -> bool:
    """Whether it has parts that the markup names, as prose and code have not."""
    parts = (one for one in inside(item, "[class], time")[:60] if one.text(deep=False).strip())
    names = {name for one in parts for name in lasting_classes(one)[:1] or [one.tag or ""]}
    return len(names) + bool(item.css_first(HEADINGS)) >= 2 and not item.css_first("pre")


def _targets(item: LexborNode, text: str, page: Page) -> set[str]:
    """Where the item as a whole leads. Nowhere if its links lie in prose, or if it is a list itself."""
    headed = {link.mem_id for link in item.css(HEADED_LINKS)}
    links = links_of(item)
    if own := [link for link in links if link.mem_id in headed]:
        links, most = own, 3
    else:
        is_prose = len(text) > 600 or (
            item.tag == "p" and links and not text.startswith(field_text(links[0]))
        )
        is_list = len(inside(item, "li > a:only-child")) > 3 and not item.css_first("img")
        most = 0 if is_prose or is_list else 12
    targets = {url for link in links if (url := page.resolve(link.attrs["href"] or ""))} - {page.url}
    return targets if len(targets) <= most else set()


def _likeness(items: list[LexborNode]) -> float:
    """How much of the usual outline an item has, on average."""
    outlines = [
        {
            (one.tag, *(name for name in plain_classes(one)[:1] if not re.search(r"\d$", name)))
            for one in islice(item.traverse(), 60)
            if one.is_element_node
        }
        for item in items
    ]
    counts = Counter(part for outline in outlines for part in outline)
    usual = {part for part, count in counts.items() if 2 * count > len(items)}
    return fmean(len(outline & usual) / len(outline | usual) for outline in outlines)


def _length(node: LexborNode) -> int:
    return len(field_text(node.css_first("body") or node if node.tag == "html" else node))
