"""The gate's arithmetic: what each response does to a budget. `gaps` says when one opens.

Every function is pure, and times are seconds on the store's clock. A backoff only ever moves later.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

from mannerly.rules.gaps import (
    LONGEST_MARGIN,
    Opening,
    admitted,
    answered,
    departed,
    needs_departure,
    opening,
    pace,
    rewound,
)
from mannerly.rules.limits import Limits
from mannerly.rules.pace import (
    IDLE,
    Pace,
    after_idling,
    after_noise,
    after_refusal,
    after_serving,
    after_straggler,
)
from mannerly.rules.state import Budget
from mannerly.units import LONGEST

__all__ = [
    "LONGEST_MARGIN",
    "Budget",
    "Effect",
    "Opening",
    "Outcome",
    "admitted",
    "departed",
    "in_outage",
    "merged",
    "needs_departure",
    "opening",
    "orphaned",
    "pace",
    "retry_delay",
    "rewound",
    "settled",
    "unpaused",
]

FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 900.0
FIRST_RETRY, LONGEST_RETRY = 0.5, 60.0
LONGEST_ORPHAN_HOLD = 60.0
OVERLOAD_REST = 1.0
THROTTLES_TO_PAUSE = 10
REFUSALS_TO_PAUSE = 3
FAILURES_TO_BACK_OFF = 3
FAILURES_REMEMBERED = 32


class Effect(StrEnum):
    """What a response means for its budget."""

    SERVED = "served"  # any ordinary response, a 404 too
    THROTTLED = "throttled"
    SLOWED = "slowed"  # a throttle that is handed to a user's own code, and never leads to a pause
    TROUBLED = "troubled"  # 5xx, a time-out, a dropped connection
    OVERLOADED = "overloaded"  # a 503 with no Retry-After: trouble, or a throttle as nginx sends it
    REFUSED = "refused"
    CHALLENGED = "challenged"
    NONE = "none"  # nothing was sent


@dataclass(slots=True)
class Outcome:
    effect: Effect
    sent_at: float
    elapsed: float
    task: int
    wait: float | None = None
    """Seconds that the site asked for, by Retry-After or a spent rate-limit header."""
    reason: str = ""
    policy: bool = False
    """robots.txt and the like, which sites often cache or exempt from their limits."""
    retry: bool = False
    """Its URL has failed before."""
    announced: bool = False
    """A 503 with Retry-After, which ends by itself."""
    least_backoff: float = 0.0


def settled(budget: Budget, limits: Limits, outcome: Outcome, now: float, jitter: float) -> Budget:
    """Take in one response. `jitter` is uniform in [0, 1)."""
    budget, effect = rewound(budget, now), outcome.effect
    if effect is Effect.NONE:
        return budget
    if outcome.wait is not None:
        budget = _told_to_wait(budget, outcome, now, min(outcome.wait, LONGEST))
    if effect is Effect.CHALLENGED:
        return _paused(budget, outcome.reason or "a challenge")
    if outcome.sent_at < budget.backoff_from <= now:
        # It left before the site complained, so it tells nothing of how the site is now.
        served = effect is Effect.SERVED and not outcome.policy
        return budget._replace(learnt=after_straggler(budget.learnt)) if served else budget
    if effect is Effect.SERVED:
        return _served(budget, limits, outcome, now)
    if effect is Effect.THROTTLED:
        return _throttled(budget, limits, outcome, now, jitter)
    if effect is Effect.SLOWED:
        return _held(budget, now, max(FIRST_BACKOFF, outcome.least_backoff), outcome.reason)
    if effect is Effect.TROUBLED:
        return _troubled(budget, outcome, now, jitter)
    if effect is Effect.OVERLOADED:
        return _troubled(_overloaded(budget, limits, outcome, now), outcome, now, jitter)
    return _refused(budget, outcome)


def in_outage(budget: Budget, now: float, jitter: float, cause: str) -> Budget:
    """Its host is down, so each try waits twice as long as the one before."""
    wait = _backoff(budget.outage_backoffs, jitter)
    budget = budget._replace(backoff_from=now, outage_backoffs=budget.outage_backoffs + 1)
    return _held(budget, now, wait, f"the site is down ({cause or 'no response'})")


def unpaused(budget: Budget) -> Budget:
    """Lift a pause, and the counts that led to it. A backoff stays."""
    return budget._replace(paused=None, throttles=0, refusals=0)


def merged(a: Budget, b: Budget) -> Budget:
    """One budget that owes all that either did."""
    held = max(a, b, key=lambda budget: budget.backoff_until)
    return held._replace(
        sent_at=max(a.sent_at, b.sent_at),
        debt=max(a.debt, b.debt),
        learnt=min(a.learnt, b.learnt, key=lambda learnt: learnt.rate or math.inf),
        held_at=min(a.held_at, b.held_at) or held.held_at,
        retry_after=max(a.retry_after, b.retry_after),
        throttles=max(a.throttles, b.throttles),
        refusals=max(a.refusals, b.refusals),
        paused=b.paused if a.paused is None else a.paused,
    )


def orphaned(budget: Budget, now: float) -> Budget:
    """Its holder died with requests in flight, which may have just left and may have been throttled."""
    budget = rewound(budget, now)
    budget = budget._replace(sent_at=max(budget.sent_at, now), debt=max(budget.debt, 1.0))
    if not budget.retry_after:
        return budget
    wait = min(budget.retry_after, LONGEST_ORPHAN_HOLD)
    return _held(budget, now, wait, "a lost answer may have carried a Retry-After")


def retry_delay(attempt: int, jitter: float) -> float:
    """How long a task rests after its `attempt`th failure, counted from 1: full jitter."""
    return jitter * _doubled(FIRST_RETRY, attempt - 1, LONGEST_RETRY)


def _served(budget: Budget, limits: Limits, outcome: Outcome, now: float) -> Budget:
    if outcome.policy:
        return budget._replace(failing=(), outage_backoffs=0)
    if budget.learnt.rate and budget.learnt.allows_no_burst:
        budget = answered(budget, outcome.sent_at, outcome.elapsed)
    return Budget(
        budget.sent_at,
        budget.debt,
        budget.lateness,
        now,
        _answer_time(budget, outcome),
        after_serving(_evidence(budget, limits, outcome), outcome.sent_at, now, _ceiling(limits)),
        budget.backoff_from,
        budget.backoff_until,
        budget.backoff_reason,
        budget.retry_after,
        paused=budget.paused,
        held_at=budget.held_at,
        quickest=budget.quickest,
    )


def _throttled(budget: Budget, limits: Limits, outcome: Outcome, now: float, jitter: float) -> Budget:
    wait, cause = outcome.wait, outcome.reason or "a throttle"
    learnt = _evidence(budget, limits, outcome)
    if wait is None:
        least = _doubled(outcome.least_backoff, budget.throttles, LONGEST_BACKOFF)
        wait = max(_backoff(budget.throttles, jitter), least)
        budget = _held(budget, now, wait, f"{cause} with no Retry-After")
    learnt = after_noise(learnt, wait) or after_refusal(
        learnt, outcome.sent_at, now, min(wait, LONGEST), _ceiling(limits)
    )
    budget = budget._replace(answered_at=now, learnt=learnt, backoff_from=now, throttles=budget.throttles + 1)
    if budget.throttles >= THROTTLES_TO_PAUSE and outcome.announced:
        return in_outage(budget, now, jitter, cause)
    if budget.throttles >= THROTTLES_TO_PAUSE:
        return _paused(budget, f"throttled {budget.throttles} times in a row ({cause})")
    return budget


def _overloaded(budget: Budget, limits: Limits, outcome: Outcome, now: float) -> Budget:
    """Learn from it as from a throttle, unless a broken URL or a passing fault explains it."""
    if outcome.policy or (outcome.retry and (budget.failing or not budget.learnt.rate)):
        return budget
    learnt = _evidence(budget, limits, outcome)
    if unmoved := after_noise(learnt, 0.0, doubtful=True):
        return budget._replace(answered_at=now, learnt=unmoved)
    learnt = after_refusal(learnt, outcome.sent_at, now, OVERLOAD_REST, _ceiling(limits))
    budget = budget._replace(answered_at=now, learnt=learnt, backoff_from=now)
    return _held(budget, now, OVERLOAD_REST, f"{outcome.reason or 'overload'} again, taken for a throttle")


def _troubled(budget: Budget, outcome: Outcome, now: float, jitter: float) -> Budget:
    before = budget.failing
    failing = (*(task for task in before if task != outcome.task), outcome.task)[-FAILURES_REMEMBERED:]
    budget = budget._replace(failing=failing, answer_time=_answer_time(budget, outcome))
    if len(failing) < FAILURES_TO_BACK_OFF or outcome.task == before[-1]:
        return budget
    # A URL that fails again may just be broken. Only one that had not failed yet shows that an outage lasts.
    fresh = outcome.task not in before
    wait = _backoff(budget.outage_backoffs if fresh else 0, jitter)
    budget = budget._replace(backoff_from=now, outage_backoffs=budget.outage_backoffs + fresh)
    return _held(budget, now, wait, f"several URLs failed in a row ({outcome.reason or 'no response'})")


def _refused(budget: Budget, outcome: Outcome) -> Budget:
    budget = budget._replace(refusals=budget.refusals + 1, failing=(), outage_backoffs=0)
    if budget.refusals >= REFUSALS_TO_PAUSE:
        return _paused(budget, f"refused {budget.refusals} times in a row ({outcome.reason or 'no reason'})")
    return budget


def _told_to_wait(budget: Budget, outcome: Outcome, now: float, wait: float) -> Budget:
    seconds = math.ceil(wait)
    if outcome.effect is not Effect.THROTTLED:
        return _held(budget, now, wait, f"the site asked for a wait of {seconds} s")
    cause = outcome.reason.replace("HTTP ", "a ", 1) or "a throttle"
    return _held(budget._replace(retry_after=wait), now, wait, f"Retry-After: {seconds} on {cause}")


def _held(budget: Budget, now: float, wait: float, reason: str) -> Budget:
    if now + wait <= budget.backoff_until:
        return budget
    return budget._replace(held_at=now, backoff_until=now + wait, backoff_reason=reason)


def _paused(budget: Budget, reason: str) -> Budget:
    return budget._replace(paused=reason) if budget.paused is None else budget


def _evidence(budget: Budget, limits: Limits, outcome: Outcome) -> Pace:
    """What has been learnt, less any idle spell before this request."""
    quiet = outcome.sent_at - budget.answered_at
    if quiet <= IDLE:
        return budget.learnt
    if budget.backoff_until <= outcome.sent_at:
        quiet = min(quiet, outcome.sent_at - budget.backoff_until)
    idle = quiet - 1 / pace(budget, limits)[0]
    return after_idling(budget.learnt, idle) if idle > IDLE else budget.learnt


def _answer_time(budget: Budget, outcome: Outcome) -> float:
    return (outcome.elapsed + (budget.answer_time or outcome.elapsed)) / 2


def _ceiling(limits: Limits) -> float:
    gap = limits.gap
    return 1 / gap if gap else math.inf


def _backoff(doublings: int, jitter: float) -> float:
    return _doubled(FIRST_BACKOFF, doublings, LONGEST_BACKOFF) * (1 + jitter / 4)


def _doubled(first: float, times: int, longest: float) -> float:
    return min(math.ldexp(first, min(max(times, 0), 32)), longest)
