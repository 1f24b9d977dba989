"""What an API's response says around its items, as opposed to in them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_DEEPEST, _WIDEST = 5, 100
_ABOUT_PAGES = re.compile(
    r"links?|(?:response|search)?meta(?:data)?|\w*pagination|paging|pager|pages?|(?:page|result|search)?info"
    r"|cursors?|view|next(?:page)?|continue|total|searchinformation"
)
_NO_ITEMS = re.compile(r"links?|errors?|warnings|messages|facets|included|context|columns|sort|filters")
_USUAL = ("items", "data", "results", "records", "value", "rows", "hits", "features", "entries")
_PREFIX = re.compile(r"^(?:@odata\.|odata\.|hydra:)|[^a-z0-9]")
_SHORTHAND = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    name: str
    """In lower case, without punctuation or a vocabulary's prefix."""
    within: str
    """The name, in that form, of the object that holds it."""
    value: object


@dataclass(slots=True)
class Envelope:
    members: list[Member] = field(default_factory=list)
    """The outermost first."""
    items: list[object] | None = None


def envelope_of(response: object) -> Envelope:
    envelope = Envelope()
    pending: list[tuple[str, str, object, int]] = [("$", "", response, 0)]
    match response:
        case [dict() as about, list() as items]:
            envelope.items, pending = items, [("$[0]", "", about, 0)]
        case list():
            envelope.items = response
    for path, within, value, depth in pending:
        if not isinstance(value, dict):
            continue
        members = list(_members(path, within, value))
        envelope.members += members
        if envelope.items is None and (not _ABOUT_PAGES.fullmatch(within) or within == "page"):
            envelope.items = _items(members)
        for member in members if depth < _DEEPEST else ():
            if not isinstance(member.value, dict):
                continue
            is_wrapper = envelope.items is None and "id" not in value and "id" not in member.value
            if is_wrapper or member.name == "embedded" or _ABOUT_PAGES.fullmatch(member.name):
                pending.append((member.path, member.name, member.value, depth + 1))
    return envelope


def _members(path: str, within: str, value: dict[str, object]) -> Iterator[Member]:
    for key in list(value)[:_WIDEST]:
        step = f".{key}" if _SHORTHAND.fullmatch(key) else f"[{_quoted(key)}]"
        yield Member(path + step, _PREFIX.sub("", key.lower()), within, value[key])


def _quoted(key: str) -> str:
    return f"'{key}'" if key.isprintable() and not {"'", "\\"} & {*key} else json.dumps(key)


def _items(members: list[Member]) -> list[object] | None:
    """An object with an id is one thing, and its lists are its parts unless they are named as results."""
    lists = {each.name: each.value for each in members if isinstance(each.value, list)}
    usual = next((lists[name] for name in _USUAL if name in lists), None)
    if usual is not None or any(each.path.endswith(".id") for each in members):
        return usual
    return max(
        (value for name, value in lists.items() if not _NO_ITEMS.fullmatch(name)), key=len, default=None
    )
