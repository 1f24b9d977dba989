"""Admission: the one place that decides that a request may be sent."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import chain

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules import budget as arithmetic
from mannerly.rules.limits import Limits
from mannerly.rules.site import Site
from mannerly.rules.tasks import POLICY_ROLES, SITEMAP_ROLES, Role, Task
from mannerly.store import budgets, captures, policies, queues, tickets
from mannerly.store.captures import TaskUpdate
from mannerly.store.queues import Lane, OtherQueue, Queue
from mannerly.store.tickets import Ticket
from mannerly.store.unit import UnitOfWork
from mannerly.units import DAY

PAGE_LIMIT = "the page limit"
NO_LIVE_PROXY = "a live exit"

MOST_QUEUES = 256
LONGEST_TURN = 0.25
"""Seconds of admitting. Meanwhile a worker reads no response, and others wait for its budgets."""
SLICE = 1.0
"""Seconds for which a worker keeps a budget that another job is waiting for."""
SOON = 0.05
LOOK_UP_TIME = 30.0
LONGEST_REST = 600.0
"""No task rests this long. One that seems to was put off before the clock went back."""


@dataclass(slots=True)
class Capacity:
    """What the worker brings to a turn."""

    worker_id: int
    slots: int
    in_flight: Collection[Ticket]
    proxy_wait: Callable[[str | None, str], float]
    handover_targets: list[int]
    """A worker's id for each budget to give away. Admission takes those that it uses."""


class _BudgetShut(Exception):
    """No lane of this budget can go before `until`. None: not before something wakes it."""

    def __init__(self, until: float | None) -> None:
        self.until = until


