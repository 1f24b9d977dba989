"""A `match` that tells the items' pages from the listing's own."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl

from mannerly.parse import urls
from mannerly.rules.scope import url_patterns


def match_for(items: Sequence[str], listing: Sequence[str]) -> list[str] | None:
    """`listing` are the URLs of its first pages. None if no pattern tells the two apart.

    Leaving out the listing is the better way, since a later item's URL may be of a shape not seen yet.
    """
    first, *later = map(urls.path, listing)
    but_listing = [f"!{path}" for path in dict.fromkeys([first, *(_any_page(one, first) for one in later)])]
    for patterns in (but_listing, *([one] for one in _of_items(items))):
        matches = url_patterns(patterns)
        if all(map(matches, items)) and not any(map(matches, listing)):
            return patterns
    return None


def _any_page(path: str, first: str) -> str:
    """With a star for what changes from page to page: its last number, or else its last segment."""
    if path == first:
        return path
    numbered, count = re.subn(r"\d+(?=\D*$)", "*", path)
    return numbered if count else re.sub(r"[^/]+(?=/?$)", "*", path)


def _of_items(items: Sequence[str]) -> Iterator[str]:
    path, _, query = urls.target(items[0]).partition("?")
    yield from (f"{path}?*{name}=*" for name, _ in parse_qsl(query))
    segments = path.split("/")[1:]
    for kept in range(len(segments)):
        stars = [re.sub(r"^[^.]+", "*", one) if one else "" for one in segments[kept:]]
        yield "/".join(["", *segments[:kept], *stars])
        yield "/".join(["", *segments[:kept], "*-*"])
