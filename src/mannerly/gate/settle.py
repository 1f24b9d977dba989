"""Settle arrivals. A page's body, state, links, audit line and effect on its budget commit together."""

import random
from collections.abc import Iterator, Sequence

from mannerly.gate import discovered
from mannerly.gate.plan import Plan
from mannerly.gate.send import Arrival
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules import budget as arithmetic
from mannerly.rules import listing
from mannerly.rules.budget import Effect, Outcome
from mannerly.rules.site import FORBIDDEN
from mannerly.rules.tasks import POLICY_ROLES, Ending, Finds, Link, Role
from mannerly.rules.verdict import Result, fate
from mannerly.store import captures, policies, takedowns
from mannerly.store.captures import Conclusion
from mannerly.store.lanes import Lanes
from mannerly.store.ledger import Ledger

MAX_POLICY_HOPS = 5  # RFC 9309 §2.3.1.2


def links_of(arrivals: Sequence[Arrival]) -> Iterator[tuple[int, Link]]:
    """Every link that will need a lane, with its source's id."""
    yield from discovered.links_of((arrival.ticket.task, arrival.finds) for arrival in arrivals)
    for arrival in arrivals:
        ticket, hop = arrival.ticket, arrival.verdict.location
        if hop and ticket.task.role in POLICY_ROLES:
            named = bool(ticket.lane.named) and urls.site(urls.host(hop)) == ticket.lane.host
            yield ticket.task.source_id, Link(hop, ticket.task.role, named=named)


class Settlement:
    def __init__(self, ledger: Ledger, plan: Plan, lanes: Lanes, arrivals: Sequence[Arrival]) -> None:
        self._ledger, self._plan, self._lanes, self._arrivals = ledger, plan, lanes, arrivals
        self._policies = [one for one in arrivals if one.ticket.task.role in POLICY_ROLES]
        self.conclusions = [
            self._conclusion(one) for one in arrivals if one.ticket.task.role not in POLICY_ROLES
        ]
        self._found = [(one.task, one.finds) for one in self.conclusions]
        self._placed = discovered.place(lanes, self._found)

    def lane_ids(self) -> set[int]:
        """The lanes to lock first."""
        lanes = self._lanes
        return {
            *(one.ticket.lane.id for one in self._arrivals),
            *(one.ticket.task.trail.subject for one in self._policies),
            *(lanes.of(source_id, link.url) for source_id, link in links_of(self._policies)),
            *(lanes.of(task.source_id, finds.onward.url) for task, finds in self._found if finds.onward),
            *(placed[1] for placed in self._placed),
        }

    def write(self) -> None:
        ledger, db = self._ledger, self._ledger.db
        captures.keep_bodies(
            db, self.conclusions, [one.capture.body for one in self._policies if one.capture]
        )
        for arrival in self._arrivals:
            ledger.accounts[arrival.ticket.budget_id].in_flight -= 1
        captures.conclude(ledger, self.conclusions)
        for one in self.conclusions:
            if one.state is TaskState.QUEUED:
                ledger.wake_lane(one.task.lane_id)
        discovered.follow(ledger, self._plan, self._lanes, self._found, self._placed)
        for arrival in self._policies:
            self._settle_policy(arrival)

    def _conclusion(self, arrival: Arrival) -> Conclusion:
        task, finds, plan = arrival.ticket.task, arrival.finds, self._plan
        if takedown := takedowns.barring(self._ledger.db, plan.takedowns, task.url, arrival.capture):
            finds.seen.clear()  # its links are dropped, so other pages must still give them
            return Conclusion(task, TaskState.REMOVED, str(takedown))
        end = fate(task, arrival.verdict)
        one = Conclusion(task, end.state, end.reason, end.attempts, end.throttles)
        one.status, one.capture, one.finds, one.revision = (
            arrival.answer.status,
            arrival.capture,
            finds,
            arrival.revision,
        )
        source = plan.sources.get(task.source_id)
        if source and source.revision != arrival.revision:
            self._ledger.sources_to_reread.add(source.id)
        if finds.flaw:
            one.state, one.reason = TaskState.FAILED, finds.flaw
        elif end.state is TaskState.QUEUED:
            one.due_at = self._ledger.now + _rest(arrival, end.attempts)
        elif source and listing.is_past_the_end(task, arrival.answer.status, source.source):
            one.finds = Finds(ending=Ending.NO_NEXT, shortfall=max(task.trail.total - task.trail.items, 0))
        return one

    def _settle_policy(self, arrival: Arrival) -> None:
        ledger, task, verdict = self._ledger, arrival.ticket.task, arrival.verdict
        status, result = arrival.answer.status or 0, verdict.result
        if arrival.capture:
            policies.record(ledger, task, status, arrival.capture.body.digest, arrival.finds.flaw)
        elif verdict.location and task.trail.hops < MAX_POLICY_HOPS:
            policies.hop(ledger, task, verdict.location, self._lanes.of(task.source_id, verdict.location))
        elif verdict.location:
            policies.record(ledger, task, status, None, f"redirects more than {MAX_POLICY_HOPS} times")
        elif result in (Result.GONE, Result.REFUSED) and not _is_shut_out(self._plan, arrival):
            policies.record(ledger, task, status, None, None)
        elif result in (Result.FAILED, Result.BARRED) and task.lane_id == task.trail.subject:
            policies.give_up(ledger, task, fate(task, verdict).state, verdict.reason)
        else:
            end = fate(task, verdict)
            if result is Result.REFUSED:
                end.state = TaskState.QUEUED
            name = urls.path(task.trail.first).rpartition("/")[2]
            until = ledger.now + _rest(arrival, end.attempts)
            policies.put_off(ledger, task, end, until, f"{name} could not be read: {end.reason}")


