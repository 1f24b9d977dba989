"""A field from one of its values, as the user sees it on a page."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from mannerly.errors import UsageError
from mannerly.parse.dates import parse_date
from mannerly.parse.field_text import field_text
from mannerly.parse.fields import ROW_COLUMNS, Content
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.numbers import parse_number
from mannerly.parse.xml import XmlDocument
from mannerly.preflight.infer.item_pages import subject_paths
from mannerly.preflight.infer.json_paths import leaves
from mannerly.preflight.infer.paths import by_label, inside
from mannerly.preflight.infer.responses import xml_fields
from mannerly.preflight.infer.roles import MOST_TRIED, fields_of, fullest, is_own
from mannerly.preflight.infer.samples import MOST_ITEMS, Field, Samples, is_amount, may_be_date, plain

MOST_EXAMPLES = 50
LONGEST_VALUE = 1000
MOST_FIELDS = 20
"""So many are tried for one example."""
MOST_ELEMENTS = 5000
"""Of one item or page."""

_ATTRIBUTES = re.compile(r"href|src|content|title|alt|datetime|aria-label|data-[\w-]+")


class Example(NamedTuple):
    name: str
    value: str

    def is_met_by(self, value: object) -> bool:
        """By the same text, number or day. A URL may be given without its start."""
        text, wanted = plain(value), plain(self.value)
        if value is None or text == wanted:
            return value is not None
        if text.startswith(("http://", "https://")):
            return "/" in wanted and text.endswith(wanted)
        with suppress(ValueError):
            if is_amount(self.value) and (isinstance(value, int | float) or is_amount(str(value))):
                return any(parse_number(str(value)) == one for one in _readings(self.value))
            if may_be_date(self.value) and may_be_date(str(value)):
                return parse_date(str(value))[:10] == parse_date(self.value)[:10]
        return False


def parse_examples(flags: Sequence[str]) -> list[Example]:
    """Raises UsageError."""
    examples: dict[str, Example] = {}
    for flag in flags:
        name, _, value = (part.strip() for part in flag.partition("="))
        if not (name and value and name.isprintable()):
            raise UsageError(
                f"--example {flag!r}: write NAME=VALUE, like 'price=£7.50', as the page shows it."
            )
        if name in ROW_COLUMNS or name in examples:
            raise UsageError(f"--example {flag!r}: there is a column {name!r} already. Choose another name.")
        if len(value) > LONGEST_VALUE or len(name) > 100 or len(examples) == MOST_EXAMPLES:
            raise UsageError(f"Give at most {MOST_EXAMPLES} examples, of {LONGEST_VALUE:,} characters each.")
        examples[name] = Example(name, value)
    return list(examples.values())


def items_with(example: Example, samples: Samples) -> list[int]:
    """The numbers of the items that show the value."""
    items = [(document, item) for document, some in samples.parts for item in some[:MOST_ITEMS]]
    return [at for at, (document, item) in enumerate(items) if next(_exact(example, document, item), None)]


def field_for(example: Example, samples: Samples, near: Sequence[Example] = ()) -> Field | None:
    """One that gives the value for some item, and a value for as many others as can be.

    Where several items have it, the one that also shows the most of `near` is meant.
    """
    items = [(document, item) for document, some in samples.parts for item in some[:MOST_ITEMS]]
    others = [at for other in near if other != example for at in items_with(other, samples)]
    order = sorted(range(len(items)), key=lambda at: -others.count(at))
    for finders in ((_exact, _partial), (_partial,)):
        for at in (at for at in order if next(finders[0](example, *items[at]), None)):
            found = [one for find in finders for one in islice(find(example, *items[at]), MOST_FIELDS)]
            if field := _likeliest(example, found, samples, at):
                return field
    return None


def _likeliest(example: Example, fields: list[Field], samples: Samples, at: int) -> Field | None:
    """One whose value differs from item to item. Among regexes, one that has the column's name."""
    typed = (_typed(example, field, samples) for field in fields)
    fitting = [one for one in typed if example.is_met_by(samples.values(one)[at])]
    fitting.sort(key=lambda one: ("regex" in one, "regex" in one and plain(example.name) not in plain(one)))
    varying = [one for one in fitting if len(set(samples.texts(one))) > 1]
    whole = [one for one in varying if "regex" not in one]
    tiers = (fullest(tier, samples, least=0) for tier in (whole, varying, fitting))
    return next(filter(None, tiers), None) or next(iter(fitting), None)


def nearest_text(example: Example, pages: Sequence[Content]) -> str | None:
    """What the user may have meant."""
    lines = [line for page in pages if isinstance(page, Page) for line in page.text().split("\n")[:2000]]
    close = get_close_matches(example.value, [line for line in lines if len(line) < 200], n=1, cutoff=0.7)
    return close[0] if close else None


def _typed(example: Example, field: Field, samples: Samples) -> Field:
    """A JSON response's own numbers need no reading."""
    if is_amount(example.value) and any(isinstance(value, str) for value in samples.values(field)):
        is_code = example.value.isdecimal() and samples.typed(field, example.name) == field
        return field if is_code else samples.as_number(field) or field
    return (may_be_date(example.value) and _is_only_date(example) and samples.as_date(field)) or field


