"""Pagination: the next page of a listing, or the reason why there is none."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

from mannerly.job import Source
from mannerly.model import RequestSpec
from mannerly.rules.tasks import NO_TRAIL, Ending, Task, Trail

DEFAULT_PAGE_LIMIT = 10_000
MOST_EMPTIES = 20
"""Pages in a row that may have no items, while an API says that it goes on."""
MOST_NUMBERED_EMPTIES = 3
"""The same if its next links only count up, as some do for ever."""

_NO_SUCH_PAGE = (400, 416, 422)


@dataclass(slots=True)
class ListingPage:
    """What one page says of its listing."""

    next_url: str | None
    items: Sequence[str] | None
    """None where the job does not say what an item is."""
    body: bytes
    total: int | None = None
    has_more: bool | None = None
    may_skip: bool = False
    """The response itself names the next page, so it need not be the last for being empty."""
    is_by_token: bool = False
    is_first_again: bool = False
    shape: str = ""
    pager: str = ""
    sample: str = ""
    """`shape`, `pager` and `sample` go into the next page's `Trail`, which explains them."""
    next_spec: RequestSpec | None = None
    """Set where `paginate` has made the next request, and not only its URL."""

    def leads_back_to(self, task: Task) -> bool:
        return self.next_url == task.url and (self.next_spec or task.spec).body == task.spec.body

    @property
    def digest(self) -> str:
        content = self.body if self.items is None else json.dumps(sorted(self.items)).encode()
        return blake2b(content, digest_size=8).hexdigest()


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


def turn_page(task: Task, page: ListingPage, limit: int | None = None) -> Step:
    before, number = task.trail, max(task.page, 1)
    if page.is_first_again and page.next_url:
        return Step(None, page.next_url, number, before._replace(sample=""), is_repeat=True)
    digest = page.digest
    is_empty = page.items is not None and not page.items
    is_repeat = digest in (before.digest, before.opening) and not is_empty
    items = before.items + (0 if is_repeat else len(page.items or ()))
    total = before.total if page.total is None or (is_empty and not page.total) else page.total
    shortfall = 0 if page.items is None else max(total - items, 0)

    if is_repeat:  # past their end, some listings stay on the last page, and others start over
        ending = Ending.REPEAT if digest == before.digest else Ending.LOOP
        return Step(ending, shortfall=shortfall, is_repeat=True)
    if is_empty and (ending_here := _ending_when_empty(task, page, is_all_there=0 < total <= items)):
        return Step(ending_here, shortfall=shortfall)
    if page.next_url is None or page.has_more is False:
        return Step(Ending.STRANDED if page.has_more else Ending.NO_NEXT, shortfall=shortfall)
    if number >= (limit or DEFAULT_PAGE_LIMIT):
        return Step(Ending.LIMIT) if limit else Step(Ending.DEFAULT_LIMIT, shortfall=shortfall)
    trail = Trail(
        head=before.head_of(task.url),
        opening=before.opening or digest,
        digest=digest,
        items=items,
        total=total,
        empties=before.empties + 1 if is_empty else 0,
        shape=page.shape,
        pager=page.pager,
        sample=page.sample,
    )
    return Step(None, page.next_url, number + 1, trail, shortfall)


def _ending_when_empty(task: Task, page: ListingPage, *, is_all_there: bool) -> Ending | None:
    empties = task.trail.empties + 1
    if page.has_more:
        return Ending.EMPTIES if empties >= MOST_EMPTIES else None
    if page.has_more is False or is_all_there or not page.may_skip or page.leads_back_to(task):
        return Ending.EMPTY
    if page.is_by_token:
        return Ending.EMPTIES if empties >= MOST_EMPTIES else None
    return Ending.EMPTY if empties >= MOST_NUMBERED_EMPTIES else None


def page_limit(source: Source) -> int | None:
    """The user's limit for one listing. Beside `max_pages`, which the gate holds to, it needs no default."""
    return (source.paginate and source.paginate.max_pages) or (source.max_pages and sys.maxsize)


def is_past_the_end(task: Task, status: int | None, source: Source) -> bool:
    """Whether an error for a page whose number we made up only says that there is no such page."""
    is_detail = task.depth and source.follow_items
    if is_detail or not (task.page and source.paginate and source.paginate.by == "page"):
        return False
    return status == 404 or (status in _NO_SUCH_PAGE and 0 < task.trail.total <= task.trail.items)
