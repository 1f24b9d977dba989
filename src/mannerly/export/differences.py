"""What was added, changed or dropped between two passes over rows."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from hashlib import blake2b
from typing import Generic, NamedTuple, TypeVar

_T = TypeVar("_T")


class Change(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    DROPPED = "dropped"


class Version(NamedTuple, Generic[_T]):
    identity: bytes
    """The same for two versions of one thing. Only things with equal content may share one."""
    content: bytes
    thing: _T


def fingerprint(*values: object) -> bytes:
    return blake2b(json.dumps(values, sort_keys=True, default=str).encode(), digest_size=16).digest()


def differences(
    before: Callable[[], Iterable[Version[_T]]], after: Iterable[Version[_T]]
) -> Iterator[tuple[Change, _T]]:
    """`before` is read twice if something was dropped, so that only fingerprints stay in memory."""
    contents: dict[bytes, bytes] = {}
    unmatched: Counter[bytes] = Counter()
    for old in before():
        contents[old.identity] = old.content
        unmatched[old.identity] += 1
    for new in after:
        if not unmatched[new.identity]:
            yield Change.ADDED, new.thing
            continue
        unmatched[new.identity] -= 1
        if contents[new.identity] != new.content:
            yield Change.CHANGED, new.thing
    for old in before() if unmatched.total() else ():
        if unmatched[old.identity]:
            unmatched[old.identity] -= 1
            yield Change.DROPPED, old.thing
