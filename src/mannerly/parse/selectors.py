"""What a CSS selector or an XPath takes from an HTML page or an XML answer."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Protocol, TypeVar

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text
from mannerly.parse.html import Page

_Node = TypeVar("_Node")

_ENDING = re.compile(r"::(?:(text|html)|attr\(\s*['\"]?([^\s'\"()]+)['\"]?\s*\))$")
_URL_ATTRIBUTES = frozenset({"href", "src", "action", "poster", "data-src", "data-href"})


class Selector(NamedTuple):
    css: str
    """Empty for the item itself."""
    part: str | None = None
    attribute: str | None = None


class Use(NamedTuple):
    """What an element's text will be read as."""

    type: Literal["text", "number", "date", "json"] = "text"
    decimal: str | None = None


class Tree(Protocol[_Node]):
    syntax: Literal["html", "xml"]

    @property
    def source(self) -> bytes: ...

    @property
    def root(self) -> _Node: ...

    @property
    def language(self) -> str | None: ...

    @property
    def elements(self) -> Sequence[_Node]:
        """In document order, by which the process that runs XPath names them."""

    def position(self, node: _Node) -> int:
        """In `elements`."""

    def select(self, css: str, within: _Node) -> list[_Node]:
        """The matches, each once. `within` may be one of them."""

    def value(self, node: _Node, selector: Selector, use: Use) -> str | None: ...

    def absolute(self, href: str) -> str: ...

    def signature(self, node: _Node) -> object:
        """What tells an item from others, and stays the same when it is served again."""


class HtmlTree:
    syntax: Literal["html", "xml"] = "html"

    def __init__(self, page: Page) -> None:
        assert page.tree.root is not None, "the parser always makes <html>"
        self._page, self.root, self.source = page, page.tree.root, page.source

    @property
    def language(self) -> str | None:
        return self.root.attrs.get("lang")

    @cached_property
    def elements(self) -> list[LexborNode]:
        return [node for node in self.root.traverse() if node.is_element_node]

    def position(self, node: LexborNode) -> int:
        return self._positions[node.mem_id]

    def select(self, css: str, within: LexborNode) -> list[LexborNode]:
        nodes = within.css(css)  # one that matches two selectors of a list comes twice
        return list({node.mem_id: node for node in nodes}.values()) if len(nodes) > 1 else nodes

    def value(self, node: LexborNode, selector: Selector, use: Use) -> str | None:
        if selector.attribute:
            name = selector.attribute.lower()
            values = (value or "" for key, value in node.attributes.items() if key.lower() == name)
            return next((attribute_value(self, name, value) for value in values), None)
        if selector.part == "html":
            return (node.inner_html or "").strip()
        if selector.part == "text":
            own = (child.text_content or "" for child in node.iter(include_text=True) if child.is_text_node)
            return " ".join(" ".join(own).split())
        if node.tag == "meta":
            return (node.attributes.get("content") or "").strip()
        if use.type == "json":
            return node.text()
        if use.type == "date" and (stamp := _machine_date(node)):
            return stamp
        return field_text(node, as_number=use.type == "number", decimal=use.decimal)

    def absolute(self, href: str) -> str:
        address, mark, fragment = href.partition("#")
        url = self._page.resolve(address)
        return url + mark + fragment if url else href  # mailto: and the like stay as they are

    def signature(self, node: LexborNode) -> object:
        # Not the markup itself, which may hold a new token or a position in every response.
        return field_text(node), [link.attrs["href"] for link in node.css("a[href]")]

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {node.mem_id: position for position, node in enumerate(self.elements)}


@lru_cache(maxsize=4096)
def split_selector(selector: str) -> Selector:
    """A field's CSS, and the ending that says what to take from a match."""
    ending = _ENDING.search(selector)
    if not ending:
        return Selector(selector)
    css = selector[: ending.start()]
    part = None if css.endswith(" ") and ending[1] == "text" else ending[1]  # "p ::text": at any depth
    return Selector(css.strip(), part, ending[2])


def css_values(tree: Tree[_Node], css: str, item: _Node, use: Use) -> Iterator[str]:
    """From the matches inside `item`, or else from the item itself if it is one."""
    selector = split_selector(css)
    nodes = tree.select(selector.css, item) if selector.css else [item]
    inner = nodes[1:] if nodes and is_same(nodes[0], item) else nodes
    for node in inner or nodes:
        if (value := tree.value(node, selector, use)) is not None:
            yield value


def attribute_value(tree: Tree[_Node], name: str, value: str) -> str:
    value = value.strip()
    return tree.absolute(value) if value and name in _URL_ATTRIBUTES else value


def is_same(one: object, other: object) -> bool:
    if isinstance(one, LexborNode) and isinstance(other, LexborNode):
        return one.mem_id == other.mem_id  # their == compares markup
    return one is other


def _machine_date(node: LexborNode) -> str | None:
    """The date that the element gives for programs, beside words such as "yesterday"."""
    marked = node.css("time[datetime], [itemprop*=date i][content]")
    if len({one.mem_id for one in marked}) != 1:
        return None
    stamp = (marked[0].attrs.get("datetime") or marked[0].attrs.get("content") or "").strip()
    return stamp if re.match(r"\d{4}-\d\d-\d\d", stamp) else None