class Admission:
    """One turn's admissions. Each step returns when its lane is next worth a look, or None to park it."""

    def __init__(
        self, unit: UnitOfWork, plan: Plan, capacity: Capacity, other_queues: dict[int, int]
    ) -> None:
        self.tickets: list[Ticket] = []
        self.look_ups: list[Lane] = []
        self.has_more = False
        """Something else may be due already."""
        self._unit, self._plan, self._capacity, self._other_workers = unit, plan, capacity, other_queues
        self._now, self._slots = unit.now, capacity.slots
        self._lanes: list[tuple[Lane, float | None]] = []
        self._begun: dict[tuple[int, str | None], tuple[int, int]] = {}
        waiting = [ticket for ticket in capacity.in_flight if ticket.awaited and ticket.sent_at is None]
        self._departing = {ticket.budget_id for ticket in waiting}

    def run(self) -> None:
        unit, most = self._unit, min(self._slots + 16, MOST_QUEUES)
        due = queues.claim_due(unit, self._capacity.worker_id, most)
        other_queues = queues.other_queues(unit.db, due, list(self._other_workers))
        served, deadline = [], time.monotonic() + LONGEST_TURN
        for queue in due:
            served.append((queue, self._serve(queue, other_queues.get(queue.budget.id, []))))
            if not self._slots or time.monotonic() > deadline:
                break
        queues.reschedule(unit, self._lanes, served)
        tickets.issue(unit, self._capacity.worker_id, self.tickets)
        is_cut_short = len(due) == most or len(served) < len(due)
        self.has_more = is_cut_short or any(at is not None and at <= self._now for _, at in served)

    def _serve(self, queue: Queue, other_queues: list[OtherQueue]) -> float | None:
        budget, now = queue.budget, self._now
        if self._gives_way(queue, other_queues) or self._gives_away(queue):
            return None if budget.in_flight else now + SOON
        lanes = queues.lanes_in(self._unit, queue)
        times: list[float | None] = (
            [now] if len(lanes) == queues.LANES_AT_ONCE and lanes[-1].due_at <= now else []
        )
        for lane in lanes:
            if lane.due_at > now or not self._slots:
                times.append(max(lane.due_at, now))
                break
            waited_for, admitted = lane.waits_for, len(self.tickets)
            try:
                due_at = self._serve_lane(queue, lane, other_queues)
            except _BudgetShut as shut:
                if len(self.tickets) > admitted and (len(lanes) > 1 or waited_for):
                    self._lanes.append((lane, now))  # to the back of the line
                return shut.until
            self._lanes.append((lane, due_at))
            times.append(due_at)
        soonest = min((at for at in times if at is not None), default=None)
        if soonest is None and not budget.in_flight:
            budget.holder_id = None
        return soonest

    def _gives_way(self, queue: Queue, other_queues: list[OtherQueue]) -> bool:
        """Jobs take turns at a budget. It changes hands only when nothing is in flight."""
        budget = queue.budget
        had_its_turn = budget.held_since <= queue.served_at and budget.held_since + SLICE <= self._now
        waiting = [
            other_queue
            for other_queue in other_queues
            if other_queue.due_at is not None and other_queue.due_at <= self._now
        ]
        if not (waiting and had_its_turn and budget.holder_id == self._capacity.worker_id):
            return False
        if not budget.in_flight:
            longest = min(waiting, key=lambda other_queue: other_queue.due_at or 0.0)
            budget.holder_id, budget.held_since = self._other_workers[longest.job_id], self._now
        return True

    def _gives_away(self, queue: Queue) -> bool:
        """A worker that cannot keep up hands budgets to others, each once nothing of it is in flight."""
        budget, handover_targets = queue.budget, self._capacity.handover_targets
        if not handover_targets or budget.holder_id != self._capacity.worker_id:
            return False
        if not budget.in_flight:
            budget.holder_id, budget.held_since = handover_targets.pop(), self._now
        return True

    def _serve_lane(self, queue: Queue, lane: Lane, other_queues: list[OtherQueue]) -> float | None:
        unit, plan, now = self._unit, self._plan, self._now
        source = plan.sources.get(lane.source_id)
        if source is None:
            return None
        site = plan.site(unit.db, lane.origin_id, lane.origin, lane.policy_id)
        limits = self._limits(queue, lane, source, site, other_queues)
        has_work = lane.queued + unit.counts[lane.id][TaskState.QUEUED]
        if has_work and not _has_page_limit(source) and not plan.stored.transient:
            # The usual reason to stop, found without a query. A session's probe need not wait for it.
            self._require_open(queue, limits, charged=False)
        room = min(self._slots, limits.in_flight - queue.budget.in_flight)
        tasks = queues.next_tasks(unit.db, lane, most := max(room, 1) + 1)
        if not tasks:
            return None
        for task in tasks:
            if now < task.due_at <= now + LONGEST_REST:
                return task.due_at
            if not self._slots:
                return now
            if task.role in POLICY_ROLES:
                return self._admit_policy(queue, lane, source, site, limits, task)
            if (later := self._admit_page(queue, lane, source, site, limits, task)) != 0.0:
                return later
        return now if len(tasks) == most else None

    def _admit_policy(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, limits: Limits, task: Task
    ) -> float | None:
        if task.trail.subject == lane.id and site.fetched.get(task.trail.first, 0.0) > self._fresh_since(
            limits
        ):
            policies.drop(self._unit.db, task)  # another source has read it meanwhile
            return self._now
        if any(ticket.task.url == task.url for ticket in self._under_way() if not ticket.debit):
            return self._now + SOON
        self._require_open(queue, limits, charged=False)
        if later := self._check_egress(lane, source, limits):
            return later
        self._issue(queue, lane, site, limits, task, debit=None)
        return self._now

    def _admit_page(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, limits: Limits, task: Task
    ) -> float | None:
        """Returns 0.0 if the task has been dealt with, and the lane's next one may be tried."""
        plan, permission = self._plan, source.permission_for(lane.origin)
        if takedown := plan.takedowns.covering(task.url):
            return self._reject(task, TaskState.REMOVED, str(takedown))
        if not plan.job.contact and not urls.is_loopback(lane.host):
            return self._reject(task, TaskState.FAILED, "the job needs a contact to ask this host")
        if (
            _has_page_limit(source)
            and not task.gives_rows
            and (later := self._page_limit(lane, source)) != 0.0
        ):
            return later
        if task.role in SITEMAP_ROLES and any(
            ticket.lane.id == lane.id and ticket.task.role in SITEMAP_ROLES for ticket in self._under_way()
        ):
            return self._now + SOON  # one at a time: each may bring 50,000 links
        if task.role is not Role.PROBE:
            self._require_open(queue, limits, charged=True)
        if not permission:
            if stale := site.stale_file(self._fresh_since(limits), plan.job.purpose):
                return self._ask_for(queue, lane, source, site, limits, *stale)
            if denial := site.denial(task.url, plan.job.agent, plan.job.purpose, self._now):
                return self._reject(task, TaskState.DENIED, denial)
        if task.role is Role.PROBE:
            return self._reject(task, TaskState.DONE, None)
        if later := self._check_egress(lane, source, limits):
            return later
        queue.budget.debits += 1
        ticket = self._issue(queue, lane, site, limits, task, queue.budget.debits)
        ticket.permission, lane.waits_for = permission, None
        if task.capture_id:
            ticket.stored = captures.stored(self._unit.db, task.capture_id)
        return 0.0

    def _under_way(self) -> Iterable[Ticket]:
        return chain(self._capacity.in_flight, self.tickets)

    def _limits(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, other_queues: list[OtherQueue]
    ) -> Limits:
        own = self._plan.limits(
            source, queue.budget.name, None if source.permission_for(lane.origin) else site
        )
        if own != lane.limits or queue.limits is None:
            queues.set_limits(self._unit, queue, lane, own)
        limits = Limits.from_json(own)
        for other in {queue.limits, *(other_queue.limits for other_queue in other_queues)}:
            if other and other != own:
                limits = limits.against(Limits.from_json(other))
        return limits

    def _require_open(self, queue: Queue, limits: Limits, *, charged: bool) -> None:
        budget, now = queue.budget, self._now
        if budget.in_flight >= limits.in_flight or budget.id in self._departing:
            raise _BudgetShut(None)
        free_at = 0.0
        if charged and limits.quotas:
            spent = {budget.id: (budget.debits, limits)}
            free_at = budgets.quotas_free_at(self._unit.db, spent, now)[budget.id]
        budget.state = arithmetic.rewound(budget.state, now)
        opens_at = arithmetic.opening(budget.state, limits, now, quota_free_at=free_at).at
        if opens_at > now:
            raise _BudgetShut(None if math.isinf(opens_at) else opens_at)

    def _fresh_since(self, limits: Limits) -> float:
        """A policy file must outlast the gaps after it, or it would be all that is ever fetched."""
        return self._now - max(self._plan.job.robots.refresh, 4 * limits.gap)

    def _ask_for(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, limits: Limits, role: Role, url: str
    ) -> float | None:
        if policies.ask(self._unit.db, source.id, lane.id, role, url):
            [task] = queues.next_tasks(self._unit.db, lane, 1)
            return self._admit_policy(queue, lane, source, site, limits, task)
        lane.waits_for = lane.waits_for or urls.path(url).rpartition("/")[2]
        return None

    def _page_limit(self, lane: Lane, source: SourcePlan) -> float | None:
        """0.0 while there is room for one more page."""
        unit, keys = self._unit, source.source
        is_counted = (source.id, None) in self._begun
        if keys.max_pages and not is_counted and not queues.claim_source(unit.db, source.id):
            return self._now + SOON
        for limit, host in ((keys.max_pages, None), (keys.max_pages_per_host, lane.host)):
            if limit:
                if (source.id, host) not in self._begun:
                    self._begun[source.id, host] = queues.pages_begun(unit, source.id, host)
                stored, running = self._begun[source.id, host]
                admitted = sum(
                    ticket.lane.source_id == source.id and host in (None, ticket.lane.host)
                    for ticket in self.tickets
                    if ticket.debit
                )
                if stored >= limit:
                    lane.waits_for = PAGE_LIMIT
                    return None
                if stored + running + admitted >= limit:
                    return self._now + SOON  # what is in flight may yet give no page
        return 0.0

    def _check_egress(self, lane: Lane, source: SourcePlan, limits: Limits) -> float:
        """0.0 if there is a proxy to leave by and room at the host's address, else when to look again."""
        if rest := self._capacity.proxy_wait(source.source.region, lane.origin):
            lane.waits_for = NO_LIVE_PROXY
            return self._now + rest
        gap = 1 / self._plan.job.address_rate.per_second
        if not gap or not limits.on_default_pace:
            return 0.0
        if lane.address_at < self._now - DAY:
            self.look_ups.append(lane)
            self._slots -= 1
            return self._now + LOOK_UP_TIME
        return queues.take_address_slot(self._unit, lane, gap) if lane.address else 0.0

    def _issue(
        self, queue: Queue, lane: Lane, site: Site, limits: Limits, task: Task, debit: int | None
    ) -> Ticket:
        budget, now = queue.budget, self._now
        if budget.holder_id != self._capacity.worker_id:
            budget.holder_id, budget.held_since = self._capacity.worker_id, now
        budget.state = arithmetic.admitted(budget.state, limits, now)
        budget.in_flight += 1
        queue.served_at = now
        ticket = Ticket(task, lane, site, budget.id, budget.name, limits, budget.egress, now, debit)
        if limits.in_flight > 1 and arithmetic.needs_departure(budget.state, limits):
            ticket.awaited = True
            self._departing.add(budget.id)
        if lane.waits_for in (NO_LIVE_PROXY, queues.CROWDED):
            lane.waits_for = None
        self.tickets.append(ticket)
        self._slots -= 1
        return ticket

    def _reject(self, task: Task, state: TaskState, reason: str | None) -> float:
        captures.conclude(self._unit, [TaskUpdate(task, state, reason)], before=TaskState.QUEUED)
        return 0.0


def _has_page_limit(source: SourcePlan) -> bool:
    return bool(source.source.max_pages or source.source.max_pages_per_host)
