"""Records from a stored page or JSON answer. A value that cannot be read is null, with the reason."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument, select
from mannerly.parse.linked_data import LinkedData
from mannerly.parse.numbers import parse_number

ROW_COLUMNS = ("url", "source", "fetched_at")
"""Every row has these, so no field may."""

_ENDING = re.compile(r"::(?:(text|html)|attr\(\s*['\"]?([^\s'\"()]+)['\"]?\s*\))$")
_URL_ATTRIBUTES = frozenset({"href", "src", "action", "poster", "data-src", "data-href"})
_UNSEEN = frozenset({"script", "style", "template", "noscript"})
_INLINE = re.compile(
    r"a|abbr|b|bd[io]|big|cite|code|data|del|dfn|em|font|i|ins|kbd|label|mark|nobr|q|ruby|s|samp|small|span"
    r"|strike|strong|su[bp]|time|tt|u|var|wbr|.*-.*"
)


@dataclass(frozen=True, slots=True)
class FieldRule:
    """How to read one field. It has one of `css`, `path` and `jsonld`."""

    name: str
    css: str | None = None
    path: str | None = None
    jsonld: str | None = None
    type: Literal["text", "number"] = "text"
    decimal: str | None = None
    list: bool = False
    required: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    values: dict[str, object]
    problems: dict[str, str]
    """What is wrong, by field."""


class Selector(NamedTuple):
    css: str
    """Empty for the item itself."""
    part: str | None = None
    attribute: str | None = None


class Extractor:
    def __init__(self, rules: Sequence[FieldRule], each: str | None = None) -> None:
        self._rules = rules
        self._each = each
        self.names = tuple(rule.name for rule in rules)
        self.required = frozenset(rule.name for rule in rules if rule.required)

    def records(self, document: Page | JsonDocument) -> Iterator[Record]:
        """A record for each match of `each`, or without it one for the document."""
        return (record for _, record in self._read(document))

    def items(self, document: Page | JsonDocument) -> list[str]:
        """A text for each match of `each`, the same whenever the same item is served again."""
        if not self._each:
            return []
        if isinstance(document, JsonDocument):
            return [json.dumps(item, sort_keys=True) for item in self._items(document)]
        # Not the markup itself, which may hold a new token or a position in every response.
        return [
            json.dumps([record.values, _text(item), [link.attrs["href"] for link in item.css("a[href]")]])
            for item, record in self._read(document)
            if isinstance(item, LexborNode)
        ]

    def _read(self, document: Page | JsonDocument) -> Iterator[tuple[object, Record]]:
        is_linked = isinstance(document, Page) and any(rule.jsonld for rule in self._rules)
        blocks = document.linked_data() if isinstance(document, Page) and is_linked else LinkedData(())
        linked_data = _linked_data(blocks)
        for item in self._items(document):
            record = Record(_own_keys(item) if self._each and not self._rules else {}, {})
            for rule in self._rules:
                found = (
                    _in_linked_data(rule.jsonld, linked_data)
                    if rule.jsonld
                    else matches(rule, item, document)
                )
                record.values[rule.name], problem = _settle(rule, found)
                if rule.jsonld and (rule.list or record.values[rule.name] is None):
                    problem = blocks.loss(rule.jsonld) or problem
                if problem:
                    record.problems[rule.name] = problem
            yield item, record

    def _items(self, document: Page | JsonDocument) -> Sequence[object]:
        if not self._each:
            return [document.value if isinstance(document, JsonDocument) else document.tree.root]
        if isinstance(document, Page):
            return [] if self._each.startswith("$") else _distinct(document.tree.css(self._each))
        found = document.find(self._each) if self._each.startswith("$") else []
        if not re.search(r"[*?:,]", self._each):  # "$.items" means the items in it
            found = _flattened(found)
        return [item for item in found if item is not None]


@lru_cache(maxsize=4096)
def split_selector(selector: str) -> Selector:
    """A field's CSS, and the ending that says what to take from a match."""
    ending = _ENDING.search(selector)
    if not ending:
        return Selector(selector)
    css = selector[: ending.start()]
    part = None if css.endswith(" ") and ending[1] == "text" else ending[1]  # "p ::text": at any depth
    return Selector(css.strip(), part, ending[2])


