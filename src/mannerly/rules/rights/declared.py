"""The licence that a page declares for itself, and whether that or the job's covers a purpose.

Evidence, strongest first: meta tags or a PDF file's metadata, JSON-LD, <link>, the Link header, anchors.
Where they disagree the strictest licence is taken, and the evidence names the others.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from mannerly.model import Headers, Purpose
from mannerly.parse.html import Page
from mannerly.rules.rights.anchors import license_anchors
from mannerly.rules.rights.links import license_links
from mannerly.rules.rights.spdx import PUBLIC_DOMAIN, recognise, spdx_id
from mannerly.text import quotable

DEFAULT_LICENSES = ("CC0", PUBLIC_DOMAIN, "CC-BY", "CC-BY-SA")

_PUBLIC_DOMAIN_MARKS = ("cc-pdm-1.0", "cc-pddc")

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


@dataclass(frozen=True, slots=True)
class License:
    """A licence that a page declares."""

    spdx: str
    """Its SPDX id, or its URL or name where it has none."""
    evidence: str


@dataclass(frozen=True, slots=True)
class Grant:
    allowed: bool
    license: str | None
    evidence: str


def grant(
    purpose: Purpose,
    *,
    source_license: str | None,
    source_allows: Collection[Purpose] | None,
    declared: License | None,
    notice: str | None,
    software: str | None = None,
    accepted: Iterable[str] = DEFAULT_LICENSES,
    allow_unknown: bool = False,
) -> Grant:
    """The first that speaks decides: the source's purposes, its licence, the page's licence, a notice.

    A link to a `software` licence decides nothing, and joins the evidence for a person to weigh.
    """
    own = spdx_id(source_license) if source_license else None
    if source_allows is not None and purpose not in source_allows:
        allows = ", ".join(sorted(source_allows)) or "nothing"
        return Grant(False, own, f"the job allows this source for {allows}, not for {purpose}")
    if own:
        evidence = f"the job gives this source's licence as {source_license}"
        if declared and declared.spdx != own:
            evidence += f"; the page declares {declared.spdx} ({declared.evidence})"
        return Grant(True, own, evidence)
    if declared:
        if any(_covers(entry, declared.spdx) for entry in accepted):
            return Grant(True, declared.spdx, declared.evidence)
        return Grant(
            False, declared.spdx, f"{declared.spdx} is not an accepted licence ({declared.evidence})"
        )
    if notice:
        return Grant(False, None, f"the page forbids copying: {notice}")
    hint = f"; it links to {software}, which may cover only software" if software else ""
    if allow_unknown:
        return Grant(True, None, f"no licence is declared; admitted as unknown{hint}")
    return Grant(False, None, f"neither the source nor the page declares a licence{hint}")


def declared_license(
    url: str, headers: Headers | None, page: Page | None, file_rights: Sequence[tuple[str, str]] = ()
) -> License | None:
    in_file = (("PDF metadata", text) for name, text in file_rights if _is_license(name, text))
    known: dict[str, str] = {}
    unknown = None
    for where, text in islice(chain(in_file, _declarations(url, headers, page)), MAX_DECLARATIONS):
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


@lru_cache(maxsize=1024)
def _covers(entry: str, spdx: str) -> bool:
    """A family covers its versions and their ports: CC-BY covers CC-BY-3.0-DE, but not CC-BY-NC-4.0."""
    family, spdx = spdx_id(entry).lower(), spdx.lower()
    if family == PUBLIC_DOMAIN and spdx in _PUBLIC_DOMAIN_MARKS:
        return True
    return spdx == family or bool(re.match(rf"{re.escape(family)}-[0-9]", spdx))


def _declarations(url: str, headers: Headers | None, page: Page | None) -> Iterator[tuple[str, str]]:
    if page:
        for name, content in page.metas:
            if _is_license(name, content):
                yield f"meta {name}", content.strip()
        for work in _works(page.json_ld()):
            names = map(_name, _listed(work.get("license")))
            yield from (("JSON-LD license", name) for name in names if name)
    yield from ((link.where, link.url) for link in license_links(url, headers, page) if not link.is_rsl)
    if page:
        yield from license_anchors(page)


def _is_license(meta: str, content: str) -> bool:
    return bool(
        (meta in _LICENSE_METAS and content.strip()) or (meta in _RIGHTS_METAS and recognise(content))
    )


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
