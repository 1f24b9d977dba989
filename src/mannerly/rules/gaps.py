"""When a budget's next request may start.

The gap is worked out from the last request and the limits of the moment, so a limit that arrives late, as a
Crawl-delay does, covers the gap under way.
"""

import math
from typing import NamedTuple

from mannerly.model import BudgetState
from mannerly.rules.limits import Limits
from mannerly.rules.pace import after_idling
from mannerly.rules.state import Budget
from mannerly.units import Hours

MARGIN, LONGEST_MARGIN = 0.01, 0.01
"""The share of a gap, and the most seconds, added to it because the site's clock is not ours."""
CLOCK_SKEW = 0.25
"""Seconds by which a worker's idea of the store's clock may run ahead."""
LONGEST_CATCH_UP = 0.015
"""The most that a learnt gap is shortened to make up for late timers."""
LONGEST_UNREAD = 0.01
"""The most of a late answer that is put down to its request having been read late."""
QUICKEST_DRIFT = 1.005
"""By this factor at each answer, so that it follows a site that slows down."""
REST_FACTOR, LONGEST_REST = 2.0, 30.0
"""On the default pace, a gap is at least this many answer times, up to this many seconds."""


class Opening(NamedTuple):
    """When the next request may start, and what it waits for."""

    at: float
    state: BudgetState
    reason: str


def opening(budget: Budget, limits: Limits, now: float, *, quota_free_at: float = 0.0) -> Opening:
    """When the next request may start: at once if `at <= now`, never if it is infinite."""
    if budget.paused is not None:
        return Opening(math.inf, BudgetState.PAUSED, budget.paused)
    budget = rewound(budget, now)
    gap, reason = _next_gap(budget, limits)
    at, state = budget.sent_at + gap, BudgetState.READY
    if at <= now or not gap:
        at, reason = now, ""
    if budget.backoff_until > now:
        at, state, reason = max(at, budget.backoff_until), BudgetState.BACKING_OFF, budget.backoff_reason
    if quota_free_at > now and quota_free_at > budget.backoff_until:
        quotas = " or ".join(map(str, limits.quotas))
        at, state, reason = max(at, quota_free_at), BudgetState.OUT_OF_QUOTA, f"quota {quotas} is spent"
    if limits.hours and at < math.inf and (opens := _within(limits.hours, at)) > at:
        at = opens
        if state is BudgetState.READY:
            reason = "outside the hours " + " and ".join(map(str, limits.hours))
    return Opening(at, state, reason)


def rewound(budget: Budget, now: float) -> Budget:
    """Take whatever seems to have happened in the future as just done: the clock has been set back.

    How long ago it really was is unknown, so this waits too long, if anything. Store the result, or the
    wait starts again at every look.
    """
    horizon = now + CLOCK_SKEW
    if budget.held_at > horizon:
        left = budget.backoff_until - max(budget.held_at, budget.sent_at)
        budget = budget._replace(held_at=now, backoff_until=now + left)
    if budget.answered_at > horizon:
        learnt = after_idling(budget.learnt, now - budget.answered_at)
        budget = budget._replace(answered_at=now, learnt=learnt)
    if budget.backoff_from > horizon:
        budget = budget._replace(backoff_from=now)
    return budget._replace(sent_at=now) if budget.sent_at > horizon else budget


def admitted(budget: Budget, limits: Limits, now: float) -> Budget:
    """Debit one request."""
    debt, lateness = 1.0, budget.lateness
    if limits.burst and (gap := limits.rate_gap):
        earned = max(0.0, now - budget.sent_at) / _padded(gap)
        debt += max(0.0, min(budget.debt, limits.burst) - earned)
    if rate := budget.learnt.rate:
        late = now - (budget.sent_at + _learnt_gap(budget))
        if 0 <= late < 1 / rate + LONGEST_CATCH_UP:
            lateness += (min(late, LONGEST_CATCH_UP) - lateness) / 16
    return Budget._make((now, debt, lateness, *budget[3:]))


