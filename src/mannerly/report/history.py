"""A job's requests as a timeline, read from the log a slice at a time."""

import math
import time
from collections import defaultdict

from mannerly.report.timeline import Column, Columns, Timeline, count_into, grid
from mannerly.store import Database, traffic
from mannerly.store.jobs import StoredJob
from mannerly.store.traffic import SLICE

Ids = tuple[int, int]
"""A range of request ids: those after the first, up to the second."""


class History:
    """It reads the newest requests first, so a long log shows its present at once and fills in its past."""

    def __init__(self) -> None:
        self._width = 0.0
        self._columns: Columns = defaultdict(Column)
        self._unread: list[Ids] = []
        self._final = 0

    def read(
        self, db: Database, stored: StoredJob, start: float, end: float, time_limit: float = math.inf
    ) -> Timeline:
        """`start` never moves back. After `time_limit` seconds, the rest is left for the next call."""
        deadline = time.monotonic() + time_limit
        width, numbers = grid(start, end)
        longest_flight = stored.job.timeout + stored.job.connect_timeout
        if width != self._width:
            self._width, self._unread = width, []
            self._columns.clear()
            self._final = traffic.last_id_before(db, numbers.start * width - longest_flight)
        newest = traffic.newest_id(db)
        final = max(self._final, traffic.final_id(db, newest, db.now() - 2 * longest_flight))
        self._unread += _slices(self._final, final)
        self._final = final
        while self._unread:
            count_into(self._columns, traffic.tallies(db, stored.id, *self._unread[-1], width))
            self._unread.pop()
            if time.monotonic() > deadline:
                break
        for number in [number for number in self._columns if number < numbers.start]:
            del self._columns[number]

        shown: Columns = defaultdict(Column)
        for ids in _slices(final, newest):
            count_into(shown, traffic.tallies(db, stored.id, *ids, width))
        for number, column in self._columns.items():
            shown[number].add(column)
        return Timeline(numbers.start * width, width, [shown[n] for n in numbers], bool(self._unread))


def _slices(after: int, upto: int) -> list[Ids]:
    return [(low, min(low + SLICE, upto)) for low in range(after, upto, SLICE)]
