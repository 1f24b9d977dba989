"""What one budget or host has been sent, and whether the next request is too early.

Each test gives the fault in words, or None. The log's times run a little late, never early.
"""

import json
from array import array
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

ROUNDING = 0.001
CLOCK_STEP = 0.25
"""A request that seems to come this long before the one before it shows that the clock was set back."""
CONNECTING = 60.0
"""The seconds that a request is given from its admission to its departure."""


class Window(NamedTuple):
    """The hours of each day in which requests may go, in minutes after midnight."""

    start: int
    end: int
    zone: str

    def missed(self, at: float) -> str | None:
        if self._holds(at) or self._holds(at - CONNECTING):
            return None
        opens, closes = (f"{minute // 60:02}:{minute % 60:02}" for minute in (self.start, self.end))
        return f"outside the hours {opens}-{closes} {self.zone}"

    def _holds(self, moment: float) -> bool:
        start, end, zone = self
        local = datetime.fromtimestamp(moment, UTC if zone == "UTC" else ZoneInfo(zone))
        minute = local.hour * 60 + local.minute
        return start <= minute < end if start < end else minute >= start or minute < end


class Limits(NamedTuple):
    """The job's limits, as a line of the log records them."""

    gap: float
    burst: int
    at_once: int
    quotas: tuple[tuple[int, float], ...]
    hours: tuple[Window, ...]
    delay: float

    def under(self, delay: float) -> "Limits":
        """With a Crawl-delay, which means one request at a time."""
        return self._replace(at_once=1, delay=max(self.delay, delay)) if delay else self

    @staticmethod
    @lru_cache(maxsize=1024)
    def read(text: str) -> "Limits":
        said = json.loads(text)
        count, seconds = said.get("rate", (1, 1))
        quotas = tuple((int(float(most)), window) for most, window in said.get("quotas", ()))
        hours = tuple(map(Window._make, said.get("hours", ())))
        burst, at_once = said.get("burst", 1), said.get("per_host", 1)
        return Limits(seconds / float(count), burst, at_once, quotas, hours, 0.0).under(
            said.get("delay", 0.0)
        )


@dataclass(slots=True)
class Meter:
    last_at: float | None = None
    level: float = 0.0
    """The requests in a leaky bucket, just after the last one."""
    unpaced_until: float = 0.0
    """Until then a request that had no pace was in flight, and may have left after a later one."""

    def too_soon(self, at: float, gap: float, burst: int = 1) -> str | None:
        if self.last_at is None or at < self.unpaced_until:
            return None
        waited, due = at - self.last_at, (min(self.level, burst) + 1 - burst) * gap
        if gap and -max(gap, CLOCK_STEP) < waited < due - ROUNDING:
            return f"{waited:.3f} s after the request before; {due:.3f} s were due"
        return None

    def note(self, at: float, elapsed: float, limits: Limits) -> None:
        drained = max(at - (self.last_at or 0.0), 0.0) / limits.gap if limits.gap else self.level
        self.level = min(max(min(self.level, limits.burst) - drained, 0.0) + 1, limits.burst)
        self.last_at = at
        if not limits.gap and limits.at_once > 1:
            self.unpaced_until = max(self.unpaced_until, at + elapsed)


class Spending:
    """The times of the requests that count against a quota."""

    __slots__ = ("_times",)

    def __init__(self) -> None:
        self._times = array("d")

    def over_quota(self, at: float, limits: Limits) -> str | None:
        for most, window in limits.quotas:
            if len(self._times) >= most and (span := at - self._times[-most]) < window - ROUNDING:
                return f"{most + 1:,} requests in {span:.3f} s; the quota is {most:,} in {window:g} s"
        return None

    def note(self, at: float) -> None:
        self._times.append(at)
