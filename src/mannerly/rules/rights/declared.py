"""The licence that a page declares for itself.

Evidence, strongest first: meta tags, JSON-LD, <link>, the Link header, anchors.
Where they disagree the strictest licence is taken, and the evidence names the others.
"""

from collections.abc import Iterator
from itertools import islice

from mannerly.model import Headers
from mannerly.parse.html import Page
from mannerly.rules.quoting import quotable
from mannerly.rules.rights.anchors import license_anchors
from mannerly.rules.rights.grants import License
from mannerly.rules.rights.links import license_links
from mannerly.rules.rights.spdx import recognise

MAX_DECLARATIONS = 100

_LICENSE_METAS = {"license", "licence", "dc.license", "dcterms.license", "dc.rights.license", "cc:license"}
_RIGHTS_METAS = {"dc.rights", "dcterms.rights", "dc.rights.uri", "rights", "copyright"}  # often a mere ©
_OTHER_WORKS = (
    "Image",
    "Photograph",
    "Video",
    "Audio",
    "MediaObject",
    "Music",
    "Software",
    "Dataset",
    "Comment",
)
_RESTRICTIONS = {"NC": 4, "ND": 2, "SA": 1, "BY": 1}


def declared_license(url: str, headers: Headers | None, page: Page | None) -> License | None:
    known: dict[str, str] = {}
    unknown = None
    for where, text in islice(_declarations(url, headers, page), MAX_DECLARATIONS):
        evidence = quotable(f"{where}: {text}")
        if spdx := recognise(text):
            known.setdefault(quotable(spdx), evidence)
        elif unknown is None:
            unknown = License(quotable(text), evidence)
    if not known:
        return unknown
    strictest = max(known, key=lambda spdx: sum(_RESTRICTIONS.get(term, 0) for term in spdx.split("-")))
    evidence = known.pop(strictest)
    return License(strictest, f"{evidence}; also declares {', '.join(known)}" if known else evidence)


def _declarations(url: str, headers: Headers | None, page: Page | None) -> Iterator[tuple[str, str]]:
    if page:
        for name, content in page.metas:
            if (name in _LICENSE_METAS and content.strip()) or (name in _RIGHTS_METAS and recognise(content)):
                yield f"meta {name}", content.strip()
        for work in _works(page.json_ld()):
            names = map(_name, _listed(work.get("license")))
            yield from (("JSON-LD license", name) for name in names if name)
    yield from ((link.where, link.url) for link in license_links(url, headers, page) if not link.is_rsl)
    if page:
        yield from license_anchors(page)


def _works(items: list[object]) -> Iterator[dict[str, object]]:
    """The JSON-LD nodes that stand for the page, not for its pictures or for what it describes."""
    for item in items:
        for node in [item, *_listed(item.get("mainEntity"))] if isinstance(item, dict) else []:
            if isinstance(node, dict) and not any(map(_is_other_work, _listed(node.get("@type")))):
                yield node


def _is_other_work(kind: object) -> bool:
    return isinstance(kind, str) and any(other in kind for other in _OTHER_WORKS)


def _name(value: object) -> str:
    if isinstance(value, dict):
        value = value.get("url") or value.get("@id") or value.get("name")
    return value.strip() if isinstance(value, str) else ""


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
