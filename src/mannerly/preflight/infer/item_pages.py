"""The fields of the pages that a listing's items lead to: from structured data, or else from the markup."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text
from mannerly.parse.html import Page
from mannerly.preflight.infer import roles
from mannerly.preflight.infer.names import column_name
from mannerly.preflight.infer.paths import by_label, inside
from mannerly.preflight.infer.roles import fields_for, fullest, is_own
from mannerly.preflight.infer.samples import Field, Samples

MOST_PROPERTIES = 10

_MAIN_TYPE = re.compile(
    r"Product(?:Group)?|\w*(?:Article|Posting|Event|Business|Application|Listing)|Recipe|Book|Movie|Course"
    r"|Dataset|Restaurant|Hotel|Car|Vehicle"
)
_SCHEMA = {
    "title": ("headline", "name", "title"),
    "price": ("offers.price", "offers.priceSpecification.price", "offers.lowPrice"),
    "currency": ("offers.priceCurrency", "offers.priceSpecification.priceCurrency"),
    "availability": ("offers.availability",),
    "sku": ("sku", "isbn"),
    "brand": ("brand.name",),
    "rating": ("aggregateRating.ratingValue",),
    "date": ("datePublished", "datePosted", "startDate"),
    "author": ("author.name",),
    "employer": ("hiringOrganization.name",),
    "place": ("location.name", "jobLocation.address.addressLocality", "address.addressLocality"),
    "description": ("description",),
    "image": ("image.url", "image[0]"),
}
"""For each column, the properties of schema.org that may hold it."""
_MARKUP = {
    "price": ("[itemprop=price]::attr(content)", "meta[property$='price:amount']"),
    "currency": ("[itemprop=priceCurrency]::attr(content)", "meta[property$='price:currency']"),
    "availability": (".availability", ".stock"),
    "sku": ("[itemprop=sku]", ".sku"),
    "date": ("meta[property='article:published_time']", "meta[itemprop=datePublished]"),
    "description": ("[itemprop=description]", "meta[property='og:description']", "meta[name=description]"),
    "image": ("meta[property='og:image']",),
    "tags": ("article a[rel=tag]",),
    "text": (
        *("[itemprop=articleBody]", ".entry-content", ".e-content", ".post-content", ".post-body"),
        *(".article-body", ".article-content", ".wp-block-post-content", ".gh-content"),
    ),
}
_ALIKE_FOR_ALL = (
    "price",
    "currency",
    "availability",
    "brand",
    "rating",
    "date",
    "author",
    "employer",
    "place",
)
"""These may be the same on every page without being the site's own."""


def item_page_fields(samples: Samples) -> dict[str, Field]:
    """Empty unless the pages have titles of their own."""
    if not samples.parts:
        return {}
    subjects = [
        *dict.fromkeys(
            path for page, _ in samples.parts if isinstance(page, Page) for path in subject_paths(page)
        )
    ]
    by_role = {
        "title": _title_field,
        "price": roles.price_field,
        "date": roles.date_field,
        "author": roles.author_field,
    }
    fields: dict[str, Field] = {}
    for name in {**_SCHEMA, **_MARKUP}:
        marked = [
            {"jsonld": f"{subject}.{path}"} for subject in subjects[:3] for path in _SCHEMA.get(name, ())
        ]
        marked += [{"css": css} for css in _MARKUP.get(name, ())]
        field = fullest((_fitted(name, one, samples) for one in marked), samples)
        if name in by_role and not (field and samples.share(field) == 1):
            field = fullest([field, by_role[name](samples)], samples)
        if field:
            fields[name] = field
    if "title" not in fields:
        return {}
    for label, field in list(_properties(samples))[:MOST_PROPERTIES]:
        if (name := column_name(label, ())) not in fields:
            fields[name] = samples.typed(field, name)
    return fields


def subject_paths(page: Page) -> Iterator[str]:
    """The JSONPath of each JSON-LD item that the page may be about."""
    # An item with an address is most often the site's owner, so it comes last.
    for item in sorted(page.json_ld(), key=lambda one: isinstance(one, dict) and "address" in one):
        types = item.get("@type") if isinstance(item, dict) else None
        for name in types if isinstance(types, list) else [types]:
            if isinstance(name, str) and name.isascii() and _MAIN_TYPE.fullmatch(name):
                test = f"[?@ == '{name}']" if isinstance(types, list) else f" == '{name}'"
                yield f"$[?@['@type']{test}]"


def _fitted(name: str, field: Field, samples: Samples) -> Field | None:
    """With the type that its name calls for. None if it takes objects, or what the whole site says."""
    if any(isinstance(value, dict | list) for value in samples.values(field)):
        return None
    if name not in _ALIKE_FOR_ALL and not samples.varies(field):
        return None
    if name in ("price", "rating"):
        return samples.as_number(field)
    return samples.as_date(field) if name == "date" else field | ({"list": True} if name == "tags" else {})


def _title_field(samples: Samples) -> Field | None:
    fields = [*fields_for(_headings, samples), {"css": "meta[property='og:title']"}, {"css": "title"}]
    count = len(samples.parts)
    return fullest((one for one in fields if len(set(samples.texts(one))) == count), samples)


def _headings(root: LexborNode) -> list[LexborNode]:
    """A theme may keep its h1 for the site's name."""
    nodes = [*inside(root, "h1")[:3], *inside(root, "h2[class*=title i], article h2")[:1]]
    return [node for node in nodes if field_text(node) and is_own(node, root)]


def _properties(samples: Samples) -> Iterator[tuple[str, Field]]:
    """The rows of a table of specifications, or the terms of a list."""
    root = samples.nodes[0]
    for node in inside(root, "th + td, dt + dd")[: 2 * MOST_PROPERTIES]:
        if is_own(node, root) and (found := by_label(node)):
            field = {"xpath": found[1].removeprefix(".")}
            if samples.share(field) > 0.5:
                yield found[0], field
