"""What an API's response says of its listing."""

import json
import re
from collections.abc import Sequence
from zlib import crc32

from mannerly.job import Paginate
from mannerly.model import Headers
from mannerly.parse import pagers, urls
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.pagers.moves import Way, move
from mannerly.rules.listing import ListingPage
from mannerly.rules.positions import Position
from mannerly.rules.tasks import Task
from mannerly.text import quotable

_USUAL_NAMES = ("items", "data", "results", "records", "value")
_NO_ITEMS = ("errors", "warnings", "messages", "links", "facets", "included")
_LIST_OF = re.compile(r"(\$(?:\.\w+)+)(?:\[\*\])?")
_WILDCARD_OR_FILTER = re.compile(r"\[\s*([*?])")
_MESSAGES = ("message", "Message", "msg", "detail", "error_message", "errorMessage", "fault")
_IS_NO_ERROR = re.compile(
    r"ok|success\w*|.*\b(?:no (?:more|results|items|data|records)|end of)\b.*", re.IGNORECASE
)


def api_page(
    task: Task,
    document: JsonDocument,
    headers: Headers,
    body: bytes,
    items: Sequence[str] | None,
    link: str | None,
    how: Paginate | None,
) -> ListingPage:
    """`items` are known if the job has an `each`, and `link` is the next page if it is named."""
    evident = evident_items(document.value)
    is_counted = how is not None and how.by in ("page", "offset")
    if items is None and evident is not None and (is_counted or isinstance(document.value, list)):
        items = [json.dumps(item, sort_keys=True) for item in evident]
    page = ListingPage(link, items, body)
    if how and how.total:
        page.total = _whole_number(document.first(how.total))
    elif how and len(items or ()) == len(evident or items or ()):  # else `each` takes only some
        is_whole = not pagers.starts_midway(task.trail.head_of(task.url))
        page.total = pagers.api_total(document.value, headers) if is_whole else None
    if how:
        page.has_more = _truth(document.first(how.has_more)) if how.has_more else None
        if items is None and how.by == "offset" and page.has_more is None:
            raise ValueError("an offset counts items, so `each` must say where they are")
        if how.by != "link":
            position = _next_position(Position(task.url, task.spec), document, page, how)
            page.next_url, page.next_spec = position or (None, None)
        if how.by == "page":
            _find_first_number(task, document, page, how.param or "")
    if page.next_url and not is_counted:
        page.may_skip = True
        page.is_by_token = move(task.url, page.next_url).way not in (Way.PAGE, Way.OFFSET)
    return page


def paged_items(document: JsonDocument, each: str, how: Paginate | None) -> list[str] | None:
    """The items that the API pages by, where `each` takes only some of them, or their parts. Else None."""
    list_path, *steps = _WILDCARD_OR_FILTER.split(each)
    is_filtered = steps[::2] == ["?"]
    takes_parts = len(steps) > 2 and steps[0] == "*" and how is not None and how.by == "offset"
    if not (is_filtered or takes_parts) or ".." in list_path:
        return None
    match document.find(list_path.rstrip()):
        case [list() as items] if is_filtered or len(items) > 1:  # a list of one may only wrap the items
            return [json.dumps(item, sort_keys=True) for item in items]
    return None


def evident_items(response: object) -> list[object] | None:
    """The list that a response is, or that it plainly wraps."""
    if not isinstance(response, dict):
        return response if isinstance(response, list) else None
    lists = {name: value for name, value in response.items() if isinstance(value, list)}
    usual = next((lists[name] for name in _USUAL_NAMES if name in lists), None)
    others = [value for name, value in lists.items() if name not in _NO_ITEMS]
    return others[0] if usual is None and len(others) == 1 else usual


def misses_the_items(document: JsonDocument, each: str) -> bool:
    """Whether the list that `each` names is not there, and another is: a mistake, and no empty page."""
    found = evident_items(document.value)
    named = _LIST_OF.fullmatch(each)
    return bool(found and isinstance(found[0], dict) and named and not document.find(named[1]))


def complaint(response: object, *, items_are_due: bool) -> str | None:
    """The error that a response without items reports although its status is a success."""
    if not isinstance(response, dict):
        return None
    error = response.get("error") or response.get("errors")
    if not error and items_are_due:
        said = next(filter(None, map(response.get, _MESSAGES)), None)
        has_failed = str(response.get("status")).lower() in ("error", "fail", "failed") or any(
            response.get(name) is False for name in ("success", "ok")
        )
        if not _IS_NO_ERROR.fullmatch(str(said)) and (has_failed or evident_items(response) is None):
            error = said or (has_failed and response)
    return quotable(json.dumps(error, ensure_ascii=False)) if error else None


def partial_errors(response: object) -> str | None:
    """GraphQL gives what it can, with null in place of each thing that failed."""
    if not (isinstance(response, dict) and isinstance(response.get("data"), dict)):
        return None
    errors = response.get("errors")
    return quotable(json.dumps(errors, ensure_ascii=False)) if errors and isinstance(errors, list) else None


def _next_position(
    here: Position, document: JsonDocument, page: ListingPage, how: Paginate
) -> Position | None:
    name, received = how.param or "", len(page.items or ())
    if how.by == "page":
        current = _whole_number(here.get(name))
        return here.moved(name, 2 if current is None else current + 1)
    if how.by == "offset":
        offset = (_whole_number(here.get(name)) or 0) + received
        is_last = not received or (how.total and page.total and offset >= page.total)
        return None if is_last else here.moved(name, offset)
    found = document.first(how.path or "$")
    if not here.can_hold(name or "?", found):
        return None
    if how.by == "cursor":
        return here.moved(name, found)
    url = urls.resolve(str(found), here.url)
    return here.led_to(url) if url else None


def _find_first_number(task: Task, document: JsonDocument, page: ListingPage, name: str) -> None:
    """A start without a number is page 0 or page 1. Unless it says which, page 1 is asked for, to see."""
    here = Position(task.url, task.spec)
    if task.trail.sample:
        page.is_first_again = bool(set(task.trail.sample.split()) & set(map(_fingerprint, page.items or ())))
    elif here.get(name) is None and (stated := pagers.api_page_number(document.value)) != 1:
        page.next_url, page.next_spec = here.moved(name, 1)
        if stated != 0 and page.items:
            page.sample = " ".join(_fingerprint(page.items[at]) for at in (0, len(page.items) // 2))


def _fingerprint(item: str) -> str:
    """The same for one item, though its other values change between two requests."""
    value = json.loads(item)
    return f"{crc32(json.dumps(value.get('id', value) if isinstance(value, dict) else value).encode()):x}"


def _whole_number(value: object) -> int | None:
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _truth(value: object) -> bool | None:
    return None if value is None else str(value).lower() not in ("false", "0", "no", "")
