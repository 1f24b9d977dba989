"""What a sitemap or a feed lists, and what was lost of it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from mannerly.units import parse_iso

CUT_SHORT = "it is cut short"

_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-([0-9]{2}))?")
_OTHER_SCHEME = re.compile(r"(?!https?:)(?:[a-z][a-z0-9+-]*+://|mailto:|tel:|urn:|magnet:)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    lastmod: float | None = None
    is_sitemap: bool = False


@lru_cache(maxsize=256)  # a sitemap's entries tend to share their dates
def w3c_time(text: str) -> float | None:
    """A W3C date, from a bare year to a full timestamp. Without a zone it is in UTC."""
    text = text.strip().upper()
    if coarse := _YEAR_OR_MONTH.fullmatch(text):
        text = f"{coarse[1]}-{coarse[2] or '01'}-01"
    return parse_iso(text)


def names_no_page(href: str) -> bool:
    """Whether an entry is empty or for another protocol, so that no page is lost with it."""
    return not href.strip() or bool(_OTHER_SCHEME.match(href.strip()))


def unreadable(count: int) -> str | None:
    return f"the URL of {count:,} of its entries cannot be read" if count else None
