"""What one budget had in flight, and so the earliest time at which its next request can have been admitted.

A line's time may be late, and its duration includes connecting, so their sum may lie well after its end.
Only lower bounds are kept here, and an overlap that they show is certain.
"""

import math
from bisect import insort
from dataclasses import dataclass, field

from mannerly.replay.meter import CLOCK_STEP, CONNECTING, ROUNDING, Limits
from mannerly.store.audit import Line

DRIFT = 0.001
"""The share by which a worker's clock may run faster than the store's."""
MOST_ENDS = 1024


@dataclass(slots=True)
class InFlight:
    admitted: float = -math.inf
    """The last request was admitted no sooner than this."""
    ended: float = -math.inf
    """And it ended no sooner than this."""
    _ends: list[float] = field(default_factory=list)
    _last_at: float = -math.inf
    _was_awaited: bool = False
    """Nothing was admitted until the last request had left."""
    _doubts: tuple[float, ...] = ()
    """The times of recent overlaps that a small step of the clock could explain."""

    def overlap(self, line: Line, limits: Limits) -> str | None:
        """Take in the next line. Gives the fault in words if it left with too many in flight."""
        at, most = line.at, limits.at_once
        free_at = self._ends[-most] if len(self._ends) >= most else -math.inf
        fault = None
        if at < self._last_at - max(CLOCK_STEP, limits.delay):
            self._forget()
        elif at < free_at - ROUNDING:
            if line.status is not None and (limits.delay or not self._may_be_a_step(at, most)):
                fault = f"{free_at - at:.3f} s or more before there was room; the limit is {most} at a time"
            self._forget()
        else:
            bounds = self.admitted, free_at, line.worker_began_at, self._paced_from(limits)
            self.admitted = max((bound for bound in bounds if bound <= at), default=-math.inf)
        self._note(line, limits)
        return fault

    def _paced_from(self, limits: Limits) -> float:
        if not self._was_awaited and limits.at_once > 1:
            return -math.inf
        return self._last_at + max(limits.delay, limits.gap if limits.burst == 1 else 0.0)

    def _may_be_a_step(self, at: float, most: int) -> bool:
        """One step moves the times of all that were in flight."""
        self._doubts = (*(doubt for doubt in self._doubts[-most:] if abs(at - doubt) < CONNECTING), at)
        return len(self._doubts) <= most

    def _forget(self) -> None:
        self.admitted = -math.inf
        self._ends.clear()

    def _note(self, line: Line, limits: Limits) -> None:
        lasted = 0.0 if line.outcome == "lost" else line.elapsed_ms / 1000 * (1 - DRIFT) - ROUNDING
        # Others take over from a worker that is silent for too long.
        self.ended = min(max(line.at, self.admitted + lasted), line.worker_ended_at or math.inf)
        insort(self._ends, self.ended)
        del self._ends[: -min(limits.at_once, MOST_ENDS)]
        self._last_at, self._was_awaited = line.at, limits.gap > 0 and limits.at_once > 1