def _is_only_date(example: Example) -> bool:
    return len(re.findall(r"[^\W\d]{3,}", example.value)) <= 2


def _exact(example: Example, document: Content, item: Any) -> Iterator[Field]:
    """Structured data first, then the elements, their attributes, and the JSON in scripts."""
    if isinstance(document, JsonDocument):
        yield from ({"path": path} for path, value in leaves(item) if example.is_met_by(value))
    elif isinstance(document, XmlDocument):
        one = Samples([(document, [item])])
        fields = ({"css": field["css"]} for field in xml_fields(one).values())
        yield from (field for field in fields if example.is_met_by(one.values(field)[0]))
    else:
        if item.tag == "html":
            yield from _in_linked_data(example, document)
        yield from _in_markup(example, document, item)


def _in_linked_data(example: Example, page: Page) -> Iterator[Field]:
    for subject in dict.fromkeys(subject_paths(page)):
        for thing in islice(page.linked_data().select(subject), 1):
            for path, value in leaves(thing, subject):
                if example.is_met_by(value):
                    yield {"jsonld": path.replace("[0].", ".")}


def _in_markup(example: Example, page: Page, item: LexborNode) -> Iterator[Field]:
    nodes = _elements(item)
    shown = [
        node
        for node in nodes
        if len(node.text()) < 20 * LONGEST_VALUE and example.is_met_by(field_text(node))
    ]
    for node in sorted(shown, key=lambda node: _rank(node, item))[:MOST_TRIED]:
        if labelled := by_label(node):
            yield {"xpath": labelled[1].removeprefix("." if item.tag == "html" else "")}
        yield from fields_of(node, item)
    for node in sorted(nodes, key=lambda node: node.tag == "img"):
        for name, value in node.attributes.items():
            whole = page.resolve(value) if value and name in ("href", "src", "data-src") else value
            if _ATTRIBUTES.fullmatch(name) and value and (example.is_met_by(whole) or value == example.value):
                yield from fields_of(node, item, "" if node.tag == "meta" else f"::attr({name})")
    for script in inside(item, "script[type='application/json']")[:5]:
        with suppress(ValueError):
            for path, leaf in leaves(JsonDocument(script.text().encode()).value):
                if example.is_met_by(leaf):
                    yield from (field | {"path": path} for field in fields_of(script, item))


def _rank(node: LexborNode, item: LexborNode) -> tuple[bool, ...]:
    """A heading or a date says more than what wraps it."""
    return not is_own(node, item), node.tag == "title", not re.fullmatch(r"h\d|time", node.tag or "")


def _partial(example: Example, document: Content, item: Any) -> Iterator[Field]:
    """The value is a part of an element's text, which a regex finds by the words round it."""
    within = re.compile(
        rf"(?<![\w.,]){re.escape(' '.join(example.value.split()))}(?!\w|[.,]\d)", re.IGNORECASE
    )
    nodes = (
        [node for node in _elements(item) if len(node.text()) < 2000] if isinstance(document, Page) else []
    )
    holders = [(node, found) for node in nodes if (found := within.search(field_text(node)))]
    for node, found in sorted(holders, key=lambda holder: len(holder[1].string))[:MOST_TRIED]:
        labelled = [{"xpath": label[1]}] if (label := by_label(node)) else []
        fields = [*labelled, *islice(fields_of(node, item), 2)]
        yield from (field | {"regex": regex} for regex in _regexes(example, found) for field in fields)


def _regexes(example: Example, found: re.Match[str]) -> Iterator[str]:
    """With ever less of the text round the value, since some of that is the item's own."""
    before = re.split(r"\d", found.string[: found.start()])[-1]
    after = re.split(r"\d", found.string[found.end() :])[0]
    endings = (r"(?:\w+\W+){0,2}\w+\W*$", r"\w+\W*$", r"[^\w\s]\s?$")
    befores = [match[0] for ending in endings if (match := re.search(ending, before[-60:]))]
    afters = [match[0] for start in (r"\W*\w+", r"\s?[^\w\s]") if (match := re.match(start, after))]
    if is_amount(example.value):
        part = r"(\d(?:[\d.,]*\d)?)" if example.value[0].isdigit() else r"([^\w\s]+ ?\d(?:[\d.,]*\d)?)"
        yield from (_escaped(one) + part for one in befores)
        yield from (part + _escaped(one) for one in afters)
        return
    for start in map(_escaped, befores) if before else ["^"]:
        yield from (f"{start}(.+?){_escaped(end)}" for end in afters)
        yield from [] if after else [f"{start}(.+)"]


def _elements(item: LexborNode) -> list[LexborNode]:
    return [*inside(item, ":not(script, style, head, body, option)")[:MOST_ELEMENTS], item]


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _readings(text: str) -> Iterator[float]:
    """An example such as 1,299 may be meant either way."""
    for decimal in ".,":
        with suppress(ValueError):
            yield parse_number(text, decimal)
