"""A listing's next page, and the items that it sets above its list."""

import re
from itertools import islice, takewhile
from typing import NamedTuple

from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.parse.pagers import find_next_link
from mannerly.parse.pagers.controls import Control
from mannerly.parse.pagers.moves import Way, move
from mannerly.parse.pagers.pins import selector_for
from mannerly.parse.pagers.words import Says, meaning
from mannerly.parse.selectors import HtmlTree
from mannerly.preflight.infer.listings import HEADED_LINKS, Listing
from mannerly.preflight.infer.paths import ancestors, selectors_of
from mannerly.preflight.infer.roles import is_own

MOST_FEATURED = 5
MOST_LINKS = 500
"""The last ones of a page are tried as its pager."""


class Turn(NamedTuple):
    url: str
    selector: str | None
    is_plain: bool
    """Whether a crawl would find it with no `next`."""


def find_turn(page: Page) -> Turn | None:
    """A mere arrow is enough here, since the page that it leads to will be checked."""
    if link := find_next_link(page):
        return Turn(link.url, link.selector, is_plain=True)
    if (url := page.resolve(page.next_href() or page.url)) and url != page.url:
        return Turn(url, None, is_plain=True)
    for node in page.tree.css("a[href]")[-MOST_LINKS:]:
        is_onward = meaning(node.text(separator=" ", strip=True)) in (
            Says.FORWARD_ARROW,
            Says.NEXT,
            Says.MORE,
        )
        url = page.resolve(node.attrs["href"] or "") if is_onward else None
        is_near = url and move(page.url, url).way in (Way.NUMBER, Way.QUERY)
        if url and is_near and (selector := selector_for(page, [Control(node, page)], url)):
            return Turn(url, selector, is_plain=False)
    return None


def featured_selectors(page: Page, listing: Listing, links: list[str]) -> list[str]:
    """For the headings above the list that lead to pages like its items', as a blog's newest post may."""
    root, shapes = HtmlTree(page).root, set(map(_shape, links))
    above = {
        one.mem_id for one in takewhile(lambda one: one.mem_id != listing.items[0].mem_id, root.traverse())
    }
    selectors = []
    for node in root.css(f":is({HEADED_LINKS})[href]"):
        url = page.resolve(node.attrs["href"] or "") if node.mem_id in above else None
        is_shown = is_own(node, root) or any(one.tag == "article" for one in ancestors(node))
        if url and url not in (*links, page.url) and _shape(url) in shapes and is_shown:
            for css in islice(selectors_of(node, root), 10):
                if all(_shape(page.resolve(href) or page.url) in shapes for href in page.select_hrefs(css)):
                    selectors.append(css)
                    break
    distinct = list(dict.fromkeys(selectors))
    return distinct if len(selectors) <= MOST_FEATURED else []


def _shape(url: str) -> str:
    """Without its numbers, its last name and its query's values."""
    path, _, query = urls.target(url).partition("?")
    general = re.sub(r"\d+", "0", re.sub(r"[^/.]+(?=(?:\.\w+)?/?$)", "*", path))
    return urls.host(url) + general + re.sub(r"=[^&]*", "", query)
