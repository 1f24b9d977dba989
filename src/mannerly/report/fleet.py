"""The tables of a job's budgets, workers and exits."""

from collections import Counter
from collections.abc import Sequence

from mannerly.gate.waits import BudgetStatus
from mannerly.model import BudgetState
from mannerly.report import words
from mannerly.report.parts import (
    Badge,
    Quantity,
    Section,
    Table,
    Text,
    Tone,
)
from mannerly.status.job import Status
from mannerly.units import spoken_duration

MOST_BUDGETS, MOST_WORKERS = 25, 50

_URGENCY = (BudgetState.PAUSED, BudgetState.BACKING_OFF, BudgetState.OUT_OF_QUOTA, BudgetState.READY)


def budgets(found: Sequence[BudgetStatus], now: float) -> Section:
    """Those that are held up come first, then those with the most to do."""
    ranked = sorted(found, key=lambda one: (_URGENCY.index(one.state), -one.queued, -one.requests, one.name))
    rows = [_budget_row(one, now) for one in ranked[:MOST_BUDGETS]]
    table = Table(["budget", "state", "reason", "wait", "pace", "pages", "queued", "throttled"], rows)
    rest = words.the_rest(len(found) - len(rows), "mannerly status --json")
    return Section("budgets", "Budgets", [table, *rest] if rows else [], _budget_counts(found))


def workers(status: Status) -> Section:
    rows: list[list[Text]] = [
        [one.name, Quantity(spoken_duration(status.now - one.began_at)), one.budgets, one.in_flight]
        for one in status.workers[:MOST_WORKERS]
    ]
    table = Table(["worker", "running for", "budgets", "in flight"], rows)
    rest = words.the_rest(len(status.workers) - len(rows), "mannerly status")
    return Section("workers", "Workers", [table, *rest] if rows else [])


def exits(status: Status) -> Section:
    used = Counter(one.egress for one in status.budgets)
    rows: list[list[Text]] = [
        [
            one["name"],
            [Badge("down", Tone.BAD), f" {one['fault']}"] if one["fault"] else Badge("no fault", Tone.GOOD),
            one["region"] or "",
            used[one["name"]],
        ]
        for one in status.exits
    ]
    return Section(
        "exits", "Proxies", [Table(["proxy", "health", "region", "budgets"], rows)] if rows else []
    )


def _budget_counts(found: Sequence[BudgetStatus]) -> str:
    counts = Counter(one.state for one in found)
    return ", ".join(f"{counts[state]:,} {state}" for state in _URGENCY if counts[state])


def _budget_row(one: BudgetStatus, now: float) -> list[Text]:
    is_waiting = one.state is BudgetState.READY and one.is_stuck
    state = Badge("waiting", Tone.WAIT) if is_waiting else words.badge(one.state)
    reason = one.reason if one.is_stuck else one.pace_reason
    wait, pace = Quantity(_wait(one, now)), Quantity(words.rate(one.pace))
    return [one.name, state, reason, wait, pace, one.pages, one.queued, one.throttled]


def _wait(one: BudgetStatus, now: float) -> str:
    """Nothing for one that will be over before anyone has read it."""
    if one.state is BudgetState.PAUSED:
        return "for a person"
    return spoken_duration(one.until - now) if one.until and one.until - now >= 1 else ""
