"""The keys for an HTML listing: its pager, and rows from its items or from their own pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mannerly.parse import media, urls
from mannerly.parse.field_text import field_text
from mannerly.parse.html import Page
from mannerly.parse.pagers import choose_next, signs_of_more
from mannerly.parse.selectors import HtmlTree
from mannerly.preflight.infer import cards
from mannerly.preflight.infer.examples import items_with
from mannerly.preflight.infer.featured import featured_selectors
from mannerly.preflight.infer.item_pages import item_page_fields
from mannerly.preflight.infer.listings import Listing
from mannerly.preflight.infer.next_page import find_next_page
from mannerly.preflight.infer.patterns import match_for
from mannerly.preflight.infer.samples import Field, Samples
from mannerly.preflight.infer.tables import table_fields
from mannerly.preflight.visit import Proposal, Visit
from mannerly.text import counted, quotable


@dataclass(frozen=True, slots=True)
class _Pages:
    """The first two of a listing."""

    read: list[Page]
    urls: list[str]
    next: str | None = None
    needs_next: bool = False
    """A crawl would not find the pager by itself."""


def propose_listing(visit: Visit, page: Page, listing: Listing) -> Proposal | None:
    """None if the examples are not all to be had from it."""
    pages = _first_pages(visit, page, listing)
    samples = Samples(
        [(one, HtmlTree(one).select(listing.selector, HtmlTree(one).root)) for one in pages.read]
    )
    own = visit.found_in(samples)
    are_filled = visit.has_every_example(own) and all(samples.share(field) > 0.5 for field in own.values())
    has_all = are_filled if visit.examples else listing.table
    keys = None if has_all else _by_item_pages(visit, listing, samples, pages, own)
    if not (keys or visit.has_every_example(own)):
        return None
    if not keys:
        fields = own or (
            table_fields(listing.table, samples) if listing.table else cards.card_fields(samples)
        )
        keys = {"each": listing.selector, "depth": 0, "fields": fields}
    what, count = "A table" if listing.table else "A listing", counted(len(listing.items), "item")
    where = "on its first page, and a next page" if pages.urls[1:] else "and no next page"
    found = f"{what} with {count} {where}. {'The page of each' if 'follow' in keys else 'Each'} gives a row."
    return Proposal(keys | {"next": pages.next}, found, list(_cautions(listing, pages)))


def _first_pages(visit: Visit, page: Page, listing: Listing) -> _Pages:
    """The pager is pinned only if it also holds on the second page."""
    if not (following := find_next_page(page)):
        return _Pages([page], [page.url])
    second = document.readable_page if (document := visit.get(following.url)) else None
    known = set(map(field_text, listing.items))
    if not second or known.issuperset(map(field_text, second.tree.css(listing.selector))):
        return _Pages([page], [page.url, following.url] if following.is_found_by_crawl else [page.url])
    third = find_next_page(second)
    holds = following.selector and choose_next(second, following.selector, page.url) == (
        third.url if third else None
    )
    return _Pages(
        [page, second],
        [page.url, following.url, second.url],
        following.selector if holds else None,
        not following.is_found_by_crawl,
    )


def _by_item_pages(
    visit: Visit, listing: Listing, samples: Samples, pages: _Pages, own: dict[str, Field]
) -> dict[str, Any] | None:
    """None unless each item has a page of its own on this site, with the fields that are wanted."""
    link = cards.link_field(samples)
    links = samples.texts(link) if link and samples.share(link) == 1 else []
    if not (link and links and all(url.startswith(urls.origin(pages.urls[0]) + "/") for url in links)):
        return None
    follow, match = cards.follow_selector(link, listing), match_for(links, pages.urls)
    if not (follow and match) or any(map(media.download_type, links)):
        return None
    fetched = visit.item_pages(links, [at for one in visit.examples for at in items_with(one, samples)[:1]])
    of_pages = Samples.of_pages(fetched.values())
    if visit.examples:
        fields = visit.found_in(of_pages)
        if not visit.has_every_example(fields):
            return None
    else:
        fields = item_page_fields(of_pages)
        titles = dict(zip(fetched, of_pages.values(fields["title"]), strict=True)) if fields else {}
        if not cards.are_titled(samples, titles) or len(fields) < len(cards.card_fields(samples)) - 1:
            return None
    featured = featured_selectors(pages.read[0], listing, links)
    return {"follow": [*featured, follow], "depth": 1, "match": match, "fields": fields}


def _cautions(listing: Listing, pages: _Pages) -> Iterator[str]:
    if listing.table and listing.table.has_spans:
        yield "Some cells span rows or columns, so check that no value is in the wrong column."
    if pages.urls[1:] and not pages.read[1:]:
        yield f"Its next page, {pages.urls[1]}, gave no new items."
    if pages.needs_next and not pages.next:
        yield "No selector was found for its next page. Set `next`."
    if not pages.urls[1:] and (signs := signs_of_more(pages.read[0], len(listing.items))):
        yield f'It says "{quotable(signs[0].text)}", but no link to more items was found. Set `next`.'
