"""What a sitemap or a feed lists, and what was lost of it."""

import re
from calendar import monthrange
from dataclasses import dataclass
from functools import lru_cache

from mannerly.units import DAY, parse_iso

CUT_SHORT = "it is cut short"

_WITHOUT_TIME = re.compile(r"([0-9]{4})(?:-(0[1-9]|1[0-2])(?:-([0-9]{2})(Z|[+-][0-9]{2}:[0-9]{2})?)?)?")
_OTHER_SCHEME = re.compile(r"(?!https?:)(?:[a-z][a-z0-9+-]*+://|mailto:|tel:|urn:|magnet:)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    lastmod: float | None = None
    is_sitemap: bool = False
    terms: bytes = b""
    """An RSL document of what its feed says of it."""


@lru_cache(maxsize=256)  # a sitemap's entries tend to share their dates
def w3c_time(text: str) -> float | None:
    """The last moment that a W3C date can mean: a day, a month or a year ends. By default it is in UTC."""
    text = text.strip().upper()
    if not (coarse := _WITHOUT_TIME.fullmatch(text)):
        return parse_iso(text)
    year, month, zone = coarse[1], coarse[2] or "12", coarse[4] or ""
    last_day = parse_iso(f"{year}-{month}-{coarse[3] or monthrange(int(year), int(month))[1]}T00:00{zone}")
    return None if last_day is None else last_day + DAY


def names_no_page(href: str) -> bool:
    """Whether an entry is empty or for another protocol, so that no page is lost with it."""
    return not href.strip() or bool(_OTHER_SCHEME.match(href.strip()))


def unreadable(count: int) -> str | None:
    return f"the URL of {count:,} of its entries cannot be read" if count else None