def set_apart(values: Mapping[str, object], ours: tuple[str, ...] = ROW_COLUMNS) -> dict[str, object]:
    """A value under one of our names moves to "item_" and that name."""
    row = {}
    for key, value in values.items():
        name = key
        while name in ours or (name != key and name in values):
            name = f"item_{name}"
        row[name] = value
    return row


def matches(rule: FieldRule, item: object, document: Page | JsonDocument) -> Iterator[object]:
    if rule.path and isinstance(document, JsonDocument):
        yield from select(rule.path, item)
    elif rule.css and isinstance(document, Page) and isinstance(item, LexborNode):
        selector = split_selector(rule.css)
        nodes = _distinct(item.css(selector.css)) if selector.css else [item]
        inner = [node for node in nodes if node.mem_id != item.mem_id]
        for node in inner or nodes:
            if (value := _take(selector, node, document, rule.type == "number")) is not None:
                yield value


def _take(selector: Selector, node: LexborNode, page: Page, as_number: bool) -> str | None:
    if selector.attribute:
        name = selector.attribute.lower()
        values = [value or "" for key, value in node.attributes.items() if key.lower() == name]
        if values and values[0].strip() and name in _URL_ATTRIBUTES:
            return _absolute(values[0].strip(), page)
        return values[0].strip() if values else None
    if selector.part == "html":
        return (node.inner_html or "").strip()
    if selector.part == "text":
        own = (child.text_content or "" for child in node.iter(include_text=True) if child.is_text_node)
        return " ".join(" ".join(own).split())
    if node.tag == "meta":
        return (node.attributes.get("content") or "").strip()
    return _text(node, as_number)


def _absolute(href: str, page: Page) -> str:
    address, mark, fragment = href.partition("#")
    url = page.resolve(address)
    return url + mark + fragment if url else href  # mailto: and the like stay as they are


def _text(root: LexborNode, as_number: bool = False) -> str:
    """What a reader sees, on one line: blocks are set apart, and scripts left out."""
    pieces = [""]
    pending: list[LexborNode | str] = [*reversed([*root.iter(include_text=True)])]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node and (tag := node.tag or "") not in _UNSEEN:
            raised = as_number and tag == "sup" and pieces[-1][-1:].isdigit()  # 12<sup>99</sup> is not 1299
            edge = [] if _INLINE.fullmatch(tag) and not raised else [" "]
            pending += [*edge, *[*node.iter(include_text=True)][::-1], *edge]
    return " ".join("".join(pieces).split())


def _settle(rule: FieldRule, found: Iterator[object]) -> tuple[object, str | None]:
    """A field's value from its matches, and its problem if it has one."""
    present = (value for value in found if value is not None)
    values = _flattened(list(present)) if rule.list else [next(present, None)]
    problem = None
    if rule.type == "number":
        for index, value in enumerate(values):
            try:
                values[index] = _number(value, rule.decimal)
            except ValueError as error:
                values[index], problem = None, problem or str(error)
    if rule.required and not problem and all(value in (None, "") for value in values):
        problem = "is required, but missing"
    return (values or None) if rule.list else values[0], problem


def _number(value: object, decimal: str | None) -> int | float | None:
    if isinstance(value, str):
        return parse_number(value, decimal) if value.strip() else None
    if value is None or (isinstance(value, int | float) and not isinstance(value, bool)):
        return value
    raise ValueError(f"{json.dumps(value)[:60]} is not a number")


def _linked_data(blocks: LinkedData) -> list[object]:
    """The page's JSON-LD items, held to the same limits as any JSON."""
    items = []
    for item in blocks.items:
        try:
            items.append(JsonDocument(json.dumps(item).encode()).value)
        except (ValueError, RecursionError):
            continue
    return items


def _in_linked_data(path: str, items: list[object]) -> Iterator[object]:
    """`$[...]` with a filter or an index chooses among the items; any other path is tried in each."""
    for root in [items] if re.match(r"\$\[\s*[^'\"\s]", path) else items:
        yield from select(path, root)


def _own_keys(item: object) -> dict[str, object]:
    return set_apart(item) if isinstance(item, dict) else {"value": item}


def _flattened(found: list[object]) -> list[object]:
    return [inner for value in found for inner in (value if isinstance(value, list) else [value])]


def _distinct(nodes: list[LexborNode]) -> list[LexborNode]:
    """A node that matches two selectors of a list comes twice."""
    return list({node.mem_id: node for node in nodes}.values()) if len(nodes) > 1 else nodes