def departed(budget: Budget, limits: Limits, admitted_at: float, sent_at: float) -> Budget:
    """Record when an admitted request really went out. The next gap counts from there."""
    if sent_at <= budget.sent_at:
        return budget
    debt, lateness, gap = 1.0, budget.lateness, limits.rate_gap
    if gap and budget.debt > 1:
        debt = max(1.0, budget.debt - (sent_at - budget.sent_at) / _padded(gap))
    if budget.learnt.rate:
        lateness = min(lateness + min(sent_at - admitted_at, LONGEST_CATCH_UP) / 16, LONGEST_CATCH_UP)
    return Budget._make((sent_at, debt, lateness, *budget[3:]))


def answered(budget: Budget, sent_at: float, elapsed: float) -> Budget:
    """A site that allows no burst refuses the request after one that it has read late.

    So there the gap counts from the latest moment at which it can have read this one.
    """
    quickest = min(elapsed, QUICKEST_DRIFT * budget.quickest or elapsed)
    read_by = sent_at + min(elapsed - quickest, LONGEST_UNREAD)
    return budget._replace(sent_at=max(budget.sent_at, read_by), quickest=quickest)


def needs_departure(budget: Budget, limits: Limits) -> bool:
    """Whether the next admission must wait until the last request has really gone out."""
    return bool(limits.gap or budget.learnt.rate)


def pace(budget: Budget, limits: Limits) -> tuple[float, str]:
    """The requests a second that the budget allows now, and why."""
    gap, reason = limits.rate_gap, _rate_reason(limits)
    if limits.delay and limits.delay >= gap:
        gap, reason = limits.delay, _delay_reason(limits)
    if (rest := _rest(budget, limits)) > gap:
        gap, reason = rest, _rest_reason(budget)
    if budget.learnt.rate and 1 / budget.learnt.rate > gap:
        return budget.learnt.rate, _learnt_reason(budget)
    return 1 / gap if gap else math.inf, reason


def _next_gap(budget: Budget, limits: Limits) -> tuple[float, str]:
    if not budget.debt:
        return 0.0, ""
    burst = limits.burst or 1
    gap = max(0.0, min(budget.debt, burst) - (burst - 1)) * _padded(limits.rate_gap)
    reason = _rate_reason(limits) if gap else ""
    if limits.delay and (delay := _padded(limits.delay)) >= gap:
        gap, reason = delay, _delay_reason(limits)
    if (rest := _rest(budget, limits)) > max(gap, 1.0):
        gap, reason = rest, _rest_reason(budget)
    if budget.learnt.rate and (learnt := _learnt_gap(budget)) > gap:
        gap, reason = learnt, _learnt_reason(budget)
    return gap, reason


def _padded(gap: float) -> float:
    return gap + min(gap * MARGIN, LONGEST_MARGIN)


def _rest(budget: Budget, limits: Limits) -> float:
    return min(REST_FACTOR * budget.answer_time, LONGEST_REST) if limits.rate is None else 0.0


def _learnt_gap(budget: Budget) -> float:
    gap = 1 / budget.learnt.rate
    return gap if budget.learnt.allows_no_burst else gap - min(budget.lateness, gap / 2)


def _rate_reason(limits: Limits) -> str:
    return f"the rate of {limits.rate}" if limits.rate else "the default pace of 1/s"


def _delay_reason(limits: Limits) -> str:
    return f"Crawl-delay of {limits.delay:g} s"


def _rest_reason(budget: Budget) -> str:
    return f"slow answers, of about {budget.answer_time:.1f} s"


def _learnt_reason(budget: Budget) -> str:
    rate = budget.learnt.rate
    return f"the learnt pace of {rate:.3g}/s" if rate >= 0.5 else f"the learnt pace of {60 * rate:.3g}/min"


def _within(windows: tuple[Hours, ...], at: float) -> float:
    """The first time from `at` when every window is open; infinite if they never meet."""
    for _ in range(2 * len(windows) + 1):
        opens = max(window.next_open(at) for window in windows)
        if opens == at:
            return at
        at = opens
    return math.inf
