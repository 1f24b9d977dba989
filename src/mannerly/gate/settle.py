"""Settle responses. A page's body, state, links, audit line and effect on its budget commit together."""

import random
from collections.abc import Iterator, Sequence

from mannerly.gate import discovered
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules import budget as arithmetic
from mannerly.rules import listing, outage, redirects
from mannerly.rules.budget import Effect, Outcome
from mannerly.rules.reasons import Code, code_of
from mannerly.rules.redirects import MAX_POLICY_HOPS
from mannerly.rules.robots import Robots
from mannerly.rules.site import FORBIDDEN, rules_to_keep
from mannerly.rules.tasks import POLICY_ROLES, Ending, Link, ParseResult, Role, Task
from mannerly.rules.verdict import Result, next_state
from mannerly.store import bodies, budgets, captures, frontier, policies, revisits, takedowns, tasks, twins
from mannerly.store.captures import Capture, TaskUpdate
from mannerly.store.lanes import Lanes
from mannerly.store.task_rows import NEXT, Where
from mannerly.store.tasks import Event
from mannerly.store.tickets import Ticket
from mannerly.store.unit import UnitOfWork


def links_of(results: Sequence[FetchResult]) -> Iterator[tuple[int, Link]]:
    """Every link that will need a lane, with its source's id."""
    yield from discovered.links_of((fetched.ticket.task, fetched.parsed) for fetched in results)
    for fetched in results:
        ticket, hop = fetched.ticket, fetched.verdict.location
        if hop and ticket.task.role in POLICY_ROLES:
            named = bool(ticket.lane.named) and urls.site(urls.host(hop)) == ticket.lane.host
            yield ticket.task.source_id, Link(hop, ticket.task.role, named=named)


