"""A listing's next page."""

from typing import NamedTuple

from mannerly.parse.html import Page
from mannerly.parse.pagers import find_next_link
from mannerly.parse.pagers.controls import Control
from mannerly.parse.pagers.moves import Way, move
from mannerly.parse.pagers.pins import selector_for
from mannerly.parse.pagers.words import Says, meaning

MOST_LINKS = 500
"""The last ones of a page are tried as its pager."""


class NextPage(NamedTuple):
    url: str
    selector: str | None
    is_found_by_crawl: bool
    """Whether a crawl would find it with no `next`."""


def find_next_page(page: Page) -> NextPage | None:
    """A mere arrow is enough here, since the page that it leads to will be checked."""
    if link := find_next_link(page):
        return NextPage(link.url, link.selector, is_found_by_crawl=True)
    if (url := page.resolve(page.next_href() or page.url)) and url != page.url:
        return NextPage(url, None, is_found_by_crawl=True)
    for node in page.tree.css("a[href]")[-MOST_LINKS:]:
        is_onward = meaning(node.text(separator=" ", strip=True)) in (
            Says.FORWARD_ARROW,
            Says.NEXT,
            Says.MORE,
        )
        url = page.resolve(node.attrs["href"] or "") if is_onward else None
        is_near = url and move(page.url, url).way in (Way.NUMBER, Way.QUERY)
        if url and is_near and (selector := selector_for(page, [Control(node, page)], url)):
            return NextPage(url, selector, is_found_by_crawl=False)
    return None
