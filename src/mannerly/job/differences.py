"""In what two definitions of a job differ."""

import json
from collections.abc import Iterator
from typing import Any

from mannerly.job.root import Job
from mannerly.text import quotable


def differences(theirs: Job, ours: Job) -> list[str]:
    """A phrase for each key. Secrets appear by name only, as they do in a definition."""
    return list(_between("", json.loads(theirs.to_json()), json.loads(ours.to_json())))


def _between(path: str, theirs: Any, ours: Any) -> Iterator[str]:
    if theirs == ours:
        return
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs | ours:
            yield from _between(f"{path}.{key}".lstrip("."), theirs.get(key), ours.get(key))
    elif path == "source" and len(theirs) == len(ours):
        for one, other in zip(theirs, ours, strict=True):
            yield from _between(one["name"] if len(ours) > 1 else "", one, other)
    elif path == "source":
        yield f"its sources ({len(theirs)} there, {len(ours)} here)"
    else:
        yield f"{path} ({_shown(theirs)} there, {_shown(ours)} here)"


def _shown(value: object) -> str:
    return "unset" if value is None else quotable(json.dumps(value, ensure_ascii=False))
