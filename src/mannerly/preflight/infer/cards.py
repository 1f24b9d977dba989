"""The link and the fields of a listing's items, from the listing itself."""

import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text
from mannerly.preflight.infer import roles
from mannerly.preflight.infer.listings import HEADED_LINKS, HEADINGS, Listing, links_of
from mannerly.preflight.infer.names import column_name, name_in_markup
from mannerly.preflight.infer.paths import inside
from mannerly.preflight.infer.roles import fields_for, fields_of, fullest
from mannerly.preflight.infer.samples import Field, Samples, plain

MOST_FIELDS = 10
HREF = "::attr(href)"

_OF_SEVERAL = re.compile(r"tag|categor|author|genre|topic|keyword|colou?r|size|feature", re.IGNORECASE)


def link_field(samples: Samples) -> Field | None:
    """The link that leads each item to a page of its own."""
    fields = fields_for(_main_links, samples, HREF)
    return fullest((one for one in fields if _is_distinct(samples.texts(one))), samples)


def follow_selector(link: Field, listing: Listing) -> str | None:
    """For that link of each item, and for no other link of the item."""
    css = link["css"].removesuffix(HREF)
    if not css:
        return listing.selector
    targets = (
        {(one.attrs.get("href") or "").partition("#")[0] for one in inside(item, css)}
        for item in listing.items
    )
    selector = f"{listing.selector} {css}"
    is_one = all(len(hrefs) == 1 for hrefs in targets) and all(
        item.css_first(selector) for item in listing.items
    )
    return selector if is_one else None


def are_titled(samples: Samples, titles: dict[int, object]) -> bool:
    """Whether these pages' titles are those of the items at their places, and not of their authors, say."""
    own = title_field(samples)
    shown = samples.values(own or {"xpath": "."})
    words = [
        ({*re.findall(r"\w+", plain(shown[at]))}, {*re.findall(r"\w+", plain(title))})
        for at, title in titles.items()
    ]
    return 2 * sum(2 * len(one & two) >= min(len(one), len(two)) for one, two in words) > len(words)


def title_field(samples: Samples) -> Field | None:
    """A title that the listing cuts short is often whole in an attribute."""
    named = (one for one in fields_for(_titles, samples) if _is_worded(samples.texts(one)))
    linked = (one for one in fields_for(_worded_links, samples) if _is_distinct(samples.texts(one)))
    title = fullest(named, samples) or fullest(linked, samples)
    if title and any(text.endswith(("…", "...")) for text in samples.texts(title)):
        for attribute in ("title", "alt"):
            wholes = fields_for(lambda item: item.css("a[title], img[alt]"), samples, f"::attr({attribute})")
            for whole in wholes:
                pairs = zip(samples.values(title), samples.values(whole), strict=True)
                if all(plain(long).startswith(plain(short).rstrip(" .")) for short, long in pairs):
                    return whole
    return title


def card_fields(samples: Samples) -> dict[str, Field]:
    known = {
        "title": title_field(samples),
        "price": roles.price_field(samples),
        "date": roles.date_field(samples),
        "author": roles.author_field(samples),
    }
    fields = {name: field for name, field in known.items() if field}
    taken = [samples.values({"css": field["css"]}) for field in fields.values()]
    for label, field in _named_parts(samples):
        values = samples.values(field)
        if len(fields) < MOST_FIELDS - 2 and not any(_repeats(values, other) for other in taken):
            name = column_name(label, fields)
            fields[name] = samples.typed(field, name)
            taken.append(values)
    ends = {"link": link_field(samples), "image": _image_field(samples)}
    fields |= {column_name(name, fields): field for name, field in ends.items() if field}
    return fields or {"text": {"xpath": "."}}


def _named_parts(samples: Samples) -> Iterator[tuple[str, Field]]:
    """The elements with text of their own that most items have."""
    tried = set()
    for item in samples.nodes[:3]:
        for node in inside(item, ":not(script, style, button, button *, select, option, svg *)")[:100]:
            label = name_in_markup(node) or ("summary" if node.tag == "p" else None)
            has_text = node.text(deep=False).strip() or (label and not inside(node, "[class], p, div"))
            if not label or not has_text or label in tried or not field_text(node):
                continue
            tried.add(label)
            field = fullest(fields_of(node, item), samples)
            if field and samples.varies(field):
                is_many = any(len(inside(one, field["css"])) > 1 for one in samples.nodes)
                if not is_many or label == "summary":
                    yield label, field
                elif _OF_SEVERAL.search(label):  # any other class with several matches is one of style
                    yield label, field | {"list": True}


def _repeats(values: list[object], other: list[object]) -> bool:
    """Whether one column only repeats another, whole or cut short."""
    pairs = [(plain(one), plain(two)) for one, two in zip(values, other, strict=True) if one and two]
    return bool(pairs) and all(two.startswith(one.rstrip(" .")) or two.endswith(one) for one, two in pairs)


def _main_links(item: LexborNode) -> list[LexborNode]:
    """A heading's link, or else the one that the item has most often, or else its longest."""
    links = links_of(item)
    uses = Counter(link.attrs["href"] for link in links)
    headed = {link.mem_id for link in item.css(HEADED_LINKS)}
    return sorted(
        links, key=lambda link: (link.mem_id not in headed, -uses[link.attrs["href"]], -len(field_text(link)))
    )


def _titles(item: LexborNode) -> Iterator[LexborNode]:
    for css in (
        "[itemprop=name], [itemprop=headline]",
        HEADINGS,
        "[class*=title i] a",
        "[class*=title i], [class*=name i]",
    ):
        yield from (node for node in inside(item, css)[:2] if field_text(node))


def _worded_links(item: LexborNode) -> list[LexborNode]:
    """Not one that holds the whole item."""
    return [link for link in _main_links(item)[:1] if field_text(link) and len(inside(link, "*")) < 3]


def _image_field(samples: Samples) -> Field | None:
    fields = (
        field
        for attribute in ("data-src", "src")
        for field in fields_for(lambda item: inside(item, "img")[:1], samples, f"::attr({attribute})")
    )
    return fullest(
        (
            one
            for one in fields
            if samples.varies(one) and all(text.startswith("http") for text in samples.texts(one))
        ),
        samples,
    )


def _is_worded(texts: list[str]) -> bool:
    """As opposed to a rank, or a label that every item has."""
    return len(set(texts)) > len(texts) / 2 and any(char.isalpha() for text in texts for char in text)


def _is_distinct(texts: list[str]) -> bool:
    """A pinned item may come again in its own place."""
    return len({text.partition("#")[0] or text for text in texts}) >= max(
        0.8 * len(texts), min(len(texts), 2)
    )