def tell_budget(ledger: Ledger, plan: Plan, arrival: Arrival) -> None:
    """Apply an answer to the budget that admitted it, and to its host's new one if it has moved since."""
    ticket, verdict, answer = arrival.ticket, arrival.verdict, arrival.answer
    is_policy = ticket.task.role in POLICY_ROLES
    effect, reason = verdict.effect, verdict.reason
    if _is_shut_out(plan, arrival):
        effect, reason = Effect.CHALLENGED, f'robots.txt answered {reason}, and robots.forbidden is "pause"'
    elif is_policy and effect is Effect.REFUSED:
        effect = Effect.SERVED  # taken for a missing file
    elif is_policy and ticket.task.role is Role.ROBOTS:
        reason = f"{reason} for robots.txt"
    sent_at = ticket.sent_at or ticket.admitted_at
    outcome = Outcome(effect, sent_at, answer.elapsed, ticket.task.id, verdict.wait, reason, is_policy)
    outcome.retry = ticket.task.attempts > 0
    for budget_id in {ticket.budget_id, ledger.budget_of.get(ticket.lane.id, ticket.budget_id)}:
        account = ledger.accounts[budget_id]
        account.budget = arithmetic.settled(
            account.budget, ticket.limits, outcome, ledger.now, random.random()
        )
        account.egress = answer.egress or account.egress
        ledger.wake_queue(budget_id)
    if verdict.result is Result.THROTTLED and not ticket.is_void:
        ledger.counts[ticket.lane.id]["throttled"] += 1


def _is_shut_out(plan: Plan, arrival: Arrival) -> bool:
    refused = arrival.verdict.result is Result.REFUSED and arrival.answer.status in FORBIDDEN
    return refused and arrival.ticket.task.role is Role.ROBOTS and plan.job.robots.forbidden == "pause"


def _rest(arrival: Arrival, attempts: int) -> float:
    """A throttled task waits with its budget. Any other needs a delay of its own."""
    if arrival.verdict.result is Result.THROTTLED:
        return 0.0
    return arithmetic.retry_delay(attempts, random.random())
