"""The elements of an item that hold its price, its date and its author."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text, is_hidden
from mannerly.preflight.infer.names import words_of
from mannerly.preflight.infer.paths import ancestors, inside, selectors_of, tag_of
from mannerly.preflight.infer.samples import Field, Samples, is_amount, is_price, may_be_date

MOST_TRIED = 4
"""Elements for one field, and selectors for one element."""
MOST_ELEMENTS = 3000
"""Of one item."""

Finder = Callable[[LexborNode], Iterable[LexborNode]]

_OF_OTHERS = re.compile(
    r" (?:related|recommend\w*|upsells?|similar|comments?|reviews?|minicart|basket|cart|menu|nav|navbar) "
)
_NOT_THE_PRICE = re.compile(
    r" (?:old|was|compare|original|strike\w*|msrp|rrp|sav(?:e|ings?)|shipping|unit"
    r"|whole|integer|fraction|cents) "
)


def fields_for(find: Finder, samples: Samples, ending: str = "") -> Iterator[Field]:
    """Fields that take what `find` gives for one of the first items."""
    for item in samples.nodes[:3]:
        for node in islice(find(item), MOST_TRIED):
            yield from fields_of(node, item, ending)


def fields_of(node: LexborNode, item: LexborNode, ending: str = "") -> Iterator[Field]:
    """The item itself goes by its tag, or by the ending alone."""
    return ({"css": css + ending or tag_of(item)} for css in islice(selectors_of(node, item), MOST_TRIED))


def fullest(fields: Iterable[Field | None], samples: Samples, least: float = 0.5) -> Field | None:
    """The first of those that fill the most items."""
    best, best_share = None, 0.0
    for field in filter(None, fields):
        if (share := samples.share(field)) > best_share:
            best, best_share = field, share
        if share == 1:
            break
    return best if best_share >= least else None


def price_field(samples: Samples) -> Field | None:
    """Never a price that is struck out."""
    fields = [*fields_for(_prices, samples)]
    on_sale = [{"css": f"{field['css']}:not(del, del *, s, s *)"} for field in fields]
    numbers = (
        samples.as_number(field) for field in (*fields, *on_sale) if _takes_whole_prices(field, samples)
    )
    return fullest(numbers, samples)


def date_field(samples: Samples) -> Field | None:
    return fullest(map(samples.as_date, fields_for(_dates, samples)), samples)


def author_field(samples: Samples) -> Field | None:
    fields = fields_for(_authors, samples)
    return fullest((one for one in fields if all(len(text) < 60 for text in samples.texts(one))), samples)


def is_own(node: LexborNode, item: LexborNode) -> bool:
    """Whether it is shown, and is about this item and not about a neighbour or the site."""
    for one in (node, *ancestors(node, item)):
        if one.tag in ("main", "body") or (one.tag == "article" and one.css_first("h1")):
            break
        if one.tag in ("nav", "aside", "noscript", "select") or is_hidden(one):
            return False
        if _OF_OTHERS.search(words_of(one)) and not one.css_first("h1"):
            return False
    return True


def _prices(item: LexborNode) -> Iterator[LexborNode]:
    """Those that are called a price come first. On a page, what stands above its heading is a banner."""
    nodes = inside(item, "body :not(script, style, option)")[:MOST_ELEMENTS]
    heading = next((at for at, node in enumerate(nodes) if node.tag == "h1" and item.tag == "html"), 0)
    named, others = [], []
    for node in nodes[heading:]:
        if len(node.text()) < 400 and (text := field_text(node)):
            if " price " in words_of(node) and (is_price(text) or is_amount(text)):
                named.append(node)
            elif is_price(text):
                others.append(node)
    return (node for node in (*named, *others) if is_own(node, item) and not _is_old_price(node, item))


def _is_old_price(node: LexborNode, item: LexborNode) -> bool:
    near = (node, *islice(ancestors(node, item), 3))
    return any(one.tag in ("del", "s", "strike") or _NOT_THE_PRICE.search(words_of(one)) for one in near)


def _takes_whole_prices(field: Field, samples: Samples) -> bool:
    firsts = ((node, item) for item in samples.nodes for node in inside(item, field["css"])[:1])
    return not any(_is_old_price(node, item) or _lacks_its_cents(node) for node, item in firsts)


def _lacks_its_cents(node: LexborNode) -> bool:
    after = node.next
    while after is not None and not (after.text() or "").strip():
        after = after.next
    return after is not None and bool(re.fullmatch(r"[.,]?\d\d\W*", (after.text() or "").strip()))


def _dates(item: LexborNode) -> Iterator[LexborNode]:
    marked = inside(item, "time, [itemprop*=datePublished], [class*=date i], [class*=publish i]")
    for node in sorted(marked[:50], key=lambda node: node.tag != "time"):
        is_dated = may_be_date(node.attrs.get("datetime") or field_text(node))
        if (
            is_dated
            and is_own(node, item)
            and not re.search(" modified |^(?!.* published ).* updated ", words_of(node))
        ):
            yield node


def _authors(item: LexborNode) -> Iterator[LexborNode]:
    marks = (
        "[rel~=author]",
        ".author .fn",
        ".author-name",
        "[itemprop=author]",
        ".author a",
        ".byline a",
        ".author",
    )
    return (node for css in marks for node in inside(item, css)[:2] if is_own(node, item))
