"""Endless spaces of URLs: repeating paths, calendars, facets and sitemap indexes.

A trap is known by the way that led into it, never by its size, so a long listing is finished.
"""

import re
import zlib
from collections import Counter
from datetime import UTC, datetime

from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.rules.tasks import NO_TRAIL, Task, Trail

MAX_SEGMENT_REPEATS = 3
MAX_DEPTH = 10_000
MAX_FILTERS = 2
MAX_BLANK_DATES = 36
MAX_YEARS_AHEAD = 2
MAX_INDEXES = 5

_LETTERS_OF_SLACK = 40  # by which two empty calendar pages may differ, as in the names of days
_YEAR = r"(?P<year>(?:1[6-9]|2[0-9])[0-9]{2})"
_DATE_IN_PATH = re.compile(rf"[/_-]{_YEAR}[/-][01]?[0-9](?:[/-][0-3]?[0-9])?(?:/|\.\w+)?$")
_DATE_IN_QUERY = re.compile(
    rf"(?:=(?=[0-9]{{4}}-)|(?:[?&_]y|yr|year|ym|date|month|day)=){_YEAR}(?:-?[01]?[0-9](?:-?[0-3]?[0-9])?)?(?:&|$)",
    re.IGNORECASE,
)
_PAGING = re.compile(r"(?:\w*page\w*|p|pg|start|offset|from|skip|limit|cursor|after)=", re.IGNORECASE)
_BETWEEN_FILTERS = re.compile(r"[&,|]|%2C|%7C", re.IGNORECASE)


def trap(url: str, depth: int, trail: Trail) -> str | None:
    """Why this link is not worth following, if it is not."""
    if len(url) > urls.MAX_URL_LENGTH:
        return f"the URL is longer than {urls.MAX_URL_LENGTH} characters"
    if url.count("/") > MAX_SEGMENT_REPEATS + 2:
        segments = Counter(filter(None, urls.path(url).split("/")))
        if max(segments.values(), default=0) > MAX_SEGMENT_REPEATS:
            return f"its path repeats a segment more than {MAX_SEGMENT_REPEATS} times"
    if depth > MAX_DEPTH:
        return f"it is more than {MAX_DEPTH} links from the start"
    if trail.filters > MAX_FILTERS:
        return f"it combines more than {MAX_FILTERS} filters of one page"
    if trail.blanks > MAX_BLANK_DATES:
        return "a calendar goes on with nothing in it"
    if trail.indexes > MAX_INDEXES:
        return f"sitemap indexes nest more than {MAX_INDEXES} deep"
    return None


class TrapContext:
    """What one page's links inherit from it, so that a trap shows a few steps on."""

    def __init__(self, task: Task, page: Page, now: float) -> None:
        self._task = task
        self._now = now
        self._look = _look(page) if _year(task.url) else ""

    def trail_to(self, url: str) -> Trail:
        before = self._task.trail
        if self._look and (year := _year(url)):
            if not _alike(self._look, before.look):
                return Trail(look=self._look)
            far_ahead = year > datetime.fromtimestamp(self._now, UTC).year + MAX_YEARS_AHEAD
            return Trail(look=self._look, blanks=MAX_BLANK_DATES + 1 if far_ahead else before.blanks + 1)
        if "?" in url and url.partition("?")[0] == self._task.url.partition("?")[0]:
            return Trail(filters=_narrowings(before.filters, _filters(self._task.url), _filters(url)))
        return NO_TRAIL


def _year(url: str) -> int | None:
    """The year of a URL that ends in a date or asks for one. An article's has its name after the date."""
    address, mark, query = url.partition("?")
    date = _DATE_IN_PATH.search(address) or (mark and _DATE_IN_QUERY.search(mark + query))
    return int(date["year"]) if date else None


def _look(page: Page) -> str:
    """What a calendar page shows apart from its dates: its other links, its pictures, how much text."""
    others = [href for href in page.hrefs() if not _year(f"/{href}")]
    pictures = [image.attrs.get("src") or "" for image in page.tree.css("img")]
    letters = sum(map(str.isalpha, page.text()))
    return f"{zlib.crc32(repr(others + pictures).encode('ascii', 'replace')):x} {letters}"


def _alike(look: str, other: str) -> bool:
    (links, letters), (other_links, other_letters) = look.split(), (other or "- 0").split()
    return links == other_links and abs(int(letters) - int(other_letters)) <= _LETTERS_OF_SLACK


def _filters(url: str) -> list[str]:
    """The value of each filter in the query."""
    parts = _BETWEEN_FILTERS.split(urls.identity(url).partition("?")[2])
    return [part.rpartition("=")[2] for part in parts if part and not _PAGING.match(part)]


def _narrowings(so_far: int, filters: list[str], next_filters: list[str]) -> int:
    """Only what a link keeps counts against it, for some sites have every page under one path."""
    kept = (Counter(filters) & Counter(next_filters)).total()
    return min(so_far, kept) + (len(next_filters) > kept)
