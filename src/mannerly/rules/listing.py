"""Pagination: the next page of a listing, or the reason why there is none."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

from mannerly.job import Paginate, Source
from mannerly.parse import urls
from mannerly.parse.jsons import JsonDocument
from mannerly.rules.tasks import NO_TRAIL, Ending, Task, Trail
from mannerly.text import quotable

DEFAULT_PAGE_LIMIT = 10_000

_NO_SUCH_PAGE = (400, 416, 422)
_USUAL_NAMES = ("items", "data", "results", "records", "value")
_NO_ITEMS = ("errors", "warnings", "messages", "links", "facets", "included")
_LIST_OF = re.compile(r"(\$(?:\.\w+)+)(?:\[\*\])?")


@dataclass(slots=True)
class ListingPage:
    """What one page says of its listing."""

    next_url: str | None
    items: Sequence[str] | None
    """None where the job does not say what an item is."""
    body: bytes
    total: int | None = None
    has_more: bool | None = None


@dataclass(slots=True)
class Step:
    """Either an ending, or the next page's URL, number and trail."""

    ending: Ending | None = None
    url: str = ""
    page: int = 0
    trail: Trail = NO_TRAIL
    shortfall: int = 0
    is_repeat: bool = False
    """The page has the items of an earlier one, and so gives no rows."""


def turn_page(task: Task, listing_page: ListingPage, limit: int | None = None) -> Step:
    before, number = task.trail, max(task.page, 1)
    content = (
        listing_page.body if listing_page.items is None else json.dumps(sorted(listing_page.items)).encode()
    )
    digest = blake2b(content, digest_size=8).hexdigest()
    is_empty = listing_page.items is not None and not listing_page.items
    is_repeat = digest in (before.digest, before.opening) and not is_empty
    items = before.items + (0 if is_repeat else len(listing_page.items or ()))
    total = (
        before.total
        if listing_page.total is None or (is_empty and not listing_page.total)
        else listing_page.total
    )
    shortfall = 0 if listing_page.items is None else max(total - items, 0)

    if is_repeat:  # past their end, some listings stay on the last page, and others start over
        ending = Ending.REPEAT if digest == before.digest else Ending.LOOP
        return Step(ending, shortfall=shortfall, is_repeat=True)
    if is_empty and not listing_page.has_more:
        return Step(Ending.EMPTY, shortfall=shortfall)
    if listing_page.next_url is None or listing_page.has_more is False:
        return Step(Ending.STRANDED if listing_page.has_more else Ending.NO_NEXT, shortfall=shortfall)
    if number >= (limit or DEFAULT_PAGE_LIMIT):
        return Step(Ending.LIMIT) if limit else Step(Ending.DEFAULT_LIMIT, shortfall=shortfall)
    head, opening = before.head_of(task.url), before.opening or digest
    trail = Trail(head=head, opening=opening, digest=digest, items=items, total=total)
    return Step(None, listing_page.next_url, number + 1, trail, shortfall)


def page_limit(source: Source) -> int | None:
    """The user's limit for one listing. Beside `max_pages`, which the gate holds to, it needs no default."""
    return (source.paginate and source.paginate.max_pages) or (source.max_pages and sys.maxsize)


def is_past_the_end(task: Task, status: int | None, source: Source) -> bool:
    """Whether an error for a page whose number we made up only says that there is no such page."""
    if not (task.page and source.paginate and source.paginate.by == "page"):
        return False
    return status == 404 or (status in _NO_SUCH_PAGE and 0 < task.trail.total <= task.trail.items)


def api_page(
    url: str,
    document: JsonDocument,
    body: bytes,
    items: Sequence[str] | None,
    link: str | None,
    how: Paginate | None,
) -> ListingPage:
    """`items` are the matches of `each`, if the job has one, and `link` is the Link header's next page."""
    is_counted = how is not None and how.by in ("page", "offset")
    if items is None and (is_counted or isinstance(document.value, list)):
        found = evident_items(document.value)
        items = None if found is None else [json.dumps(item, sort_keys=True) for item in found]
    if how is None:
        return ListingPage(link, items, body)
    total = _whole_number(document.first(how.total)) if how.total else None
    has_more = _truth(document.first(how.has_more)) if how.has_more else None
    if items is None and how.by == "offset" and has_more is None:
        raise ValueError("an offset counts items, so `each` must say where they are")
    return ListingPage(
        _next_url(url, document, len(items or ()), link, how, total), items, body, total, has_more
    )


def evident_items(response: object) -> list[object] | None:
    """The list that a response is, or that it plainly wraps."""
    if not isinstance(response, dict):
        return response if isinstance(response, list) else None
    lists = {name: value for name, value in response.items() if isinstance(value, list)}
    usual = next((lists[name] for name in _USUAL_NAMES if name in lists), None)
    others = [value for name, value in lists.items() if name not in _NO_ITEMS]
    return others[0] if usual is None and len(others) == 1 else usual


def is_overlooked(document: JsonDocument, each: str) -> bool:
    """Whether the list that `each` names is not there, and another is: a mistake, and no empty page."""
    found = evident_items(document.value)
    named = _LIST_OF.fullmatch(each)
    return bool(found and isinstance(found[0], dict) and named and not document.find(named[1]))


def complaint(response: object) -> str | None:
    """The error that a response reports although its status is a success."""
    error = (response.get("error") or response.get("errors")) if isinstance(response, dict) else None
    return quotable(json.dumps(error, ensure_ascii=False)) if error else None


def _next_url(
    url: str, document: JsonDocument, received: int, link: str | None, how: Paginate, total: int | None
) -> str | None:
    name = how.param or ""
    if how.by == "link":
        return link
    if how.by == "page":
        current = _whole_number(urls.param(url, name))
        return urls.with_param(url, name, 2 if current is None else current + 1)
    if how.by == "offset":
        offset = (_whole_number(urls.param(url, name)) or 0) + received
        return None if not received or (total and offset >= total) else urls.with_param(url, name, offset)
    found = document.first(how.path or "$")
    if isinstance(found, bool) or not isinstance(found, str | int | float) or found == "":
        return None
    return urls.resolve(str(found), url) if how.by == "next" else urls.with_param(url, name, str(found))


def _whole_number(value: object) -> int | None:
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _truth(value: object) -> bool | None:
    return None if value is None else str(value).lower() not in ("false", "0", "no", "")
