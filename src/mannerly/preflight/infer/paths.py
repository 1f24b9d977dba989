"""Selectors for given elements, those first that are the most likely to outlast a restyle."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from selectolax.lexbor import LexborNode

from mannerly.parse.field_text import field_text
from mannerly.preflight.infer.names import lasting_classes, lasting_id, plain_classes

MOST_ANCESTORS = 8

_TAG = re.compile(r"[a-z][a-z0-9-]*")
_VAGUE_TAGS = ("div", "span", "p", "li", "td", "b", "i", "section", "tr", "ul")
_QUOTABLE = re.compile(r"[A-Za-z][\w:./ -]{0,80}")
_MARKS = ("itemprop", "itemtype", "property", "data-testid", "data-test", "data-field")
_LABELS = {"td": ("th", "td"), "dd": ("dt",)}


def ancestors(node: LexborNode, root: LexborNode | None = None) -> Iterator[LexborNode]:
    """The nearest first, up to and without `root`."""
    parent = node.parent
    while parent is not None and parent.is_element_node and (root is None or parent.mem_id != root.mem_id):
        yield parent
        parent = parent.parent


def children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node and (not tags or child.tag in tags)]


def inside(root: LexborNode, css: str) -> list[LexborNode]:
    """The matches, each once, without `root` itself."""
    return list({node.mem_id: node for node in root.css(css) if node.mem_id != root.mem_id}.values())


def selectors_of(node: LexborNode, root: LexborNode) -> Iterator[str]:
    """Those whose first match inside `root` is `node`. The last goes by position alone."""
    if node.mem_id == root.mem_id:
        yield ""
        return
    for css in dict.fromkeys([*_candidates(node, root), _by_position(node, root)]):
        if (found := inside(root, css)) and found[0].mem_id == node.mem_id:
            yield css


def selector_of_all(nodes: Sequence[LexborNode], root: LexborNode) -> str | None:
    """One that matches these elements and no others."""
    wanted = {node.mem_id for node in nodes}
    candidates = list(_candidates(nodes[0], root, with_tag=True))
    holds = [f":has({name})" for child in children(nodes[0])[:3] for name in _named(child, with_tag=False)][
        :3
    ]
    for ending in ("", *holds, ":has(a[href])"):
        for css in candidates:
            if {node.mem_id for node in root.css(css + ending)} == wanted:
                return css + ending
    return None


def by_label(node: LexborNode) -> tuple[str, str] | None:
    """The label before a cell or a definition, and an XPath that goes by it."""
    siblings = children(node.parent) if node.parent and node.tag in _LABELS else []
    place = next((at for at, one in enumerate(siblings) if one.mem_id == node.mem_id), 0)
    if not place or (node.tag == "td" and len(siblings) != 2):
        return None
    before = siblings[place - 1]
    label = re.sub(r"[ \t\r\n]+", " ", before.text()).strip(" ")
    if before.tag not in _LABELS[node.tag or ""] or not field_text(before) or len(label) > 60 or "'" in label:
        return None
    return label, f".//{before.tag}[normalize-space()='{label}']/following-sibling::{node.tag}[1]"


def tag_of(node: LexborNode) -> str:
    return node.tag if node.tag and _TAG.fullmatch(node.tag) else "*"


def _candidates(node: LexborNode, root: LexborNode, *, with_tag: bool = False) -> Iterator[str]:
    tag, above = tag_of(node), list(islice(ancestors(node, root), MOST_ANCESTORS))
    named = list(_named(node, with_tag))
    scopes = [name for parent in above for name in _scopes(parent)]
    yield from named
    if tag not in _VAGUE_TAGS and tag != "a" and not with_tag:
        yield tag
    yield from (f"{scope} {name}" for scope in scopes for name in named[:2])
    yield from (f"{scope} > {tag}" for parent in above[:1] for scope in _scopes(parent))
    if tag not in _VAGUE_TAGS:
        yield from (f"{scope} {tag}" for scope in scopes)
    if tag == "a" or with_tag:
        yield from [tag] if tag not in _VAGUE_TAGS else []
    for name in [*named[:1], tag]:
        path = name
        for parent in above:
            yield from (f"{scope} > {path}" for scope in _scopes(parent))
            path = f"{tag_of(parent)} > {path}"
        yield path
    yield from (f"{tag}.{name}" for name in plain_classes(node))
    yield from (f".{name} > {tag}" for parent in above[:1] for name in plain_classes(parent))
    if len(plain := plain_classes(node)) > 1:
        yield ".".join([tag, *plain[:4]])


def _named(node: LexborNode, with_tag: bool) -> Iterator[str]:
    tag = tag_of(node) if with_tag else ""
    for mark in (*_MARKS, "name") if node.tag == "meta" else _MARKS:
        value = node.attrs.get(mark) or ""
        if _QUOTABLE.fullmatch(value) and not re.search(r"\d", value):
            yield f"{'meta' if node.tag == 'meta' else ''}[{mark}='{value}']"
    if name := lasting_id(node):
        yield f"#{name}"
    yield from (f"{tag}.{name}" for name in lasting_classes(node)[:4])


def _scopes(node: LexborNode) -> Iterator[str]:
    if node.tag in ("html", "body"):
        yield from ["body"] if node.tag == "body" else []
        return
    yield from islice(_named(node, with_tag=False), 2)
    if node.tag in ("main", "article", "header", "footer", "table", "h1", "h2", "h3", "h4", "h5", "h6"):
        yield node.tag


def _by_position(node: LexborNode, root: LexborNode) -> str:
    steps: list[str] = []
    for one in islice((node, *ancestors(node, root)), MOST_ANCESTORS):
        if steps and (name := next(_named(one, with_tag=False), None)):
            steps.append(name)
            break
        alike = [other.mem_id for other in (children(one.parent, one.tag or "") if one.parent else [one])]
        place = f":nth-of-type({alike.index(one.mem_id) + 1})" if len(alike) > 1 else ""
        steps.append(tag_of(one) + place)
    return " > ".join(reversed(steps))
