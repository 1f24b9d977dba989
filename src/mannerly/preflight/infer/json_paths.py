"""JSONPaths into a response: of its list of items, and of each single value."""

import json
from collections.abc import Iterator

DEEPEST_ITEMS = 3
MOST_LEAVES = 5000


def items_path(value: object) -> str | None:
    """The JSONPath of the longest list of objects."""
    return max(_lists(value, "$", DEEPEST_ITEMS), key=lambda found: found[0], default=(0, None))[1]


def _lists(value: object, path: str, depth: int) -> Iterator[tuple[int, str]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield len(value), f"{path}[*]"
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            if key.isprintable() and len(key) <= 80:
                yield from _lists(inner, path + _step(key), depth - 1)


def leaves(value: object, path: str = "$") -> Iterator[tuple[str, object]]:
    """The JSONPath and the value of each scalar, the outermost first."""
    pending = [(path, value)]
    for path, value in pending:
        if isinstance(value, dict):
            inner = [(path + _step(key), one) for key, one in value.items() if key.isprintable()]
        elif isinstance(value, list):
            inner = [(f"{path}[{place}]", one) for place, one in enumerate(value[:50])]
        else:
            yield path, value
            continue
        pending += inner[: MOST_LEAVES - len(pending)]


def _step(key: str) -> str:
    return f".{key}" if key.isascii() and key.isidentifier() else f"[{json.dumps(key)}]"
