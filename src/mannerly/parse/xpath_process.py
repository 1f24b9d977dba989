"""The process that runs XPath for `mannerly.parse.xpath`: a query on its input, an answer on its output."""

import faulthandler
import math
import pickle
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any

from lxml import etree
from lxml.etree import _Element as Element

from mannerly.parse import markup
from mannerly.parse.xml import namespaces_for, parse_xml, prefixes_in
from mannerly.parse.xml_repair import NOT_IN_XML
from mannerly.parse.xpath import Match, Query

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]*")


class _Document:
    def __init__(self, syntax: str, source: bytes) -> None:
        root = parse_xml(source)[0] if syntax == "xml" else _html_root(source)
        self._elements, self._prefixes = list(root.iter("*")), prefixes_in(root)
        self._positions = {element: position for position, element in enumerate(self._elements)}

    def search(self, query: Query) -> list[list[Match]] | str:
        faulthandler.dump_traceback_later(query.seconds, exit=True)  # its timer needs no interpreter lock
        try:
            find = etree.XPath(query.xpath, namespaces=namespaces_for(query.xpath, self._prefixes))
            return [list(self._matches(find(self._elements[context]))) for context in query.contexts]
        except (etree.XPathError, re.error, TypeError) as error:
            return str(error)
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _matches(self, result: Any) -> Iterator[Match]:
        for found in result if isinstance(result, list) else [result]:
            if isinstance(found, bool):
                yield Match(None, found)
            elif isinstance(found, float):
                if math.isfinite(found):
                    yield Match(None, int(found) if found.is_integer() else found)
            elif isinstance(found, str):
                attribute = getattr(found, "attrname", None)
                if attribute or found.strip():  # not the space between two tags
                    yield Match(None, str(found), attribute)
            elif etree.iselement(found):  # re:match makes elements of its own
                yield Match(self._positions.get(found), found.text)


def _html_root(source: bytes) -> Element:
    """The tree that a browser builds, which lxml's own parser does not."""
    top = markup.parse(source).root
    assert top is not None, "the parser always makes <html>"
    root = etree.HTMLParser().makeelement("html")
    made: dict[int, Element] = {}
    last_child: dict[int, Element] = {}
    for node in top.traverse(include_text=True):
        parent = node.parent.mem_id if node.parent else 0
        if node.is_element_node:
            tag = node.tag if node.tag and _NAME.fullmatch(node.tag) else "unknown"
            element = etree.SubElement(made[parent], tag) if made else root
            made[node.mem_id] = last_child[parent] = element
            for name, value in node.attributes.items():
                if _NAME.fullmatch(name):
                    element.set(name, NOT_IN_XML.sub("", value or ""))
        elif node.is_text_node:
            text = NOT_IN_XML.sub("", node.text_content or "")
            if (before := last_child.get(parent)) is None:
                made[parent].text = (made[parent].text or "") + text
            else:
                before.tail = (before.tail or "") + text
    return root


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        query: Query = pickle.load(sys.stdin.buffer)
        if query.source is not None:
            document = _Document(query.syntax, query.source)
        pickle.dump(document.search(query), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
