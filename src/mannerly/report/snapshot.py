"""A snapshot of a job for the pages and the metrics, read from the store without slowing its crawl."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from mannerly.model import BudgetState, TaskState
from mannerly.report.timeline import PAGES, Column, Columns, Timeline, count_into, grid
from mannerly.status.job import Status, status_of, time_left
from mannerly.status.judgement import Judgement, judgement_of
from mannerly.store import Database, overview, revisits, runs, traffic
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import Group
from mannerly.store.runs import Run
from mannerly.store.traffic import SLICE
from mannerly.units import DAY, HOUR, MINUTE

SHARE_OF_TIME = 0.05
"""How much of the store's time each reading may take, however often it is asked for."""
LONGEST_REUSE = 30.0
"""Seconds, so that one reading which met a stalled store does not freeze the page for minutes."""

_T = TypeVar("_T")


Ids = tuple[int, int]
"""Those after the first, up to the second."""

RECENT = 10 * MINUTE
RATE_WINDOW = MINUTE
MOST_REASONS = 5
MOST_RUNS = 10

_SPANS = {"an hour": HOUR, "a day": DAY, "a week": 7 * DAY}
_WITHOUT_PAGE = [state for state in TaskState if state not in ("queued", "running", "done")]


class Reused(Generic[_T]):
    """A reading that is kept the longer, the longer it took."""

    _value: _T
    _good_until = -math.inf

    def get(self, read: Callable[[], _T]) -> _T:
        if (began := time.monotonic()) >= self._good_until:
            self._value = read()
            took = time.monotonic() - began
            self._good_until = began + took + min(took / SHARE_OF_TIME, LONGEST_REUSE)
        return self._value


class History:
    """It reads the newest requests first, so a long log shows its present at once and fills in its past."""

    def __init__(self) -> None:
        self._width = 0.0
        self._columns: Columns = defaultdict(Column)
        self._unread: list[Ids] = []
        self._final = 0

    def read(
        self, db: Database, stored: StoredJob, start: float, end: float, patience: float = math.inf
    ) -> Timeline:
        """`start` never moves back. After `patience` seconds, the rest is left for the next call."""
        deadline = time.monotonic() + patience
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
            shown[number].absorb(column)
        return Timeline(numbers.start * width, width, [shown[n] for n in numbers], bool(self._unread))


class Findings(NamedTuple):
    judgement: Judgement
    runs: list[Run]
    reasons: list[tuple[TaskState, Group]]
    endings: list[Group]
    time_worked: float
    next_due: float | None
    due: dict[str, int]
    """How many URLs are to be asked for again within each span."""


@dataclass(frozen=True, slots=True)
class JobSnapshot:
    stored: StoredJob
    status: Status
    findings: Findings
    began_at: float
    ended_at: float
    """Now, while the job runs."""
    recent: Timeline

    @property
    def is_running(self) -> bool:
        return bool(self.status.workers)

    @property
    def to_go(self) -> int:
        return self.status.counts[TaskState.QUEUED] + self.status.counts[TaskState.RUNNING]

    @property
    def pace(self) -> float:
        """Pages a second, in about the last minute of the latest run."""
        began_at = min((worker.began_at for worker in self.status.workers), default=self.began_at)
        since = max((self.ended_at - RATE_WINDOW) // self.recent.width * self.recent.width, began_at)
        return self.recent.total(since).kinds[PAGES] / max(self.ended_at - since, 1.0)

    @property
    def time_left(self) -> float | None:
        """For what is queued now and waits for no person."""
        busy = [one for one in self.status.budgets if one.queued and one.state is not BudgetState.PAUSED]
        return time_left(busy, sum(one.queued for one in busy), self.pace, self.status.now)


class Observer:
    """Looks at one job again and again, and reuses what it can."""

    def __init__(self, db: Database, patience: float = math.inf) -> None:
        """`patience` is the seconds that one look may spend on old requests."""
        self._db, self._patience = db, patience
        self._status, self._findings = Reused[Status](), Reused[Findings]()
        self._histories: dict[float, History] = {}
        self._was_running = False

    def snapshot(self, stored: StoredJob) -> JobSnapshot:
        db = self._db
        status = self._status.get(lambda: status_of(db, stored))
        is_running = bool(status.workers)
        if is_running != self._was_running:
            self._findings, self._was_running = Reused(), is_running
        findings = self._findings.get(lambda: _findings(db, stored, status))
        began_at, ended_at = traffic.lifetime(db, stored.id) or (status.now, status.now)
        ended_at = db.now() if is_running else ended_at
        return JobSnapshot(
            stored, status, findings, began_at, ended_at, self._timeline(stored, began_at, ended_at, RECENT)
        )

    def timeline(self, snapshot: JobSnapshot, span: float = math.inf) -> Timeline:
        """The job's last `span` seconds."""
        if min(span, snapshot.ended_at - snapshot.began_at) <= RECENT:
            return snapshot.recent
        return self._timeline(snapshot.stored, snapshot.began_at, snapshot.ended_at, span)

    def _timeline(self, stored: StoredJob, began_at: float, ended_at: float, span: float) -> Timeline:
        history = self._histories.setdefault(span, History())
        return history.read(self._db, stored, max(began_at, ended_at - span), ended_at, self._patience)


def _slices(after: int, upto: int) -> list[Ids]:
    return [(low, min(low + SLICE, upto)) for low in range(after, upto, SLICE)]


def _findings(db: Database, stored: StoredJob, status: Status) -> Findings:
    reasons = [
        (state, group)
        for state in _WITHOUT_PAGE
        if status.counts[state]
        for group in overview.reasons(db, stored.id, state, MOST_REASONS)
    ]
    judged = judgement_of(db, stored, is_running=bool(status.workers))
    next_due = revisits.next_due(db, stored)
    due = {
        name: revisits.count_due(db, stored, status.now + span) for name, span in _SPANS.items() if next_due
    }
    endings, worked = overview.endings(db, stored.id), traffic.time_worked(db, stored.id)
    return Findings(judged, runs.latest(db, stored.id, MOST_RUNS), reasons, endings, worked, next_due, due)
