"""How one host was treated, worked out from its lines of the request log."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from mannerly.report.timeline import Column, Columns, Timeline, count_into, grid
from mannerly.rules.verdict import Result
from mannerly.store.audit import Line
from mannerly.store.traffic import NEVER_SENT, Tally

MOST_LINES = 1000
"""Of requests, and of waits, that are kept to be listed."""


class Wait(NamedTuple):
    """What followed a response that asked us to slow down."""

    line: Line
    in_flight: int
    """Requests that left before that response had come."""
    next_after: float | None
    """Seconds from that request to the first one after its response. None if there was none."""


@dataclass(slots=True)
class HostStats:
    times: Sequence[float] = ()
    """Of every request, in order."""
    timeline: Timeline | None = None
    lines: list[Line] = field(default_factory=list)
    """The first of them."""
    told_to_wait: list[Line] = field(default_factory=list)
    responses: Counter[tuple[int | None, str]] = field(default_factory=Counter)
    """By status and outcome."""
    agents: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By job and User-Agent."""
    permissions: Counter[str] = field(default_factory=Counter)
    under_robots: Counter[tuple[int, bytes | None]] = field(default_factory=Counter)
    """Pages, by origin and the digest of the robots.txt in force."""
    origins: dict[int, str] = field(default_factory=dict)
    """One URL of each."""

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "HostStats":
        stats, times = cls(), array("d")
        alike: defaultdict[tuple[str, bool], array[float]] = defaultdict(lambda: array("d"))
        for line in lines:
            if line.outcome not in NEVER_SENT:
                stats._note(line)
                times.append(line.at)
                alike[line.outcome, line.charged_to is None].append(line.at)
        stats.times = array("d", sorted(times))
        stats.timeline = _timeline(stats.times[0], stats.times[-1], alike) if times else None
        return stats

    @property
    def throttled(self) -> int:
        return sum(count for (_, outcome), count in self.responses.items() if outcome == Result.THROTTLED)

    @property
    def smallest_gap(self) -> float | None:
        return min((later - earlier for earlier, later in pairwise(self.times)), default=None)

    def peak(self, seconds: float) -> int:
        """The most requests in any window of this length."""
        most = first = 0
        for last, at in enumerate(self.times):
            while self.times[first] <= at - seconds:
                first += 1
            most = max(most, last - first + 1)
        return most

    def waits(self) -> list[Wait]:
        return [self._wait_after(line) for line in self.told_to_wait]

    def _wait_after(self, line: Line) -> Wait:
        sent, answered = (bisect_right(self.times, at) for at in (line.at, line.at + line.elapsed_ms / 1000))
        return Wait(
            line, answered - sent, self.times[answered] - line.at if answered < len(self.times) else None
        )

    def _note(self, line: Line) -> None:
        self.responses[line.status, line.outcome] += 1
        self.agents[line.job, line.user_agent] += 1
        self.origins.setdefault(line.origin_id, line.url)
        if line.permission:
            self.permissions[line.permission] += 1
        elif line.charged_to is not None:
            self.under_robots[line.origin_id, line.robots_digest] += 1
        if len(self.lines) < MOST_LINES:
            self.lines.append(line)
        if line.outcome == Result.THROTTLED and len(self.told_to_wait) < MOST_LINES:
            self.told_to_wait.append(line)


def _timeline(start: float, end: float, alike: "dict[tuple[str, bool], array[float]]") -> Timeline:
    width, numbers = grid(start, end)
    columns: Columns = defaultdict(Column)
    for (outcome, is_policy), times in alike.items():
        sizes = Counter(int(at // width) for at in times)
        count_into(columns, (Tally(number, outcome, is_policy, None, size) for number, size in sizes.items()))
    return Timeline(numbers.start * width, width, [columns[number] for number in numbers])
