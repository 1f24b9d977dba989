"""Where a job stands: its counts, what each budget waits for, its workers, and what needs a person."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.model import BudgetState, TaskState
from mannerly.rules.reasons import Note
from mannerly.status.site_problems import twin_in_words
from mannerly.store import Database, losses, overview, twins, workers
from mannerly.store.jobs import StoredJob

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
    doubts = [
        *(
            (one.example, twin_in_words(one))
            for one in twins.groups(db, stored.id, MOST_REVIEWS)
            if not one.matters
        ),
        *(
            (url, f"may list more: {why}")
            for url, why in losses.noted(db, stored.id, Note.DOUBT, MOST_REVIEWS)
        ),
        *(
            (url, f"is named in robots.txt as a sitemap, but gave {why}")
            for url, _, why in losses.stale_sitemap_lines(db, stored.id, MOST_REVIEWS)
        ),
    ]
    return paused + flagged + [Review(url, why, f"mannerly why {shlex.quote(url)}") for url, why in doubts]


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
