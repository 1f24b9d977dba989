"""Admission: the one place that decides that a request may be sent."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.tokens import Token, Tokens
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules import budget as arithmetic
from mannerly.rules.limits import Limits
from mannerly.rules.opt_outs import feed_signal
from mannerly.rules.reasons import Code, Reason, code_of
from mannerly.rules.site import Site
from mannerly.rules.tasks import POLICY_ROLES, SITEMAP_ROLES, Role, Task
from mannerly.store import budgets, captures, policies, queues, tasks
from mannerly.store.captures import TaskUpdate
from mannerly.store.queues import Lane, Queue
from mannerly.store.tasks import Event
from mannerly.store.tickets import Ticket
from mannerly.store.unit import UnitOfWork
from mannerly.units import DAY

SOON = 0.05
LOOK_UP_TIME = 30.0


class Admitted(NamedTuple):
    ticket: Ticket
    """For the task, or for a policy file that must be read first."""


class Rejected(NamedTuple):
    """The task has ended unsent."""

    state: TaskState
    reason: Reason | None


class NotBefore(NamedTuple):
    at: float


class Parked:
    """The lane waits until something wakes it."""


class BudgetClosed(NamedTuple):
    """No lane of this budget can go."""

    until: float | None
    """None: until something wakes it."""


Decision = Admitted | Rejected | NotBefore | Parked | BudgetClosed


@dataclass(slots=True)
class Capacity:
    """What the worker brings to a turn."""

    worker_id: int
    slots: int
    in_flight: Collection[Ticket]
    proxy_wait: Callable[[str | None, str], float]
    handover_targets: list[int]
    """A worker's id for each budget to give away. The scheduler takes those that it uses."""
    tokens: Tokens
    renders: int = 0
    """How many more pages it can take to be rendered."""


class OpenLane(NamedTuple):
    """A lane whose turn has come, with all that binds its requests."""

    queue: Queue
    lane: Lane
    source: SourcePlan
    site: Site
    limits: Limits


