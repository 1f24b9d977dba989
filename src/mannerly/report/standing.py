"""All that the pages and the metrics say of a job, read from the store."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mannerly.model import BudgetState, TaskState
from mannerly.report.history import History
from mannerly.report.reuse import Reused
from mannerly.report.timeline import PAGES, Timeline
from mannerly.status.job import Status, status_of, time_left
from mannerly.status.summary import Problem, known_problems
from mannerly.store import Database, overview, traffic
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import Group
from mannerly.units import MINUTE

RECENT = 10 * MINUTE
RATE_WINDOW = MINUTE
MOST_REASONS = 5

_WITHOUT_PAGE = [state for state in TaskState if state not in ("queued", "running", "done")]


class Findings(NamedTuple):
    problems: list[Problem]
    reasons: list[tuple[TaskState, Group]]
    endings: list[Group]


@dataclass(frozen=True, slots=True)
class Standing:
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

    def standing(self, stored: StoredJob) -> Standing:
        db = self._db
        status = self._status.get(lambda: status_of(db, stored))
        is_running = bool(status.workers)
        if is_running != self._was_running:
            self._findings, self._was_running = Reused(), is_running
        findings = self._findings.get(lambda: _findings(db, stored, status))
        began_at, ended_at = traffic.lifetime(db, stored.id) or (status.now, status.now)
        ended_at = db.now() if is_running else ended_at
        return Standing(
            stored, status, findings, began_at, ended_at, self._timeline(stored, began_at, ended_at, RECENT)
        )

    def timeline(self, standing: Standing, span: float = math.inf) -> Timeline:
        """The job's last `span` seconds."""
        if min(span, standing.ended_at - standing.began_at) <= RECENT:
            return standing.recent
        return self._timeline(standing.stored, standing.began_at, standing.ended_at, span)

    def _timeline(self, stored: StoredJob, began_at: float, ended_at: float, span: float) -> Timeline:
        history = self._histories.setdefault(span, History())
        return history.read(self._db, stored, max(began_at, ended_at - span), ended_at, self._patience)


def _findings(db: Database, stored: StoredJob, status: Status) -> Findings:
    reasons = [
        (state, group)
        for state in _WITHOUT_PAGE
        if status.counts[state]
        for group in overview.reasons(db, stored.id, state, MOST_REASONS)
    ]
    problems = known_problems(db, stored, is_running=bool(status.workers))
    return Findings(problems, reasons, overview.endings(db, stored.id))