class Settlement:
    def __init__(self, unit: UnitOfWork, plan: Plan, lanes: Lanes, results: Sequence[FetchResult]) -> None:
        self._unit, self._plan, self._lanes, self._results = unit, plan, lanes, results
        self._policies = [one for one in results if one.ticket.task.role in POLICY_ROLES]
        self.updates = [self._update(one) for one in results if one.ticket.task.role not in POLICY_ROLES]
        self._found = [(one.task, one.parsed) for one in self.updates]
        self._placed = discovered.place(lanes, self._found)

    def lane_ids(self) -> set[int]:
        """The lanes to lock first."""
        lanes = self._lanes
        return {
            *(one.ticket.lane.id for one in self._results),
            *(one.ticket.task.trail.subject for one in self._policies),
            *(lanes.of(source_id, link.url) for source_id, link in links_of(self._policies)),
            *(lanes.of(task.source_id, parsed.onward.url) for task, parsed in self._found if parsed.onward),
            *(placed[1] for placed in self._placed),
        }

    def write(self) -> None:
        unit, db = self._unit, self._unit.db
        known = captures.keep_bodies(
            db,
            self.updates,
            [one.capture.body for one in self._policies if one.capture],
            has_packs=self._plan.has_packs,
        )
        twins.count(db, known)
        self._drop_links_of(twins.same_as_ancestors(db, known))
        for fetched in self._results:
            if not fetched.ticket.is_answered:
                unit.budgets[fetched.ticket.budget_id].in_flight -= 1
        down = self._requeue_after_outages()
        captures.conclude(unit, Event.SETTLE, TaskState.RUNNING, self.updates)
        if checks := [one.task.id for one in self.updates if one.task.role is Role.CHECK]:
            tasks.delete(unit, Where("id = ANY($1)", checks))
        for task in down:
            frontier.add_check(unit, task)
        revisits.schedule(unit, self._plan.stored, self.updates)
        for one in self.updates:
            if one.state is TaskState.QUEUED:
                unit.wake_lane(one.task.lane_id)
        discovered.follow(unit, self._plan, self._lanes, self._found, self._placed)
        for fetched in self._policies:
            self._settle_policy(fetched)

    def _requeue_after_outages(self) -> list[Task]:
        """Keep queued the tasks whose last attempt an outage took. Their hosts back off, and get a check."""
        unit, down = self._unit, {}
        tried = {one.ticket.task.id: one for one in self._results if one.is_outage}
        for one in self.updates if tried and not self._plan.stored.transient else ():
            is_spent = code_of(one.reason) in (Code.OUT_OF_ATTEMPTS, Code.OUT_OF_THROTTLES)
            if is_spent and (fetched := tried.get(one.task.id)):
                one.state, one.reason = TaskState.QUEUED, Code.RESPONSE.reason(what=fetched.verdict.reason)
                one.attempts, one.throttles, one.due_at = one.task.attempts, one.task.throttles, unit.now
                down[fetched.ticket.budget_id] = fetched
        for budget_id, fetched in down.items():
            budget = unit.budgets[budget_id]
            if (
                fetched.ticket.admitted_at >= budget.state.backoff_from
                or budget.state.backoff_until <= unit.now
            ):
                budget.state = arithmetic.in_outage(
                    budget.state, unit.now, random.random(), fetched.verdict.reason
                )
        return [fetched.ticket.task for fetched in down.values()]

    def _drop_links_of(self, copies: list[TaskUpdate]) -> None:
        """The relative links of a page that is served at every path lead to ever new copies of it."""
        for one in copies:
            one.parsed.links.clear()
            one.parsed.seen.clear()
        if copies:
            self._placed = discovered.place(self._lanes, self._found)

    def _update(self, fetched: FetchResult) -> TaskUpdate:
        task, parsed, plan = fetched.ticket.task, fetched.parsed, self._plan
        if takedown := takedowns.barring(self._unit.db, plan.takedowns, task.url, fetched.digest):
            parsed.seen.clear()  # its links are dropped, so other pages must still give them
            return TaskUpdate(task, TaskState.REMOVED, takedown.as_reason())
        end = next_state(task, fetched.verdict)
        one = TaskUpdate(task, end.state, end.reason, end.attempts, end.throttles)
        one.status, one.capture, one.parsed, one.revision = (
            fetched.response.status,
            fetched.capture,
            parsed,
            fetched.revision,
        )
        source = plan.sources.get(task.source_id)
        if source and source.revision != fetched.revision:
            self._unit.sources_to_reread.add(source.id)
        if parsed.flaw:
            one.state, one.reason = TaskState.FAILED, parsed.flaw
            if task.gives_rows and parsed.flaw.code == Code.API_ERROR:  # its earlier rows stay
                one.capture = None
        elif fetched.verdict.result is Result.TOKEN_EXPIRED:
            one.due_at = NEXT  # first, while the new token is still valid
        elif end.state is TaskState.QUEUED:
            one.due_at = self._unit.now + _retry_delay(fetched, end.attempts)
        elif source and listing.is_past_the_end(task, fetched.response.status, source.source):
            one.parsed = ParseResult(
                ending=Ending.NO_NEXT, shortfall=max(task.trail.total - task.trail.items, 0)
            )
        return one

    def _record_policy(self, task: Task, capture: Capture, robots: Robots | None) -> None:
        unit, digest, kept_since = self._unit, capture.body.digest, None
        review = list(robots.review) if robots else []
        if robots and robots.is_unreadable:
            known = policies.newest(unit.db, policies.subject_of(unit.db, task))
            if kept := rules_to_keep(known, self._plan.job.agent, unit.now):
                digest, kept_since = bodies.digest_of(kept.body or b""), kept.kept_since
                review.append("its earlier rules still hold, for up to 30 days")
        policies.record(unit, task, capture.status, digest, "; ".join(review) or None, kept_since)

    def _settle_policy(self, fetched: FetchResult) -> None:
        unit, task, verdict = self._unit, fetched.ticket.task, fetched.verdict
        status, result = fetched.response.status or 0, verdict.result
        if fetched.capture:
            self._record_policy(task, fetched.capture, fetched.robots)
        elif verdict.location and not redirects.refusal(task.trail.hops, MAX_POLICY_HOPS):
            policies.hop(unit, task, verdict.location, self._lanes.of(task.source_id, verdict.location))
        elif verdict.location:
            policies.record(unit, task, status, None, f"redirects more than {MAX_POLICY_HOPS} times")
        elif result in (Result.GONE, Result.REFUSED) and not _is_robots_forbidden(self._plan, fetched):
            policies.record(unit, task, status, None, None)
        elif result in (Result.FAILED, Result.BARRED) and task.lane_id == task.trail.subject:
            policies.give_up(unit, task, next_state(task, verdict))
        else:
            end = next_state(task, verdict)
            if result is Result.REFUSED:
                end.state = TaskState.QUEUED
            name = urls.path(task.trail.first).rpartition("/")[2]
            until = unit.now + _retry_delay(fetched, end.attempts)
            policies.defer(unit, task, end, until, Code.POLICY_UNREADABLE.reason(file=name, why=end.reason))


