"""What each of a job's budgets waits for, and for how long."""

import math
from dataclasses import dataclass

from mannerly.gate.admit import NO_LIVE_PROXY
from mannerly.model import BudgetState
from mannerly.rules import budget as arithmetic
from mannerly.rules.budget import Budget
from mannerly.rules.limits import Limits
from mannerly.store import Database, budgets, overview
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import BudgetRow


@dataclass(frozen=True, slots=True)
class BudgetStatus:
    name: str
    state: BudgetState
    until: float | None
    """When it next opens; None if it is open, or waits for a person."""
    reason: str
    """What it waits for, or else what sets its pace."""
    pace: float
    """Requests a second; infinite if unlimited."""
    pace_reason: str
    is_stuck: bool
    """Its work waits for something other than its pace."""
    queued: int
    in_flight: int
    pages: int
    requests: int
    throttled: int
    egress: str | None
    least_time: float
    """The seconds that its queue will take once it opens, by its pace and its quotas."""


def budget_statuses(
    db: Database,
    stored: StoredJob,
    now: float,
    *,
    with_work: bool = False,
    most: int = 2**31,
    only: int | None = None,
) -> list[BudgetStatus]:
    """Those that wait longest come first. `only` is one budget's id."""
    rows = overview.budgets(db, stored.id, with_work=with_work, most=most, only=only)
    spent = {row.id: (row.debits, Limits.from_json(row.limits or "")) for row in rows}
    free_at = budgets.quotas_free_at(db, spent, now)
    return [_budget(stored, row, free_at[row.id], now) for row in rows]


def _budget(stored: StoredJob, row: BudgetRow, free_at: float, now: float) -> BudgetStatus:
    budget, limits = Budget.from_json(row.state), Limits.from_json(row.limits or "")
    at, state, reason = arithmetic.opening(budget, limits, now, quota_free_at=free_at)
    pace, pace_reason = arithmetic.pace(budget, limits)
    is_stuck = state is not BudgetState.READY or at - now > 2 / pace + 0.1
    if state is BudgetState.READY and row.waits_for and not row.in_flight:
        reason, is_stuck = _spelt_out(row.waits_for, stored), True
    elif row.waits_for and "could not be read" in row.waits_for and "robots.txt" not in reason:
        reason = f"{reason}; {row.waits_for}"
    until = at if now < at < math.inf else None
    by_quota = ((row.queued - 1) // quota.count * quota.seconds for quota in limits.quotas)
    return BudgetStatus(
        *(row.name, state, until, reason or pace_reason, pace, pace_reason, is_stuck),
        *(row.queued, row.in_flight, row.pages, row.requests, row.throttled, row.egress),
        max([row.queued / pace, *by_quota]),
    )


def _spelt_out(waits_for: str, stored: StoredJob) -> str:
    if waits_for == NO_LIVE_PROXY:
        exits = ", ".join(egress.name for egress in stored.job.egress)
        return f"no live exit among {exits or 'the proxy variables'}"
    return waits_for
