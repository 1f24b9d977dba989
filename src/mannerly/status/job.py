"""Where a job stands: its counts, what each budget waits for, its workers, and what needs a person."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.model import BudgetState, TaskState
from mannerly.store import Database, overview, workers
from mannerly.store.jobs import StoredJob

MANY_TWINS = 10
MOST_REVIEWS = 100


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    name: str
    began_at: float
    seen_at: float
    budgets: int
    in_flight: int


@dataclass(frozen=True, slots=True)
class Review:
    subject: str
    reason: str
    command: str


@dataclass(frozen=True, slots=True)
class Status:
    job: str
    now: float
    counts: dict[str, int]
    """As `overview.counts` gives them."""
    budgets: list[BudgetStatus]
    workers: list[WorkerStatus]
    exits: list[dict[str, Any]]
    review: list[Review]

    @property
    def tasks(self) -> dict[str, int]:
        return {state.value: self.counts[state] for state in TaskState}


def status_of(db: Database, stored: StoredJob, most_budgets: int = 2**31) -> Status:
    now = db.now()
    found = budget_statuses(db, stored, now, most=most_budgets)
    exits = json.loads(overview.last_proxies(db, stored.id))
    counts = overview.counts(db, stored.id)
    return Status(
        stored.job.name, now, counts, found, _workers(db, stored, now), exits, reviews(db, stored, found)
    )


def reviews(db: Database, stored: StoredJob, found: list[BudgetStatus]) -> list[Review]:
    paused = [
        Review(budget.name, f"is paused: {budget.reason}", f"mannerly unpause {shlex.quote(budget.name)}")
        for budget in found
        if budget.state is BudgetState.PAUSED
    ]
    flagged = [
        Review(url, review, f"mannerly robots {shlex.quote(url)}")
        for url, review in overview.flagged_policies(db, stored.id, MOST_REVIEWS)
    ]
    twins = [
        Review(
            url,
            f"is one of {copies:,} URLs with the same body: a block or error page?",
            f"mannerly why {shlex.quote(url)}",
        )
        for url, copies in overview.twins(db, stored.id, MANY_TWINS, MOST_REVIEWS)
    ]
    return paused + flagged + twins


def time_left(found: list[BudgetStatus], queued: int, rate: float, now: float) -> float | None:
    """For what is queued now: the slower of the recent rate and the slowest budget's pace."""
    by_budget = [
        (budget.until or now) - now + budget.least_time
        for budget in found
        if budget.state is not BudgetState.PAUSED
    ]
    return max([*by_budget, queued / rate if rate else 0.0]) or None


def _workers(db: Database, stored: StoredJob, now: float) -> list[WorkerStatus]:
    running = {peer.id: peer for peer in workers.alive(db) if peer.is_running(now)}
    return [
        WorkerStatus(running[worker_id].process.name, began_at, running[worker_id].seen_at, held, in_flight)
        for worker_id, began_at, held, in_flight in overview.worker_rows(db, stored.id)
        if worker_id in running
    ]
