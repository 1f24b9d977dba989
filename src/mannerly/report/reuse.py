"""A cache for readings of the store, so that an open dashboard does not slow a crawl."""

import math
import time
from collections.abc import Callable
from typing import Generic, TypeVar

SHARE_OF_TIME = 0.05
"""How much of the store's time each reading may take, however often it is asked for."""
LONGEST_REUSE = 30.0
"""Seconds, so that one reading which met a stalled store does not freeze the page for minutes."""
_T = TypeVar("_T")


class Reused(Generic[_T]):
    """The longer a reading took, the longer it is kept."""

    _value: _T
    _good_until = -math.inf

    def get(self, read: Callable[[], _T]) -> _T:
        if (began := time.monotonic()) >= self._good_until:
            self._value = read()
            took = time.monotonic() - began
            self._good_until = began + took + min(took / SHARE_OF_TIME, LONGEST_REUSE)
        return self._value
