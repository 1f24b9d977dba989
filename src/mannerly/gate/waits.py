"""What each of a job's budgets waits for, and for how long."""

import math
from dataclasses import dataclass, replace

from mannerly.model import BudgetState
from mannerly.rules import budget as arithmetic
from mannerly.rules.budget import Budget
from mannerly.rules.limits import Limits
from mannerly.rules.reasons import Code, Reason, code_of
from mannerly.store import Database, budgets, jobs, overview, queues, workers
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import BudgetRow
from mannerly.store.queues import OtherQueue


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
    waits_for: str | None
    """The code of what its lanes wait for, if that is all that holds them up."""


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
    others = list(workers.running_jobs(db, now) - {stored.id}) if rows else []
    other_queues = queues.other_queues(db, [row.id for row in rows], others)
    limits = {row.id: _limits(row, other_queues.get(row.id, [])) for row in rows}
    free_at = budgets.quotas_free_at(db, {row.id: (row.debits, limits[row.id][0]) for row in rows}, now)
    found = []
    for row in rows:
        in_force, imposed_by = limits[row.id]
        status = _budget(stored, row, in_force, free_at[row.id], now)
        if (
            imposed_by
            and status.state in (BudgetState.READY, BudgetState.OUT_OF_QUOTA)
            and not status.waits_for
        ):
            status = replace(
                status, reason=f"{status.reason}, under the limits of {jobs.described(db, imposed_by)}"
            )
        found.append(status)
    return found


def _limits(row: BudgetRow, others: list[OtherQueue]) -> tuple[Limits, int | None]:
    """Those in force, and the id of a running job that makes them stricter than this job's own."""
    limits, imposed_by = Limits.from_json(row.limits or ""), None
    for other in others:
        if other.limits and (theirs := Limits.from_json(other.limits)).is_stricter_than(limits):
            limits, imposed_by = limits.against(theirs), other.job_id
    return limits, imposed_by


def _budget(stored: StoredJob, row: BudgetRow, limits: Limits, free_at: float, now: float) -> BudgetStatus:
    budget = Budget.from_json(row.state)
    at, state, reason = arithmetic.opening(budget, limits, now, quota_free_at=free_at)
    pace, pace_reason = arithmetic.pace(budget, limits)
    is_stuck = state is not BudgetState.READY or at - now > 2 / pace + 0.1
    waits_for = None
    if state is BudgetState.READY and row.waits_for and not row.in_flight:
        waits_for = row.waits_for.code
        reason, is_stuck = _spelt_out(row.waits_for, stored), True
    elif code_of(row.waits_for) == Code.POLICY_UNREADABLE and "robots.txt" not in reason:
        reason = f"{reason}; {row.waits_for}"  # unless that says it twice
    until = at if now < at < math.inf else None
    by_quota = ((row.queued - 1) // quota.count * quota.seconds for quota in limits.quotas)
    return BudgetStatus(
        *(row.name, state, until, reason or pace_reason, pace, pace_reason, is_stuck),
        *(row.queued, row.in_flight, row.pages, row.requests, row.throttled, row.egress),
        max([row.queued / pace, *by_quota]),
        waits_for,
    )


def _spelt_out(waits_for: Reason, stored: StoredJob) -> str:
    if waits_for.code == Code.NO_LIVE_PROXY:
        exits = ", ".join(egress.name for egress in stored.job.egress)
        return f"no live exit among {exits or 'the proxy variables'}"
    return waits_for.text