class Admission:
    """One turn's decisions. A check that has no objection returns None."""

    def __init__(self, unit: UnitOfWork, plan: Plan, capacity: Capacity) -> None:
        self.tickets: list[Ticket] = []
        self.look_ups: list[Lane] = []
        self.slots = capacity.slots
        self._unit, self._plan, self._capacity, self._now = unit, plan, capacity, unit.now
        self._begun: dict[tuple[int, str | None], tuple[int, int]] = {}
        self._blocked = {ticket.budget_id for ticket in capacity.in_flight if ticket.blocks_budget}

    def decide(self, at: OpenLane, task: Task) -> Decision:
        return self._policy(at, task) if task.role in POLICY_ROLES else self._page(at, task)

    def check_budget(self, at: OpenLane, *, charged: bool) -> BudgetClosed | None:
        budget, limits, now = at.queue.budget, at.limits, self._now
        if budget.in_flight >= limits.in_flight or budget.id in self._blocked:
            return BudgetClosed(None)
        free_at = 0.0
        if charged and limits.quotas:
            spent = {budget.id: (budget.debits, limits)}
            free_at = budgets.quotas_free_at(self._unit.db, spent, now)[budget.id]
        budget.state = arithmetic.rewound(budget.state, now)
        opens_at = arithmetic.opening(budget.state, limits, now, quota_free_at=free_at).at
        return BudgetClosed(None if math.isinf(opens_at) else opens_at) if opens_at > now else None

    def _policy(self, at: OpenLane, task: Task) -> Decision:
        if task.trail.subject == at.lane.id and at.site.is_fresh(task.trail.first, self._fresh_since(at)):
            tasks.delete_policy(self._unit, task)  # another source has read it meanwhile
            return NotBefore(self._now)
        if any(ticket.task.url == task.url for ticket in self._under_way() if not ticket.debit):
            return NotBefore(self._now + SOON)
        return (
            self.check_budget(at, charged=False)
            or self._check_egress(at)
            or Admitted(self._issue(at, task, debit=None))
        )

    def _page(self, at: OpenLane, task: Task) -> Decision:
        is_probe, permission = task.role is Role.PROBE, at.source.permission_for(at.lane.origin)
        if objection := (
            self._check_url(at, task)
            or self._check_page_limit(at, task)
            or self._check_sitemaps(at, task)
            or (None if is_probe else self.check_budget(at, charged=True))
            or (None if permission else self._check_policies(at, task))
            or self._check_token(at, task)
            or (at.source.source.render and self._check_browsers(task))
            or (self._reject(task, TaskState.DONE, None) if is_probe else self._check_egress(at))
        ):
            return objection
        at.queue.budget.debits += 1
        ticket = self._issue(at, task, at.queue.budget.debits)
        ticket.permission, at.lane.waits_for = permission, None
        if task.capture_id:
            ticket.stored = captures.stored(self._unit.db, task.capture_id)
        return Admitted(ticket)

    def _check_url(self, at: OpenLane, task: Task) -> Rejected | None:
        if takedown := self._plan.takedowns.covering(task.url):
            return self._reject(task, TaskState.REMOVED, takedown.as_reason())
        if not self._plan.job.contact and not urls.is_loopback(at.lane.host):
            return self._reject(task, TaskState.FAILED, Code.NO_CONTACT.reason())
        return None

    def _check_page_limit(self, at: OpenLane, task: Task) -> NotBefore | Parked | None:
        unit, lane, source, keys = self._unit, at.lane, at.source, at.source.source
        if task.gives_rows or not source.has_page_limit or task.role is Role.PART:
            return None
        is_counted = (source.id, None) in self._begun
        if keys.max_pages and not is_counted and not queues.claim_source(unit.db, source.id):
            return NotBefore(self._now + SOON)
        for limit, host in ((keys.max_pages, None), (keys.max_pages_per_host, lane.host)):
            if limit:
                if (source.id, host) not in self._begun:
                    self._begun[source.id, host] = queues.pages_begun(unit, source.id, host)
                stored, running = self._begun[source.id, host]
                admitted = sum(
                    ticket.lane.source_id == source.id and host in (None, ticket.lane.host)
                    for ticket in self.tickets
                    if ticket.debit and ticket.task.role is not Role.PART
                )
                if stored >= limit:
                    lane.waits_for = Code.PAGE_LIMIT.reason()
                    return Parked()
                if stored + running + admitted >= limit:
                    return NotBefore(self._now + SOON)  # what is in flight may yet give no page
        return None

    def _check_sitemaps(self, at: OpenLane, task: Task) -> NotBefore | None:
        """One at a time: each may bring 50,000 links."""
        if task.role in SITEMAP_ROLES and any(
            ticket.lane.id == at.lane.id and ticket.task.role in SITEMAP_ROLES for ticket in self._under_way()
        ):
            return NotBefore(self._now + SOON)
        return None

    def _check_policies(self, at: OpenLane, task: Task) -> Decision | None:
        job = self._plan.job
        if stale := at.site.stale_file(self._fresh_since(at), job.purpose):
            return self._ask_for(at, *stale)
        if rule := at.site.denial(task.url, job.agent, job.purpose, self._now):
            return self._reject(task, TaskState.DENIED, Code.DENIED.reason(rule=rule))
        if job.purpose and not task.capture_id and job.purpose in task.trail.ruled_out.split():
            rule = f"opt-out: {feed_signal(task.trail)}"
            return self._reject(task, TaskState.DENIED, Code.DENIED.reason(rule=rule))
        return None

    def _check_token(self, at: OpenLane, task: Task) -> NotBefore | Parked | None:
        oauth = at.source.oauth_for(at.lane.origin, task)
        if not oauth or isinstance(held := self._capacity.tokens.of(at.source.id, oauth), Token):
            return None
        at.lane.waits_for = held
        return Parked() if held else NotBefore(self._now + SOON)

    def _check_browsers(self, task: Task) -> NotBefore | None:
        if task.role in (Role.PART, Role.OWN, Role.PROBE):
            return None
        if self._capacity.renders <= sum(map(self._plan.will_render, (one.task for one in self.tickets))):
            return NotBefore(self._now + SOON)
        return None

    def _check_egress(self, at: OpenLane) -> NotBefore | None:
        """There must be a proxy to leave by, and room at the host's address."""
        lane = at.lane
        if rest := self._capacity.proxy_wait(at.source.source.region, lane.origin):
            lane.waits_for = Code.NO_LIVE_PROXY.reason()
            return NotBefore(self._now + rest)
        gap = 1 / self._plan.job.address_rate.per_second
        if not gap or not at.limits.on_default_pace:
            return None
        if lane.address_at < self._now - DAY:
            self.look_ups.append(lane)
            self.slots -= 1
            return NotBefore(self._now + LOOK_UP_TIME)
        turn = queues.take_address_slot(self._unit, lane, gap) if lane.address else None
        return NotBefore(turn) if turn else None

    def _under_way(self) -> Iterable[Ticket]:
        return chain(self._capacity.in_flight, self.tickets)

    def _fresh_since(self, at: OpenLane) -> float:
        return self._now - at.site.lifetime(self._plan.job.robots.refresh, at.limits)

    def _ask_for(self, at: OpenLane, role: Role, url: str) -> Decision:
        lane = at.lane
        if policies.ask(self._unit.db, at.source.id, lane.id, role, url):
            [task] = queues.next_tasks(self._unit.db, lane, 1)
            return self._policy(at, task)
        lane.waits_for = lane.waits_for or Code.POLICY.reason(file=urls.path(url).rpartition("/")[2])
        return Parked()

    def _issue(self, at: OpenLane, task: Task, debit: int | None) -> Ticket:
        queue, lane, _, site, limits = at
        budget, now = queue.budget, self._now
        if budget.holder_id != self._capacity.worker_id:
            budget.holder_id, budget.held_since = self._capacity.worker_id, now
        budget.state = arithmetic.admitted(budget.state, limits, now)
        budget.in_flight += 1
        queue.served_at = now
        ticket = Ticket(task, lane, site, budget.id, budget.name, limits, budget.egress, now, debit)
        if limits.in_flight > 1 and arithmetic.needs_departure(budget.state, limits):
            ticket.awaited = True
            self._blocked.add(budget.id)
        if code_of(lane.waits_for) in (Code.NO_LIVE_PROXY, Code.SHARED_ADDRESS):
            lane.waits_for = None
        self.tickets.append(ticket)
        self.slots -= 1
        return ticket

    def _reject(self, task: Task, state: TaskState, reason: Reason | None) -> Rejected:
        captures.conclude(self._unit, Event.REJECT, TaskState.QUEUED, [TaskUpdate(task, state, reason)])
        return Rejected(state, reason)
