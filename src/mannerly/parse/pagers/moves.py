"""What the difference between two URLs says: a page on, a page back, another month, another place."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl

from mannerly.parse import urls
from mannerly.regexes import lazy_regex

PAGE_PARAMETER = lazy_regex(
    r"(?:.*[-_.\[])?(?:p|pg|pn|pgn|(?:cur|current|c)?paged?(?:[-_\[]?(?:no|nr|num|number|index))?"
    r"|pagina|seite|strona|sayfa|pagen_\d+)\]?",
    re.IGNORECASE,
)
OFFSET_PARAMETER = lazy_regex(
    r"(?:.*[-_.\[$])?(?:offset|(?:limit)?start(?:[-_]?(?:at|index|row))?|skip|from|first|nao)\]?",
    re.IGNORECASE,
)
_TOKEN_PARAMETER = lazy_regex(
    r"cursor|after|before|next|token|continu|marker|until|since|from|offset|start|max|older|page(?![-_]?size)",
    re.IGNORECASE,
)
_DATE_PARAMETER = lazy_regex(r"(?:.*[-_])?(?:month|year|week|day|date|ym|cal(?:endar)?)", re.IGNORECASE)
_PAGE_IN_PATH = lazy_regex(
    r"[-_/,](?:page|pagina|seite|strona|sayfa|pg|p(?![-_/]))[-_/:=]?(\d{1,6})(?=/|\.[a-z]+$|$)", re.IGNORECASE
)
_DATE_IN_PATH = lazy_regex(r"(?<!\d)(?:19|20)\d\d(?:[-/][01]?\d(?:[-/][0-3]?\d)?)?/?$")
_INDEX_OR_SUFFIX = lazy_regex(r"(?:/index)?(?:\.(?:s?html?|php|aspx?))?/?$")
_NUMBERS = lazy_regex(r"(?<!\d)(\d{1,6})(?!\d)")
_ADDED_NUMBER = lazy_regex(r"(?:/index)?[-_/]?(\d{1,4})")


class Way(Enum):
    PAGE = auto()
    """The page number is one higher."""
    OFFSET = auto()
    JUMP = auto()
    """The page number is higher by more than one."""
    TOKEN = auto()
    NUMBER = auto()
    """A number is higher, and nothing says that it counts pages."""
    QUERY = auto()
    MAYBE_FIRST = auto()
    """To page 1 from a URL without a number: the same page, or the second where they count from 0."""
    PAGED = auto()
    """A later page of what may be another listing."""
    ELSEWHERE = auto()
    BACK = auto()
    NOWHERE = auto()
    """The same page, another site or another date."""


class Move(NamedTuple):
    way: Way
    to: int = 0
    """The number that it leads to, if any."""


class _Place(NamedTuple):
    path: str
    query: dict[str, str]
    page: int | None
    offset: int | None


def move(start: str, url: str) -> Move:
    if urls.site(urls.host(start)) != urls.site(urls.host(url)):
        return Move(Way.NOWHERE)
    here, there = _place(start), _place(url)
    changed = [name for name, value in there.query.items() if here.query.get(name) != value]
    has_token = any(map(_TOKEN_PARAMETER.search, changed))
    if here.path != there.path:
        if (there.page or 0) > (here.page or 1) or (there.offset or 0) > (here.offset or 0) or has_token:
            return Move(Way.PAGED, there.page or there.offset or 0)
        is_date = _DATE_IN_PATH.search(there.path)
        return Move(Way.NOWHERE) if is_date else _by_number(here.path, there.path) or Move(Way.ELSEWHERE)
    if counted := _by_count(here, there):
        is_another = changed and not has_token and here.query.items() - there.query.items()
        return Move(Way.PAGED, counted.to) if is_another and counted.way is not Way.BACK else counted
    if not changed:
        return Move(Way.BACK if here.query != there.query else Way.NOWHERE)
    if any(map(_DATE_PARAMETER.fullmatch, changed)):
        return Move(Way.NOWHERE)
    if has_token:
        return Move(Way.TOKEN)
    name = changed[0]
    return (len(changed) == 1 and _by_number(here.query.get(name, ""), there.query[name])) or Move(Way.QUERY)


@lru_cache(maxsize=64)
def _place(url: str) -> _Place:
    path, _, rest = urls.target(urls.identity(url)).replace("?/", "/", 1).partition("?")  # index.php?/a/b
    page = offset = None
    if match := _PAGE_IN_PATH.search(path):
        page, path = int(match[1]), path[: match.start()] + path[match.end() :]
    query = {}
    for name, value in reversed(parse_qsl(rest)):  # in "?p=7&page=2" the later one is the page
        is_count = value.isdecimal() and len(value) < 7
        if is_count and page is None and PAGE_PARAMETER.fullmatch(name):
            page = int(value)
        elif is_count and offset is None and OFFSET_PARAMETER.fullmatch(name):
            offset = int(value)
        else:
            query[name] = value
    return _Place(_INDEX_OR_SUFFIX.sub("", path, count=1), query, page, offset)


def _by_count(here: _Place, there: _Place) -> Move | None:
    if here.page != there.page:
        now, to = 1 if here.page is None else here.page, there.page or 0
        if to == now:
            return Move(Way.MAYBE_FIRST, to)
        return Move(Way.BACK if to < now else Way.PAGE if to == now + 1 else Way.JUMP, to)
    if here.offset != there.offset:
        to = there.offset or 0
        return Move(Way.OFFSET if to > (here.offset or 0) else Way.BACK, to)
    return None


def _by_number(here: str, there: str) -> Move | None:
    """For texts that differ in nothing but numbers."""
    if (
        there.startswith(here)
        and not here[-1:].isdigit()
        and (added := _ADDED_NUMBER.fullmatch(there, len(here)))
    ):
        return Move(Way.NUMBER, int(added[1]))
    old, new = _NUMBERS.split(here), _NUMBERS.split(there)
    if old[::2] != new[::2]:
        return None
    pairs = ((int(a), int(b)) for a, b in zip(old[1::2], new[1::2], strict=True))
    return next((Move(Way.NUMBER if b > a else Way.BACK, b) for a, b in pairs if a != b), None)


def without_first_page(url: str) -> str:
    """The same for a listing's address and for that of its first page, such as `?page=1` or `/page/1/`."""
    address, _, query = url.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    kept = [
        f"{name}={value}"
        for name, _, value in pairs
        if not (value in ("0", "1") and (PAGE_PARAMETER.fullmatch(name) or OFFSET_PARAMETER.fullmatch(name)))
    ]
    address = _PAGE_IN_PATH.sub(lambda match: "" if match[1] == "1" else match[0], address)
    return f"{address.rstrip('/')}?{'&'.join(kept)}"
