"""Pages that React streams: late parts come hidden at the end, and a script moves each to its place."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

_PART = re.compile(r"(.*)S:([0-9a-f]+)")


class Stream(NamedTuple):
    parts: dict[int, LexborNode]
    """By the `mem_id` of the element in whose place each is read."""
    fallbacks: set[int]
    """The `mem_id` of each node that stood in for a part, such as "Loading"."""


def stream(body: LexborNode) -> Stream:
    found = Stream({}, set())
    places = {node.id: node for node in body.css("template[id]")}
    for part in body.css("[hidden][id*='S:']") if places else ():
        if not (name := _PART.fullmatch(part.id or "")):
            continue
        if place := places.pop(f"{name[1]}B:{name[2]}", None):
            _add_fallback(place, found.fallbacks)
        found.parts[(place or places.pop(f"{name[1]}P:{name[2]}", part)).mem_id] = part
    return found


def _add_fallback(place: LexborNode, fallbacks: set[int]) -> None:
    """It runs from the place to the comment `/$`, past any such pairs within it."""
    depth, node = 1, place.next
    while node is not None and node.mem_id not in fallbacks:
        if node.is_comment_node:
            mark = node.comment_content or ""
            depth += mark.startswith("$") - (mark == "/$")
            if not depth:
                return
        fallbacks.add(node.mem_id)
        node = node.next