def note_departure(unit: UnitOfWork, ticket: Ticket, to_store_clock: float) -> None:
    """Any error in the clocks makes the request seem later than it was, so the next gap is never short."""
    if ticket.left is not None:
        ticket.sent_at = ticket.sent_at or min(ticket.left + to_store_clock, unit.now)
        budget = unit.budgets[ticket.budget_id]
        at_site_by = min(ticket.sent_at + ticket.transit, unit.now)
        budget.state = arithmetic.departed(budget.state, ticket.limits, ticket.admitted_at, at_site_by)
        unit.wake_queue(budget.id)


def tell_budget(unit: UnitOfWork, plan: Plan, fetched: FetchResult) -> None:
    """Apply a response to the budget that admitted it, and to its host's new one if it has moved since."""
    ticket, verdict, response = fetched.ticket, fetched.verdict, fetched.response
    is_policy = ticket.task.role in POLICY_ROLES
    effect, reason = verdict.effect, verdict.reason
    if _is_robots_forbidden(plan, fetched):
        effect, reason = Effect.CHALLENGED, f'robots.txt answered {reason}, and robots.forbidden is "pause"'
    elif is_policy and effect is Effect.REFUSED:
        effect = Effect.SERVED  # taken for a missing file
    elif is_policy and ticket.task.role is Role.ROBOTS:
        reason = f"{reason} for robots.txt"
    sent_at = ticket.sent_at or ticket.admitted_at
    outcome = Outcome(effect, sent_at, response.elapsed, ticket.task.id, verdict.wait, reason, is_policy)
    outcome.retry, outcome.announced = ticket.task.attempts > 0, outage.is_announced(response, verdict.wait)
    outcome.least_backoff = verdict.least_backoff
    fetched.is_outage = outage.is_outage(
        unit.budgets[ticket.budget_id].state, ticket.task, response, verdict.wait
    )
    for budget_id in {ticket.budget_id, unit.budget_of.get(ticket.lane.id, ticket.budget_id)}:
        budget = unit.budgets[budget_id]
        budget.state = arithmetic.settled(budget.state, ticket.limits, outcome, unit.now, random.random())
        if budget.state.paused is not None:
            budgets.note_pause(unit.db, budget_id, budget.state.paused, unit.now)
        budget.egress = response.egress or budget.egress
        fetched.next_gap = arithmetic.opening(budget.state, ticket.limits, unit.now).at - unit.now
        unit.wake_queue(budget_id)
    if verdict.result is Result.THROTTLED and not ticket.is_void:
        unit.counts[ticket.lane.id]["throttled"] += 1


def _is_robots_forbidden(plan: Plan, fetched: FetchResult) -> bool:
    refused = fetched.verdict.result is Result.REFUSED and fetched.response.status in FORBIDDEN
    return refused and fetched.ticket.task.role is Role.ROBOTS and plan.job.robots.forbidden == "pause"


def _retry_delay(fetched: FetchResult, attempts: int) -> float:
    """A throttled task waits with its budget. Any other needs a delay of its own."""
    if fetched.verdict.result is Result.THROTTLED:
        return 0.0
    return arithmetic.retry_delay(attempts, random.random())
