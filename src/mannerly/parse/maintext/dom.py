"""Walking a DOM of any depth, without recursion and without changing it."""

from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

Attributes = dict[str, str | None]

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCK_TAGS = frozenset(HEADINGS) | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li"),
    *("main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
    *("dialog", "dir", "listing", "noscript", "search", "xmp"),
}


def walk(
    root: LexborNode, enter: Callable[[LexborNode], Iterator[None]], text: Callable[[str], None]
) -> None:
    """Visit elements and text in order.

    `enter` is a generator: it yields once to have the element's children visited, and is resumed
    after them. If it returns without yielding, they are passed over.
    """
    open_elements: list[tuple[LexborNode, Iterator[None]]] = []
    node: LexborNode | None = root
    while node is not None or open_elements:
        if node is None:
            node, visit = open_elements.pop()
            next(visit, None)
        elif node.is_text_node:
            text(node.text_content or "")
        elif node.is_element_node and next(visit := enter(node), False) is None:
            open_elements.append((node, visit))
            node = node.first_child
            continue
        node = node.next if open_elements else None


def set_of(*names: str) -> frozenset[str]:
    """Tags or classes, as they are written with spaces between them."""
    return frozenset(" ".join(names).split())


def children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def number(attributes: Attributes, name: str, default: int) -> int:
    value = (attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else default


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Each of the nodes once, but for those that lie in another."""
    given = {node.mem_id: node for node in nodes}
    is_covered = dict.fromkeys(given, True)
    found = []
    for node in given.values():
        path, parent = [], node.parent
        while parent is not None and parent.mem_id not in is_covered:
            path.append(parent.mem_id)
            parent = parent.parent
        covered = parent is not None and is_covered[parent.mem_id]
        is_covered.update(dict.fromkeys(path, covered))
        if not covered:
            found.append(node)
    return found
