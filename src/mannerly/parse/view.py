"""A page as a user's own function sees it: small, read-only, and parsed only when asked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from multidict import CIMultiDict, CIMultiDictProxy

from mannerly.model import Headers
from mannerly.parse.document import Document
from mannerly.parse.document_text import NoText, TextOptions, text_of
from mannerly.parse.html import Page, check_selector
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.selectors import HtmlTree, Tree, Use, css_values, is_same, split_selector
from mannerly.parse.xml import XmlDocument

_check_selector = lru_cache(maxsize=1024)(check_selector)


class Element:
    """A part of an HTML page or XML answer. A selector that is not CSS raises ValueError."""

    def __init__(self, node: Any, tree: Tree[Any]) -> None:
        self._node, self._tree = node, tree

    def css(self, selector: str) -> list["Element"]:
        """The elements in this one that match."""
        _check_selector(selector)
        nodes = self._tree.select(selector, self._node)
        return [Element(node, self._tree) for node in nodes if not is_same(node, self._node)]

    def first(self, selector: str) -> str | None:
        """What a field with this selector would hold: "h1", "a::attr(href)", "div::html"."""
        return next(self._values(selector), None)

    def all(self, selector: str) -> list[str]:
        """The same for every match."""
        return list(self._values(selector))

    @property
    def text(self) -> str:
        """What a reader sees, on one line."""
        return self.first(" ::text") or ""

    def _values(self, selector: str) -> Iterator[str]:
        if css := split_selector(selector).css:
            _check_selector(css)
        return css_values(self._tree, selector, self._node, Use())

    def __repr__(self) -> str:
        return f"<Element {self._node.tag}>"


@dataclass(frozen=True, eq=False)
class PageView:
    """One response of a site. On a page that is neither HTML nor XML, selectors match nothing."""

    url: str
    status: int
    headers: Headers = field(repr=False)
    body: bytes = field(repr=False)
    """Free of content codings."""
    fetched_at: datetime
    context: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the `Request` that asked for it was given."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "headers", CIMultiDictProxy(CIMultiDict(self.headers)))

    @property
    def text(self) -> str:
        """The whole body, decoded as a browser would."""
        return self._document.text

    def css(self, selector: str) -> list[Element]:
        """The elements that match."""
        return self._root.css(selector)

    def first(self, selector: str) -> str | None:
        """What a field with this selector would hold: "h1", "a::attr(href)", "div::html"."""
        return self._root.first(selector)

    def all(self, selector: str) -> list[str]:
        """The same for every match."""
        return self._root.all(selector)

    def json(self) -> Any:
        """The body as JSON. Raises ValueError if it is not."""
        # Parsed anew, since the caller may change it.
        return JsonDocument(self.body, self._document.content_type).value

    def main_text(self, *, markdown: bool = True) -> str | None:
        """An HTML page without its navigation, or a PDF or text file whole. None for anything else."""
        found = text_of(self._document, TextOptions(markdown))
        return None if isinstance(found, NoText) else found.text

    @cached_property
    def _document(self) -> Document:
        return Document(self.url, self.headers, self.body)

    @cached_property
    def _html(self) -> Page:
        return self._document.readable_page or Page(b"", self.url)

    @property
    def _root(self) -> Element:
        content = self._document.content
        tree = content if isinstance(content, XmlDocument) else HtmlTree(self._html)
        return Element(tree.root, tree)


def document_of(view: PageView) -> Document:
    """What a view has parsed. This is a function so that it stays out of `PageView`'s public names."""
    return view._document
