"""A snapshot of a job for the pages and the metrics, read from the store without slowing its crawl."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mannerly.model import BudgetState, TaskState
from mannerly.report.history import History
from mannerly.report.reuse import Reused
from mannerly.report.timeline import PAGES, Timeline
from mannerly.status.job import Status, status_of, time_left
from mannerly.status.judgement import Judgement, judgement_of
from mannerly.store import Database, overview, revisits, runs, traffic
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import Group
from mannerly.store.runs import Run
from mannerly.units import DAY, HOUR, MINUTE

RECENT = 10 * MINUTE
RATE_WINDOW = MINUTE
MOST_REASONS = 5
MOST_RUNS = 10

_SPANS = {"an hour": HOUR, "a day": DAY, "a week": 7 * DAY}
_WITHOUT_PAGE = [state for state in TaskState if state not in ("queued", "running", "done")]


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
    """Takes snapshots of one job, and reuses what it can of the last."""

    def __init__(self, db: Database, time_limit: float = math.inf) -> None:
        """`time_limit` is the seconds that one snapshot may spend on old requests."""
        self._db, self._time_limit = db, time_limit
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
        return history.read(self._db, stored, max(began_at, ended_at - span), ended_at, self._time_limit)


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
