"""Records from a page, or from a JSON or XML answer. A value that cannot be read is null, with the reason."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mannerly.parse.field_rule import FieldRule, ValueMaker
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument, select
from mannerly.parse.linked_data import LinkedData, embedded
from mannerly.parse.selectors import HtmlTree, Tree, css_values
from mannerly.parse.xml import XmlDocument

ROW_COLUMNS = ("url", "source", "fetched_at")
"""Every row has these, so no field may."""
_QUOTED_NAME = re.compile(r"(['\"]).*?\1")
_MAY_MATCH_MANY = re.compile(r"[*?:,]")

Content = Page | JsonDocument | XmlDocument
Value = tuple[object, str | None]
"""A field's value, and its problem if it has one."""


@dataclass(frozen=True, slots=True)
class Record:
    values: dict[str, object]
    problems: dict[str, str]
    """What is wrong, by field."""


class Extractor:
    def __init__(self, rules: Sequence[FieldRule], each: str | None = None) -> None:
        self._rules = rules
        self._each = each
        self.names = tuple(rule.name for rule in rules)
        self.joined_rules = tuple(rule for rule in rules if rule.origin)
        self.required = frozenset(rule.name for rule in rules if rule.required)

    def records(self, document: Content, joined: Mapping[str, Value] | None = None) -> Iterator[Record]:
        """A record for each match of `each`, or else one for the document. `joined` is from its listing."""
        reading = Reading(document, self._items(document))
        for number, item in enumerate(reading.items):
            record = Record(_own_keys(item) if self._each and not self._rules else {}, {})
            for rule in self._rules:
                if rule.origin:
                    value, problem = joined[rule.name] if joined else ValueMaker(rule).value(())
                else:
                    value, problem = reading.value(rule, number)
                record.values[rule.name] = value
                if problem:
                    record.problems[rule.name] = problem
            yield record
        if (
            not reading.items and isinstance(document, XmlDocument) and document.loss
        ):  # broken before any item
            yield Record(dict.fromkeys(self.names), dict.fromkeys(self.names, document.loss))

    def items(self, document: Content) -> list[str]:
        """A text for each match of `each`, the same whenever the same item is served again."""
        if not self._each:
            return []
        if isinstance(document, JsonDocument):
            return [json.dumps(item, sort_keys=True) for item in self._items(document)]
        tree = _tree_of(document)
        return [
            json.dumps([record.values, tree.signature(item)])
            for item, record in zip(self._items(document), self.records(document), strict=False)
        ]

    def _items(self, document: Content) -> Sequence[object]:
        each = self._each
        if isinstance(document, JsonDocument):
            return json_items(document, each) if each else [document.value]
        tree = _tree_of(document)
        try:
            return [tree.root] if not each else [] if each.startswith("$") else tree.select(each, tree.root)
        except ValueError:  # a selector that only HTML can be searched with
            return []


class Reading:
    """The fields of some items of one document, which share its parsed JSON-LD and its time limits."""

    def __init__(self, document: Content, items: Sequence[object]) -> None:
        self._document, self.items = document, items
        self._tree = None if isinstance(document, JsonDocument) else _tree_of(document)
        self._makers: dict[str, ValueMaker] = {}
        self._by_xpath: dict[str, list[list[object]] | ValueError] = {}

    def value(self, rule: FieldRule, number: int) -> Value:
        """For the item at this index."""
        if rule.name not in self._makers:
            self._makers[rule.name] = ValueMaker(rule, self._tree.language if self._tree else None)
        value, problem = self._makers[rule.name].value(self._matches(rule, number))
        if isinstance(self._document, XmlDocument) and self._document.loss and number == len(self.items) - 1:
            return None, self._document.loss  # the last item may be half of one
        return value, problem

    def _matches(self, rule: FieldRule, number: int) -> Iterator[object]:
        item, tree = self.items[number], self._tree
        if rule.jsonld:
            yield from self._linked_data.select(rule.jsonld, is_list=rule.list)
        elif tree and (rule.css or rule.xpath):
            found = (
                css_values(tree, rule.css, item, rule.use) if rule.css else self._xpath(tree, rule)[number]
            )
            yield from embedded(found, rule.path) if rule.path else found
        elif rule.path and not (tree or rule.css or rule.xpath):
            yield from select(rule.path, item)

    def _xpath(self, tree: Tree[Any], rule: FieldRule) -> list[list[object]]:
        from mannerly.parse.xpath import xpath_values

        if rule.name not in self._by_xpath:
            try:
                self._by_xpath[rule.name] = xpath_values(tree, rule.xpath or "", self.items, rule.use)
            except ValueError as error:
                self._by_xpath[rule.name] = error
        if isinstance(found := self._by_xpath[rule.name], ValueError):
            raise ValueError(*found.args)
        return found

    @cached_property
    def _linked_data(self) -> LinkedData:
        return self._document.linked_data() if isinstance(self._document, Page) else LinkedData(())


def json_items(document: JsonDocument, each: str) -> list[object]:
    found = document.find(each) if each.startswith("$") else []
    if not _MAY_MATCH_MANY.search(_QUOTED_NAME.sub("", each)):  # "$.items" means the items in it
        found = [inner for value in found for inner in (value if isinstance(value, list) else [value])]
    return [item for item in found if item is not None]


def whole_of(document: Content) -> object:
    """The document as an item."""
    return document.value if isinstance(document, JsonDocument) else _tree_of(document).root


def set_apart(values: Mapping[str, object], ours: tuple[str, ...] = ROW_COLUMNS) -> dict[str, object]:
    """A value under one of our names moves to "item_" and that name."""
    row = {}
    for key, value in values.items():
        name = key
        while name in ours or (name != key and name in values):
            name = f"item_{name}"
        row[name] = value
    return row


def _tree_of(document: Page | XmlDocument) -> Tree[Any]:
    return HtmlTree(document) if isinstance(document, Page) else document


def _own_keys(item: object) -> dict[str, object]:
    return set_apart(item) if isinstance(item, dict) else {"value": item}
