"""Signs that an API has more than it gave, each with the `paginate` that would likely fetch it."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl

from mannerly.model import Headers
from mannerly.parse.pagers.api import is_url
from mannerly.parse.pagers.envelope import Envelope, Member, envelope_of
from mannerly.parse.pagers.moves import OFFSET_PARAMETER, PAGE_PARAMETER
from mannerly.regexes import lazy_regex

_MORE = lazy_regex(r"has(?:more|next)(?:pages?|results|items)?|more(?:results|available)?|(?:is)?truncated")
_LAST = lazy_regex(r"(?:is)?last(?:page)?|done")
_CURSOR = lazy_regex(
    r"next(?:page)?(?:cursor|token|marker|key)?|(?:end|after)?cursor|after|continuation(?:token)?|scroll(?:id)?"
    r"|[a-z]{2,4}continue|nextcursormark|bookmark|offset"
)
_TOTAL = lazy_regex(
    r"total(?:count|results?|items|records|elements|entries|hits|rows|size)|(?:result|record|item)s?(?:count|total)"
    r"|numfound|nbhits|numbermatched"
)
_VAGUE_TOTAL = lazy_regex("total|count")
_PAGES = lazy_regex(r"(?:total|num|nb|numberof)?pages|(?:total)?pagecount|lastpage")
_PAGE = lazy_regex(r"(?:current)?page(?:number|no|num|index)?|number")
_OFFSET = lazy_regex(r"offset|start(?:at)?|skip")
_SIZE = lazy_regex(r"limit|perpage|pagesize|maxresults")
_MONEY = lazy_regex(r"currency\w*|subtotal|tax\w*|shipping\w*|discount\w*|amount|price")
_PARAMETERS = {"endcursor": "after", "next": "cursor", "nextcursormark": "cursorMark"}
_TOTAL_HEADERS = ("X-Total-Count", "X-WP-Total", "X-Total", "Total-Count", "X-Pagination-Total-Count")
_PAGES_HEADERS = ("X-WP-TotalPages", "X-Total-Pages", "X-Pagination-Page-Count", "X-Page-Count")
_RANGE = lazy_regex(r"(?!bytes)(?:\w+[ =])?\d{1,15}-(\d{1,15})/(\d{1,15})")


@dataclass(frozen=True, slots=True)
class ApiSign:
    kind: Literal["cursor", "flag", "total", "pages"]
    where: str
    """A JSONPath, or a header's name."""
    paginate: dict[str, str]
    """A likely value. The name of its parameter is a guess unless the URL has it."""


def api_signs_of_more(response: object, url: str, headers: Headers, seen: int | None = None) -> list[ApiSign]:
    """`seen` counts the listing's items up to and with this page. By default they are this page's."""
    envelope = envelope_of(response)
    if envelope.items is None and seen is None:
        return []
    members, size = envelope.members, len(envelope.items or ())
    query = dict(parse_qsl(url.partition("?")[2]))
    flags = [each for each in members if isinstance(each.value, bool)]
    more, last = _first(flags, _MORE), _first(flags, _LAST)
    if (more and not more.value) or (last and last.value):
        return []

    page, offset = (
        _position(members, _PAGE, query, PAGE_PARAMETER),
        _position(members, _OFFSET, query, OFFSET_PARAMETER),
    )
    is_from_0 = any(each.name in ("number", "nbpages") for each in members)  # Spring, Algolia
    number = 1 if page is None else max(page + is_from_0, 1)
    total, pages = _total(envelope, headers), _stated(members, _PAGES, headers, _PAGES_HEADERS)
    per_page = _stated(members, _SIZE, headers, ())
    skipped = offset or (number - 1) * (per_page[1] if per_page else size)
    content_range = _RANGE.fullmatch(headers.get("Content-Range", ""))
    reached = max(seen or 0, skipped + size, int(content_range[1]) + 1 if content_range else 0)
    is_at_end = (total and total[1] <= reached and total[1] != size) or (pages and pages[1] <= number)

    cursor = _cursor(members, query, is_short=not size or bool(per_page and size < per_page[1]))
    how = _by_cursor(cursor, query) if cursor else _by_count(members, query)
    if more:
        how["has_more"] = more.path
    if total and total[0].startswith("$") and total[1] > reached:
        how["total"] = total[0]
    signs = []
    if cursor and (more or not is_at_end):
        signs.append(ApiSign("cursor", cursor.path, how))
    if flag := more or (last if last and last.name != "done" else None):
        signs.append(ApiSign("flag", flag.path, how))
    if total and total[1] > reached and not is_at_end:
        signs.append(ApiSign("total", total[0], how))
    if pages and not is_at_end and not (total and total[1] <= reached):
        signs.append(ApiSign("pages", pages[0], how))
    return signs


def api_total(response: object, headers: Headers) -> int | None:
    """How many items the whole listing has, if the response says so."""
    total = _total(envelope_of(response), headers)
    return total[1] if total else None


def api_page_number(response: object) -> int | None:
    """The number that a response gives its own page."""
    return _position(envelope_of(response).members, _PAGE, {}, PAGE_PARAMETER)


