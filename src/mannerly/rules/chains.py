"""Next pages and redirects' targets count only while something leads to them.

After a revisit a cursor may lead to other URLs, a listing may be shorter, and a redirect to a login is over.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mannerly.model import TaskState

_UNANSWERED = (TaskState.QUEUED, TaskState.RUNNING, TaskState.FAILED, TaskState.REFUSED)


class Node(NamedTuple):
    id: int
    parent_id: int | None
    key: bytes
    url: str
    state: str
    onward: bytes | None
    """The key of what it leads to: empty for nothing, None if that is not known."""
    items: str | None
    """The digest of its items, if it gives rows as a listing's page."""
    is_page: bool
    """It is a later page of a listing."""
    is_root: bool
    """It is wanted whether or not a chain leads to it."""


class Unreached(NamedTuple):
    stale: list[Node]
    early_ends: list[tuple[Node, Node]]
    """A page that ends its listing now, and a later one with items that the listing lacks."""
    stranded: list[Node]
    """All the pages after those ends."""


def unreached(nodes: Sequence[Node]) -> Unreached:
    """Nothing is stale while a chain's end is open, since its rows may not have been replaced yet."""
    by_key, children = {node.key: node for node in nodes}, defaultdict(list)
    for node in nodes:
        children[node.parent_id].append(node)

    def led_to(node: Node) -> Iterable[Node]:
        if node.state == TaskState.SKIPPED:
            return ()
        if node.onward is None or node.state == TaskState.REMOVED:
            return children[node.id]
        if node.state == TaskState.GONE:  # that a redirect has gone says nothing of its target
            return (child for child in children[node.id] if not child.is_page)
        return [by_key[node.onward]] if node.onward in by_key else ()

    live, pending = {}, [node for node in nodes if node.is_root]
    while pending:
        if (node := pending.pop()).id not in live:
            live[node.id] = node
            pending += led_to(node)
    listed = {node.items for node in live.values()} | {None}
    early_ends = []
    stranded: dict[int, Node] = {}
    for last in (node for node in live.values() if node.state == TaskState.DONE and node.onward == b""):
        after = [child for child in children[last.id] if child.is_page and child.id not in live]
        for node in after:
            after += (child for child in children[node.id] if child.is_page and child.id not in live)
        if lacking := next((node for node in after if node.items not in listed), None):
            early_ends.append((last, lacking))
            stranded |= {node.id: node for node in after}
    is_open = any(node.state in _UNANSWERED and (node.is_page or node.items) for node in live.values())
    stale = [] if is_open else [node for node in nodes if node.id not in live and node.id not in stranded]
    return Unreached(stale, early_ends, [*stranded.values()])
