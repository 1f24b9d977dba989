"""The items and the pager of a JSON or XML response."""

from collections import Counter
from typing import Any
from urllib.parse import parse_qsl

from mannerly.parse import headers as header_lines
from mannerly.parse.document import Document
from mannerly.parse.pagers import api_signs_of_more, find_next_url
from mannerly.parse.pagers.envelope import envelope_of
from mannerly.parse.pagers.moves import OFFSET_PARAMETER, PAGE_PARAMETER
from mannerly.parse.xml import XmlDocument
from mannerly.preflight.infer.json_paths import items_path
from mannerly.preflight.infer.names import column_name
from mannerly.preflight.infer.samples import Field, Samples

MOST_FIELDS = 50
MOST_ELEMENTS = 5000


def json_each(response: object) -> str:
    """The JSONPath of the items. A response that is one thing is its own item."""
    envelope = envelope_of(response)
    if envelope.items is response:
        return "$[*]"
    paths = (f"{member.path}[*]" for member in envelope.members if member.value is envelope.items)
    if envelope.items is not None and (path := next(paths, None)):
        return path
    if isinstance(response, list):
        return "$[1][*]"  # after a header, the only other shape with an envelope
    return (None if isinstance(response, dict) and "id" in response else items_path(response)) or "$"


def json_fields(response: object, items: list[object]) -> dict[str, Field]:
    """Only for rows that are lists. Objects keep all their own keys, of which later ones may have more."""
    names = response.get("columns") if isinstance(response, dict) else None
    if not (
        isinstance(names, list) and all(isinstance(one, list) and len(one) == len(names) for one in items)
    ):
        return {}
    fields: dict[str, Field] = {}
    for place, name in enumerate(names[:1000]):
        fields[column_name(str(name), fields)] = {"path": f"$[{place}]"}
    return fields


def stated_paginate(document: Document) -> dict[str, str] | None:
    """Where the response gives the URL of its next page."""
    if any("next" in link.rels for link in header_lines.links(document.headers, document.url)):
        return {"by": "link"}
    found = find_next_url(document.json.value, document.url)
    return {"by": "next", "path": found.path} if found else None


def likely_paginate(document: Document) -> dict[str, str] | None:
    """A guess, which only the next page can confirm."""
    if signs := api_signs_of_more(document.json.value, document.url, document.headers):
        return signs[0].paginate
    for name, value in parse_qsl(document.url.partition("?")[2]):
        for by, pattern in (("page", PAGE_PARAMETER), ("offset", OFFSET_PARAMETER)):
            if pattern.fullmatch(name) and value in ("0", "1"):
                return {"by": by, "param": name}
    return None


def xml_each(document: XmlDocument) -> str | None:
    """The CSS of the outermost element that is repeated and has parts."""
    counts: Counter[tuple[int, str]] = Counter()
    for element in document.elements[1:MOST_ELEMENTS]:
        if len(element) or len(element.attrib) > 1:
            counts[len(list(element.iterancestors())), _css_in_parent(element)] += 1
    ranked = sorted(
        counts, key=lambda key: (not key[1].endswith((" item", " entry")), counts[key] < 2, key[0])
    )
    return ranked[0][1] if ranked else None


def xml_fields(samples: Samples) -> dict[str, Field]:
    """One for each attribute of an item, and for each element in it that holds a value."""
    found: dict[str, tuple[str, bool]] = {}
    items: list[Any] = [item for _, some in samples.parts for item in some[:50]]
    for item in items:
        found |= {f"::attr({name})": (name, False) for name in item.attrib if name.isidentifier()}
        parts = [one for one in item.iterdescendants("*") if not len(one)][:200]
        uses = Counter(map(_css_in_parent, parts))
        for part in parts:
            css, label = _css_in_parent(part), part.tag.rpartition("}")[2]
            if part.getparent() is not item:
                label = f"{part.getparent().tag.rpartition('}')[2]} {label}"
            source = next((name for name in ("href", "url", "term") if name in part.attrib), None)
            key = f"{css}::attr({source})" if source and not (part.text or "").strip() else css
            found[key] = label, uses[css] > 1 or found.get(key, ("", False))[1]
    fields: dict[str, Field] = {}
    for css, (label, is_many) in list(found.items())[:MOST_FIELDS]:
        if samples.share({"css": css}):
            name = column_name(label, fields)
            fields[name] = {"css": css, "list": True} if is_many else samples.typed({"css": css}, name)
    return fields


def _css_in_parent(part: Any) -> str:
    return f"{_css_name(part.getparent())} > {_css_name(part)}"


def _css_name(element: Any) -> str:
    name: str = element.tag.rpartition("}")[2]
    return (f"{element.prefix}\\:{name}" if element.prefix else name).replace(".", "\\.")
