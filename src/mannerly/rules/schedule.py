"""When to ask for a page again.

For a given number of requests, pages are freshest when each one's interval is in proportion to one over the
square root of how often it changes. A page that changes at every visit stays near `min`.
"""

import math
from typing import NamedTuple

from mannerly.job.upkeep import Revisit

SCALE = 2.42
"""Set so that 1 h to 30 d is as fresh as daily visits, in benchmarks/freshness.py."""
MEMORY = 0.98
"""The weight that each visit leaves to those before it, so that a page may change its ways."""


class History(NamedTuple):
    content: str = ""
    """A digest of what the last visit saw."""
    seen_at: float = 0.0
    visits: float = 0.0
    changes: float = 0.0
    seconds: float = 0.0
    """That the visits cover."""

    def to_text(self) -> str:
        return f"{self.content} {self.seen_at:.1f} {self.visits:.4g} {self.changes:.4g} {self.seconds:.4g}"

    @staticmethod
    def from_text(text: str | None) -> "History":
        content, *numbers = (text or "").split(" ")
        return History(content, *map(float, numbers))


def after_visit(history: History, content: str, now: float) -> History:
    if not history.seen_at:
        return History(content, now)
    return History(
        content,
        now,
        history.visits * MEMORY + 1,
        history.changes * MEMORY + (content != history.content),
        history.seconds * MEMORY + max(now - history.seen_at, 0.0),
    )


def interval(history: History, bounds: Revisit) -> float:
    if not history.seconds:
        return bounds.min
    # Several changes between two visits look like one (Cho and Garcia-Molina, 2003). Half of one is assumed.
    unchanged = max(history.visits - history.changes, 0.0)
    per_second = math.log((history.visits + 1) / (unchanged + 0.5)) * history.visits / history.seconds
    return min(max(SCALE * math.sqrt(bounds.min / per_second), bounds.min), bounds.max)
