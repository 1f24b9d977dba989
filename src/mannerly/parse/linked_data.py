"""The JSON in a page: its JSON-LD, and the data in any element."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice

from mannerly.parse.jsons import JsonDocument, select
from mannerly.parse.loose_json import LooseJson, read_loose_json

MOST_ASSIGNMENTS = 50
"""Of a script, that are tried as JSON."""

_LAST_NAME = re.compile(r"(\w+)(?:['\"]\])?(?:\[[^\]]*+\])*+$")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BRACKETS = rf"""\[(?:{_QUOTED}|[^\[\]'"$]|\[(?:{_QUOTED}|[^\[\]'"$])*+\])*+\]"""
_SEGMENT = re.compile(rf"\.{{0,2}}(?:{_BRACKETS}|[\w*]++)")
_NAME = re.compile(r"\.\w|\[\s*['\"]")
_ASSIGNED = re.compile(r"(?:\A|<!--|[=(])\s*+(?=[\[{])")


class LinkedData:
    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = [read_loose_json(block) for block in blocks]
        self.items = _flattened([block.values for block in self._blocks])
        """Every item, out of its lists and graphs. A broken block gives what stands before its flaw."""

    def select(self, path: str, *, is_list: bool = False) -> Iterator[object]:
        """`$[...]` with a filter or an index chooses among the items; any other path is tried in each.

        A value reads the same alone, in a list of one, behind an `@id` or in an `@value`. Raises ValueError
        if a broken block may have held a value that is missed.
        """
        has_value = False
        for root in [self._checked] if re.match(r"\$\[\s*[^'\"\s]", path) else self._checked:
            for value in self._walk(root, _segments(path)):
                has_value = has_value or value is not None
                yield value
        if (is_list or not has_value) and (flaw := _flaw(self._blocks, path)):
            raise ValueError(f"a JSON-LD block {flaw}")

    def _walk(self, value: object, segments: tuple[str, ...]) -> Iterator[object]:
        values = [value]
        for number, segment in enumerate(segments, 1):
            is_last = number == len(segments)
            # Many references may lead to one item, and each path through them would be another match.
            found = (inner for one in values for inner in self._step(one, segment, is_last))
            values = list(islice(map(self._plain, found), 100_000))
        for one in values:
            yield one[0] if isinstance(one, list) and len(one) == 1 else one

    def _step(self, value: object, segment: str, is_last: bool) -> Iterator[object]:
        if _NAME.match(segment):
            for member in value if isinstance(value, list) else [value]:
                if isinstance(member, str) and member in self._by_id:
                    member = self._by_id[member]
                elif isinstance(member, str) and not re.match(r"\w+://|[#/]|_:", member):
                    member = {"name": member}  # schema.org lets a thing's name stand for it
                yield from select(f"${segment}", member)
            return
        takes_members = is_last and segment == "[*]" and isinstance(value, dict)
        is_alone = segment.startswith("[") and not isinstance(value, list) and not takes_members
        found = list(select(f"${segment}", [value])) if is_alone else []
        yield from found or select(f"${segment}", value)

    def _plain(self, value: object) -> object:
        if isinstance(value, list):
            return [inner if isinstance(inner, list) else self._plain(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        if "@value" in value:
            return value["@value"]
        name = value.get("@id")
        return self._by_id[name] | value if isinstance(name, str) and name in self._by_id else value

    @cached_property
    def _checked(self) -> list[object]:
        return list(_within_limits(self.items))

    @cached_property
    def _by_id(self) -> dict[str, dict[str, object]]:
        """All that the page says of each thing, wherever it says so."""
        things: dict[str, dict[str, object]] = {}
        values = [*self._checked]
        for value in values:
            if isinstance(value, dict) and isinstance(name := value.get("@id"), str):
                thing = things.setdefault(name, {})
                thing.update({key: inner for key, inner in value.items() if key not in thing})
            values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return things


def embedded(texts: Iterable[object], path: str) -> Iterator[object]:
    """The matches of `path` in the JSON that each text is, or that it assigns as a script does.

    Raises ValueError if there is none, and a text that cannot be read may have held one.
    """
    blocks: list[LooseJson] = []
    has_value = False
    for block in (block for text in texts for block in _blocks(str(text))):
        blocks.append(block)
        for value in _within_limits(block.values):
            for found in select(path, value):
                has_value = True
                yield found
    if not has_value and (flaw := _flaw(blocks, path)):
        raise ValueError(f"the JSON in the element {flaw}")


def _blocks(text: str) -> Iterator[LooseJson]:
    at = 0
    for _ in range(MOST_ASSIGNMENTS):
        if not (start := _ASSIGNED.search(text, at)):
            break
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, start.end())
            yield LooseJson([value], "")
        except (ValueError, RecursionError):
            if not start.start():  # data, and no script
                yield read_loose_json(text)
                return
            at = start.end()
            yield LooseJson([], text[at:])
    if "JSON.parse(" in text:
        yield LooseJson([], text)


def _flaw(blocks: list[LooseJson], path: str) -> str | None:
    name = _LAST_NAME.search(path[-200:])
    for block in blocks:
        if block.is_cut:
            return "is cut short"
        if block.unread and (not name or name[1] in block.unread):
            return "is not valid JSON"
    return None


@lru_cache(maxsize=4096)
def _segments(path: str) -> tuple[str, ...]:
    """A path whose filter looks back at the root stays in one piece."""
    segments = tuple(_SEGMENT.findall(path))
    return segments if "".join(segments) == path[1:] else (f" {path[1:].lstrip()}",)


def _within_limits(values: list[object]) -> Iterator[object]:
    """Those of any JSON, and so fit to be written as JSON again."""
    for value in values:
        with suppress(ValueError, RecursionError):
            yield JsonDocument(json.dumps(value).encode()).value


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
