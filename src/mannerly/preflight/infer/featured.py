"""The items that a listing sets above its list, such as a blog's newest post."""

import re
from itertools import islice, takewhile

from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.parse.selectors import HtmlTree
from mannerly.preflight.infer.listings import HEADED_LINKS, Listing
from mannerly.preflight.infer.paths import ancestors, selectors_of
from mannerly.preflight.infer.roles import is_own

MOST_FEATURED = 5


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
