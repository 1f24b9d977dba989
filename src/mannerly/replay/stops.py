"""Responses after which nothing may be sent: a wait that the site asked for, and whatever pauses a budget."""

import math
from dataclasses import dataclass

from mannerly.replay.meter import CONNECTING, ROUNDING, Limits
from mannerly.store.audit import Line

LATE, LATE_IN_FLEET = 0.25, 5.0
"""The seconds by which a line's time may be late. It is more where workers wait for each other's locks."""

_REFUSED = ("refused", 3, "refusals")
_THROTTLED = ("throttled", 10, "throttles")
_STREAKS = dict.fromkeys(range(400, 500), _REFUSED) | dict.fromkeys((420, 429, 430), _THROTTLED)


@dataclass(slots=True)
class Stop:
    kind: str
    cause: str
    line: Line
    """The one whose response it was."""
    until: float = math.inf
    logged_late: int = 0
    """The requests that have passed because they may have left before the response, and been logged late."""

    def broken_by(self, line: Line, limits: Limits, admitted: float, late: float) -> str | None:
        """`line` was admitted no sooner than `admitted`, and its time may be `late` seconds late."""
        answered = answered_by(self.line)
        if not answered + ROUNDING < line.at < self.until - ROUNDING:
            return None
        is_same_budget = line.budget == self.line.budget
        may_have_left = not is_same_budget or admitted <= answered + ROUNDING
        is_soon = line.at < answered + late
        if may_have_left and is_soon and self.logged_late < limits.at_once - is_same_budget:
            self.logged_late += 1
            return None
        return f"{line.at - self.line.at:.3f} s after {self.cause}"


def answered_by(line: Line) -> float:
    """When other requests can have known of its response, at the latest."""
    return line.at + line.elapsed_ms / 1000 + LATE_IN_FLEET * _was_given_up(line)


def _was_given_up(line: Line) -> bool:
    """Its worker may have lost its lease meanwhile, so that another was sending."""
    elapsed = line.elapsed_ms / 1000
    return elapsed > LATE_IN_FLEET and (line.worker_ended_at or math.inf) < line.at + elapsed


@dataclass(slots=True)
class Streak:
    """The refusals or throttles that a budget has had in a row, in the order of admission.

    The gate counts them as they end. With several in flight, any of the others may have broken it, and
    a backoff makes it pass over those that had left. So a streak must be longer before a pause is certain.
    """

    began_at: float = 0.0
    _outcome: str = ""
    _length: int = 0
    _at_once: int = 1
    _has_backoff: bool = False
    _backoff_until: float = -math.inf
    _doubt_until: float = -math.inf

    def cause_to_pause(self, line: Line, limits: Limits) -> str | None:
        """Take in the next line."""
        if line.outcome in ("throttled", "error"):
            self._backoff_until = max(self._backoff_until, answered_by(line) + CONNECTING)
        if _was_given_up(line):
            self._doubt_until = max(self._doubt_until, answered_by(line))
        outcome, most, noun = _STREAKS.get(line.status or 0, ("", 0, ""))
        if line.outcome != outcome or line.charged_to is None or line.at < self._doubt_until:
            self.end()
            return None
        if outcome != self._outcome:
            self.began_at, self._outcome = line.at, outcome
            self._length, self._at_once, self._has_backoff = 0, 1, False
        self._length += 1
        self._at_once = max(self._at_once, limits.at_once)
        self._has_backoff |= line.at < self._backoff_until
        if self._length < most * self._at_once ** (1 + self._has_backoff):
            return None
        self.end()
        return f"{self._length} {noun} in a row"

    def end(self) -> None:
        self._outcome = ""
