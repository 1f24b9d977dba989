"""An XML response, for selectors."""

from contextlib import suppress
from functools import cached_property, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from mannerly.parse import urls
from mannerly.parse.selectors import Selector, Use, attribute_value
from mannerly.parse.xml_repair import recover, repaired
from mannerly.regexes import lazy_regex

if TYPE_CHECKING:
    from lxml.etree import _Element as Element
else:
    Element = Any

_TOO_SLOW = "a selector took too long among so many siblings; write one without ~, + or :nth-child"
_PREFIX = lazy_regex(r"([A-Za-z_][\w.-]*+):(?!:)")
_REGULAR_EXPRESSIONS = {"re": "http://exslt.org/regular-expressions"}


class XmlDocument:
    """An element of the default namespace goes by its bare name, and any other by the document's prefix."""

    syntax: Literal["html", "xml"] = "xml"
    language = None

    def __init__(self, body: bytes, url: str, content_type: str = "") -> None:
        """Raises ValueError if no element can be read."""
        self._url, self.source = url, repaired(body, content_type)
        self.root, self.loss = parse_xml(self.source)
        """Why a part of it may be missing."""
        self._prefixes = prefixes_in(self.root)
        self._stopped: set[str] = set()

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.root.iter("*"))

    def position(self, node: Element) -> int:
        return self._positions[node]

    def select(self, css: str, within: Element) -> list[Element]:
        path = _as_xpath(css)
        if "-sibling::" in path:
            return self._select_in_time(path, within)
        found: Any = within.xpath(path, namespaces=namespaces_for(path, self._prefixes))
        return list(found)

    def _select_in_time(self, path: str, within: Element) -> list[Element]:
        """Among n siblings, libxml2 may take n³ steps."""
        from mannerly.parse.xpath import xpath_positions

        if path not in self._stopped:
            try:
                return [self.elements[at] for at in xpath_positions(self, path, self.position(within))]
            except ValueError:
                self._stopped.add(path)
                self.loss = self.loss or _TOO_SLOW
        raise ValueError(_TOO_SLOW)

    def value(self, node: Element, selector: Selector, use: Use) -> str | None:
        from lxml import etree

        if name := selector.attribute:
            prefix, _, local = name.rpartition(":")
            value = node.attrib.get(f"{{{self._prefixes.get(prefix, prefix)}}}{local}" if prefix else local)
            return None if value is None else attribute_value(self, local, str(value))
        if selector.part == "html":  # XML holds markup either as text or as elements
            inner = "".join(etree.tostring(child, encoding="unicode") for child in node)
            return (escape(node.text or "", quote=False) + inner if inner else node.text or "").strip()
        own = [node.text or "", *(child.tail or "" for child in node)]
        texts = own if selector.part == "text" else list(map(str, node.itertext()))
        if use.type == "json":
            return "".join(texts)
        is_prose = any(map(str.strip, own)) and selector.part != "text" and use.type != "number"
        return " ".join(("" if is_prose else " ").join(texts).split())

    def absolute(self, href: str) -> str:
        address, mark, fragment = href.partition("#")
        url = urls.resolve(address, self._url)
        return url + mark + fragment if url else href

    def signature(self, node: Element) -> object:
        return [(one.tag, one.text, dict(one.attrib)) for one in node.iter("*")]

    @cached_property
    def _positions(self) -> dict[Element, int]:
        return {node: position for position, node in enumerate(self.elements)}


def parse_xml(source: bytes) -> tuple[Element, str | None]:
    """The root of a repaired document, and its first flaw. Raises ValueError if it has no root."""
    root, flaw = recover(source)
    if root is None:
        raise ValueError("it is not XML")
    for element in root.iter("*"):
        if element.prefix is None and element.tag.startswith("{"):
            with suppress(ValueError):  # broken markup leaves names that cannot be set
                element.tag = element.tag.rpartition("}")[2]
    return root, flaw and f"the XML is broken, so rows may be lost: {flaw[:100]}"


def prefixes_in(root: Element) -> dict[str, str]:
    from lxml import etree

    declared: Any = etree.iterwalk(root, events=("start-ns",))
    return {prefix: uri for _, (prefix, uri) in reversed(list(declared)) if prefix and uri} | {
        "xml": "http://www.w3.org/XML/1998/namespace"
    }


def namespaces_for(xpath: str, prefixes: dict[str, str]) -> dict[str, str]:
    """A prefix that a document does not declare matches nothing there."""
    known = _REGULAR_EXPRESSIONS | prefixes
    return {prefix: known.get(prefix, "urn:none") for prefix in _PREFIX.findall(xpath)}


@lru_cache(maxsize=4096)
def _as_xpath(css: str) -> str:
    from cssselect import GenericTranslator, SelectorError

    try:
        return GenericTranslator().css_to_xpath(css.replace("\\:", "|"))
    except SelectorError:
        raise ValueError(f"XML cannot be searched with {css!r}; use xpath") from None