def starts_midway(url: str) -> bool:
    """Whether the URL skips some of its listing's items."""
    query = dict(parse_qsl(url.partition("?")[2]))
    page, offset = (
        _position([], _PAGE, query, PAGE_PARAMETER),
        _position([], _OFFSET, query, OFFSET_PARAMETER),
    )
    return (
        (page or 0) > 1
        or bool(offset)
        or any(_CURSOR.fullmatch(name) and query[name] != "0" for name in query)
    )


def _total(envelope: Envelope, headers: Headers) -> tuple[str, int] | None:
    members = envelope.members
    if stated := _stated(members, _TOTAL, headers, _TOTAL_HEADERS):
        return stated
    if match := _RANGE.fullmatch(headers.get("Content-Range", "")):
        return "Content-Range", int(match[2])
    is_one_thing = any(_MONEY.fullmatch(each.name) or each.path == "$.id" for each in members)
    for member in members if envelope.items is not None and not is_one_thing else ():
        is_total = _VAGUE_TOTAL.fullmatch(member.name) or (member.within, member.name) == ("total", "value")
        count = _count(member.value) if is_total else None
        items = envelope.items or []
        if count and not (member.name == "count" and count == len(items)) and not _is_sum(count, items):
            return member.path, count
    return None


def _is_sum(total: int, items: list[object]) -> bool:
    """Whether a field of the items adds up to `total`, as prices or votes do, alone or by a quantity."""
    rows = [item for item in items if isinstance(item, dict)]
    for name in list(rows[0])[:50] if rows and total != len(items) else ():
        values = [(row.get(name), row.get("quantity", row.get("qty"))) for row in rows]
        amounts = [(a, n if isinstance(n, int) else 1) for a, n in values if isinstance(a, int | float)]
        is_amount = not name.lower().endswith("id") and all(abs(a) + abs(n) < 1e15 for a, n in amounts)
        if is_amount and total in (sum(a for a, _ in amounts), sum(a * n for a, n in amounts)):
            return True
    return False


def _cursor(members: list[Member], query: dict[str, str], *, is_short: bool) -> Member | None:
    """A cursor that is not named "next" may mark the end of the last page too."""
    says_no_next = any(each.name.startswith("next") and each.value in (None, "") for each in members)
    for member in sorted(members, key=lambda each: not each.name.startswith("next")):
        value, is_next = member.value, member.name.startswith("next")
        is_token = isinstance(value, str) and value not in ("", "0", "-1", "*") and not is_url(value)
        is_number = is_next and bool(_count(value))
        if member.name == "offset" and _count(value) is not None:
            continue
        if _CURSOR.fullmatch(member.name) or member.name in ("nextpage", "nextoffset"):
            is_new = str(value) not in query.values() or is_number
            if (is_token or is_number) and is_new and (is_next or not (is_short or says_no_next)):
                return member
    return None


def _by_cursor(cursor: Member, query: dict[str, str]) -> dict[str, str]:
    key = re.findall(r"[\w-]+", cursor.path)[-1]
    rest = re.sub(r"(?i)^_?(?:next[-_]?)?", "", key)
    param = _PARAMETERS.get(cursor.name) or (rest[0].lower() + rest[1:] if key[0].islower() else key)
    if cursor.name == "next" and _count(cursor.value) == 2:
        param = "page"
    in_url = next((name for name in query if re.search("(?i)cursor|after|page_?token", name)), None)
    return {"by": "cursor", "path": cursor.path, "param": in_url or param}


def _by_count(members: list[Member], query: dict[str, str]) -> dict[str, str]:
    for by, pattern in (("page", PAGE_PARAMETER), ("offset", OFFSET_PARAMETER)):
        if name := next(filter(pattern.fullmatch, query), None):
            return {"by": by, "param": name}
    if offset := _first(members, _OFFSET):
        return {"by": "offset", "param": re.findall(r"[\w-]+", offset.path)[-1]}
    if "limit" in query and not _first(members, _PAGE):
        return {"by": "offset", "param": "offset"}
    return {"by": "page", "param": "page"}


def _position(
    members: list[Member], name: re.Pattern[str], query: dict[str, str], parameter: re.Pattern[str]
) -> int | None:
    values = [each.value for each in members if name.fullmatch(each.name)]
    values += [value for key, value in query.items() if parameter.fullmatch(key)]
    return next((count for count in map(_count, values) if count is not None), None)


def _stated(
    members: list[Member], name: re.Pattern[str], headers: Headers, header_names: tuple[str, ...]
) -> tuple[str, int] | None:
    places = [(each.path, each.value) for each in members if name.fullmatch(each.name)]
    places += [(header, headers.get(header)) for header in header_names]
    return next(((where, count) for where, value in places if (count := _count(value)) is not None), None)


def _first(members: list[Member], name: re.Pattern[str]) -> Member | None:
    return next((member for member in members if name.fullmatch(member.name)), None)


def _count(value: object) -> int | None:
    text = str(value) if isinstance(value, int | str) else ""
    return int(text) if text.isdecimal() and len(text) < 19 else None
