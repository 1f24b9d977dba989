"""The JSON-LD of a page."""

import re
from collections.abc import Iterable

from mannerly.parse.loose_json import read_loose_json

_LAST_NAME = re.compile(r"(\w+)(?:['\"]\])?(?:\[[^\]]*+\])*+$")


class LinkedData:
    def __init__(self, blocks: Iterable[str]) -> None:
        read = [read_loose_json(block) for block in blocks]
        self._broken = [block for block in read if block.unread]
        self.items = _flattened([block.values for block in read])
        """Every item, out of its lists and graphs. A broken block gives what stands before its flaw."""

    def loss(self, path: str) -> str | None:
        """Why the page may hold a value for this JSONPath that the items lack."""
        name = _LAST_NAME.search(path[-200:])
        for block in self._broken:
            if block.is_cut:
                return "a JSON-LD block is cut short"
            if not name or name[1] in block.unread:
                return "a JSON-LD block is not valid JSON"
        return None


def _flattened(value: object) -> list[object]:
    items: list[object] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, dict):
            pending.append(item.pop("@graph", None))
            if item.keys() - {"@context"}:
                items.append(item)
    return items
