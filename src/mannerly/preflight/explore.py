"""Look at a few pages, and propose the keys of a source that gives their items."""

import re
from collections.abc import Sequence

from mannerly.errors import UsageError
from mannerly.parse import urls
from mannerly.parse.document import Document
from mannerly.parse.feeds import read_feed
from mannerly.parse.fields import Content
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.media import Kind
from mannerly.parse.sitemaps import read_sitemap
from mannerly.parse.xml import XmlDocument
from mannerly.preflight.explore_listing import propose_listing
from mannerly.preflight.infer import responses
from mannerly.preflight.infer.examples import Example, items_with
from mannerly.preflight.infer.item_pages import item_page_fields
from mannerly.preflight.infer.listings import find_listings
from mannerly.preflight.infer.next_page import find_next_page
from mannerly.preflight.infer.samples import Samples
from mannerly.preflight.inspector import Inspector
from mannerly.preflight.visit import Proposal, Visit
from mannerly.text import counted

MOST_LISTINGS_TRIED = 2


def propose(inspector: Inspector, url: str, examples: Sequence[Example]) -> Proposal | None:
    """None if the page shows no items. Raises UsageError for an example that is not to be found."""
    visit = Visit(inspector, examples)
    proposal = _of_document(visit, document) if (document := visit.get(url)) else None
    if examples and not proposal:
        raise UsageError(visit.why_examples_failed(url))
    return proposal


def _of_document(visit: Visit, document: Document) -> Proposal | None:
    if document.kind is Kind.JSON:
        return _of_json(visit, document)
    if document.kind is Kind.FEED:
        entries = read_feed(document.body, document.url, document.content_type).entries
        return _of_entries(visit, [one.url for one in entries], "feed") or _of_xml(visit, document.content)
    if document.kind is Kind.SITEMAP:  # its pages are of all kinds, so only examples can choose among them
        listed = [one.url for one in read_sitemap(document.body, document.url) if not one.is_sitemap]
        return _of_entries(visit, listed, "sitemap") if visit.examples else None
    if page := document.readable_page:
        return _as_api(visit, document, page) or _of_html(visit, page)
    return _of_xml(visit, document.content)


def _as_api(visit: Visit, document: Document, page: Page) -> Proposal | None:
    """Some APIs draw a page for a browser, and give JSON only when they are asked for it."""
    varies = {one.strip() for line in document.headers.getall("Vary", ()) for one in line.lower().split(",")}
    names = re.split(r"[/.]", document.url.partition("?")[0].lower())
    shows_json = any(re.search(r'"\w+": ?["\d\[{]', node.text()[:2000]) for node in page.tree.css("pre")[:3])
    if not ("accept" in varies or "api" in names or shows_json):
        return None
    inspector = visit.inspector
    inspector.asks_for_json = True
    response = visit.get(document.url)
    proposal = _of_json(visit, response) if response and response.kind is Kind.JSON else None
    inspector.asks_for_json = bool(proposal and proposal.keys["each"] != "$")
    return proposal if inspector.asks_for_json else None


def _of_json(visit: Visit, document: Document) -> Proposal | None:
    if not isinstance(response := document.content, JsonDocument):
        return None
    each = responses.json_each(response.value)
    items = response.find(each)
    fields = (
        visit.found_in(Samples([(response, items)]))
        if visit.examples
        else responses.json_fields(response.value, items)
    )
    if not visit.has_every_example(fields):
        return None
    stated = responses.stated_paginate(document)
    paginate = stated or responses.likely_paginate(document)
    keys = {"kind": "api", "each": each, "fields": fields, "paginate": paginate}
    found = f"A JSON API, with {counted(len(items), 'item')} in its first response. Each gives a row."
    return Proposal(keys, found, items=len(items), is_pager_guessed=paginate != stated)


def _of_xml(visit: Visit, content: Content) -> Proposal | None:
    if not (isinstance(content, XmlDocument) and (each := responses.xml_each(content))):
        return None
    items = content.select(each, content.root)
    samples = Samples([(content, items)])
    fields = visit.found_in(samples) if visit.examples else responses.xml_fields(samples)
    if not (fields and visit.has_every_example(fields)):
        return None
    keys = {"kind": "api", "each": each, "fields": fields}
    return Proposal(keys, f"XML with {counted(len(items), 'item')}. Each gives a row.")


def _of_entries(visit: Visit, entries: list[str], what: str) -> Proposal | None:
    """Pages of several sites have no selectors in common."""
    if len({urls.host(url) for url in entries}) != 1:
        return None
    samples = Samples.of_pages(visit.item_pages(entries).values())
    fields = visit.found_in(samples) if visit.examples else item_page_fields(samples)
    if not (fields and visit.has_every_example(fields)):
        return None
    return Proposal({"fields": fields}, f"A {what} of {counted(len(entries), 'page')}. Each gives a row.")


def _of_html(visit: Visit, page: Page) -> Proposal | None:
    """Examples may point to a list that the page is not about, or to the page itself."""
    listings = find_listings(page, has_pager=find_next_page(page) is not None)
    evident = [one for one in listings if one.is_evident]
    if not visit.examples:
        return propose_listing(visit, page, evident[0]) if evident else None
    shown = [
        one
        for one in listings
        if any(items_with(each, Samples([(page, one.items)])) for each in visit.examples)
    ]
    tried = {one.selector: one for one in (*(one for one in shown if one.is_evident), *evident[:1], *shown)}
    for listing in list(tried.values())[:MOST_LISTINGS_TRIED]:
        if proposal := propose_listing(visit, page, listing):
            return proposal
    fields = visit.found_in(Samples.of_pages([page]))
    return (
        Proposal({"depth": 0, "fields": fields}, "One page, which gives one row.")
        if visit.has_every_example(fields)
        else None
    )
