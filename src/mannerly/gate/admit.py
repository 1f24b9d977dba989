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
from mannerly.store import addresses, budgets, captures, policies, queues, tickets
from mannerly.store.captures import Conclusion
from mannerly.store.ledger import Ledger
from mannerly.store.queues import Lane, Queue, Rival
from mannerly.store.tickets import Ticket
from mannerly.units import DAY

PAGE_LIMIT = "the page limit"
NO_EXIT = "a live exit"

MOST_QUEUES = 256
LONGEST_TURN = 0.25
"""Seconds of admitting. Meanwhile a worker reads no answer, and others wait for the budgets it has locked."""
SLICE = 1.0
"""Seconds for which a worker keeps a budget that another job is waiting for."""
SOON = 0.05
LOOK_UP_TIME = 30.0
LONGEST_REST = 600.0
"""No task rests this long. One that seems to was put off before the clock went back."""


@dataclass(slots=True)
class Means:
    """What the worker brings to a turn."""

    worker_id: int
    slots: int
    in_flight: Collection[Ticket]
    exits_wait: Callable[[str | None, str], float]
    heirs: list[int]
    """A worker's id for each budget to give away. Admission takes those that it uses."""


class _BudgetShut(Exception):
    """No lane of this budget can go before `until`. None: not before something wakes it."""

    def __init__(self, until: float | None) -> None:
        self.until = until


class Admission:
    """One turn's admissions. Each step returns when its lane is next worth a look, or None to park it."""

    def __init__(self, ledger: Ledger, plan: Plan, means: Means, rivals: dict[int, int]) -> None:
        self.tickets: list[Ticket] = []
        self.look_ups: list[Lane] = []
        self.has_more = False
        """Something else may be due already."""
        self._ledger, self._plan, self._means, self._rival_workers = ledger, plan, means, rivals
        self._now, self._slots = ledger.now, means.slots
        self._lanes: list[tuple[Lane, float | None]] = []
        self._begun: dict[tuple[int, str | None], tuple[int, int]] = {}
        waiting = [ticket for ticket in means.in_flight if ticket.awaited and ticket.sent_at is None]
        self._departing = {ticket.budget_id for ticket in waiting}

    def run(self) -> None:
        ledger, most = self._ledger, min(self._slots + 16, MOST_QUEUES)
        due = queues.claim_due(ledger, self._means.worker_id, most)
        rivals = queues.rivals(ledger.db, due, list(self._rival_workers))
        served, deadline = [], time.monotonic() + LONGEST_TURN
        for queue in due:
            served.append((queue, self._serve(queue, rivals.get(queue.account.id, []))))
            if not self._slots or time.monotonic() > deadline:
                break
        queues.reschedule(ledger, self._lanes, served)
        tickets.issue(ledger, self._means.worker_id, self.tickets)
        is_cut_short = len(due) == most or len(served) < len(due)
        self.has_more = is_cut_short or any(at is not None and at <= self._now for _, at in served)

    def _serve(self, queue: Queue, rivals: list[Rival]) -> float | None:
        account, now = queue.account, self._now
        if self._gives_way(queue, rivals) or self._gives_away(queue):
            return None if account.in_flight else now + SOON
        lanes = queues.lanes_in(self._ledger, queue)
        times: list[float | None] = (
            [now] if len(lanes) == queues.LANES_AT_ONCE and lanes[-1].due_at <= now else []
        )
        for lane in lanes:
            if lane.due_at > now or not self._slots:
                times.append(max(lane.due_at, now))
                break
            waited_for, admitted = lane.waits_for, len(self.tickets)
            try:
                due_at = self._serve_lane(queue, lane, rivals)
            except _BudgetShut as shut:
                if len(self.tickets) > admitted and (len(lanes) > 1 or waited_for):
                    self._lanes.append((lane, now))  # to the back of the line
                return shut.until
            self._lanes.append((lane, due_at))
            times.append(due_at)
        soonest = min((at for at in times if at is not None), default=None)
        if soonest is None and not account.in_flight:
            account.holder_id = None
        return soonest

    def _gives_way(self, queue: Queue, rivals: list[Rival]) -> bool:
        """Jobs take turns at a budget. It changes hands only when nothing is in flight."""
        account = queue.account
        had_its_turn = account.held_since <= queue.served_at and account.held_since + SLICE <= self._now
        waiting = [rival for rival in rivals if rival.due_at is not None and rival.due_at <= self._now]
        if not (waiting and had_its_turn and account.holder_id == self._means.worker_id):
            return False
        if not account.in_flight:
            longest = min(waiting, key=lambda rival: rival.due_at or 0.0)
            account.holder_id, account.held_since = self._rival_workers[longest.job_id], self._now
        return True

    def _gives_away(self, queue: Queue) -> bool:
        """A worker that cannot keep up hands budgets to others, each once nothing of it is in flight."""
        account, heirs = queue.account, self._means.heirs
        if not heirs or account.holder_id != self._means.worker_id:
            return False
        if not account.in_flight:
            account.holder_id, account.held_since = heirs.pop(), self._now
        return True

    def _serve_lane(self, queue: Queue, lane: Lane, rivals: list[Rival]) -> float | None:
        ledger, plan, now = self._ledger, self._plan, self._now
        source = plan.sources.get(lane.source_id)
        if source is None:
            return None
        site = plan.site(ledger.db, lane.origin_id, lane.origin, lane.policy_id)
        limits = self._limits(queue, lane, source, site, rivals)
        has_work = lane.queued + ledger.counts[lane.id][TaskState.QUEUED]
        if has_work and not _has_page_limit(source) and not plan.stored.transient:
            # The usual reason to stop, found without a query. A desk's probe need not wait for it.
            self._require_open(queue, limits, charged=False)
        room = min(self._slots, limits.in_flight - queue.account.in_flight)
        tasks = queues.next_tasks(ledger.db, lane, most := max(room, 1) + 1)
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
            policies.drop(self._ledger.db, task)  # another source has read it meanwhile
            return self._now
        if any(ticket.task.url == task.url for ticket in self._under_way() if not ticket.debit):
            return self._now + SOON
        self._require_open(queue, limits, charged=False)
        if later := self._way_out(lane, source, limits):
            return later
        self._issue(queue, lane, site, limits, task, debit=None)
        return self._now

    def _admit_page(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, limits: Limits, task: Task
    ) -> float | None:
        """Returns 0.0 if the task has been dealt with, and the lane's next one may be tried."""
        plan, permission = self._plan, source.permission_for(lane.origin)
        if takedown := plan.takedowns.covering(task.url):
            return self._turn_away(task, TaskState.REMOVED, str(takedown))
        if not plan.job.contact and not urls.is_loopback(lane.host):
            return self._turn_away(task, TaskState.FAILED, "the job needs a contact to ask this host")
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
                return self._turn_away(task, TaskState.DENIED, denial)
        if task.role is Role.PROBE:
            return self._turn_away(task, TaskState.DONE, None)
        if later := self._way_out(lane, source, limits):
            return later
        queue.account.debits += 1
        ticket = self._issue(queue, lane, site, limits, task, queue.account.debits)
        ticket.permission, lane.waits_for = permission, None
        if task.capture_id:
            ticket.earlier = captures.earlier(self._ledger.db, task.capture_id)
        return 0.0

    def _under_way(self) -> Iterable[Ticket]:
        return chain(self._means.in_flight, self.tickets)

    def _limits(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, rivals: list[Rival]
    ) -> Limits:
        own = self._plan.limits(
            source, queue.account.name, None if source.permission_for(lane.origin) else site
        )
        if own != lane.limits or queue.limits is None:
            queues.set_limits(self._ledger, queue, lane, own)
        limits = Limits.from_json(own)
        for other in {queue.limits, *(rival.limits for rival in rivals)}:
            if other and other != own:
                limits = limits.against(Limits.from_json(other))
        return limits

    def _require_open(self, queue: Queue, limits: Limits, *, charged: bool) -> None:
        account, now = queue.account, self._now
        if account.in_flight >= limits.in_flight or account.id in self._departing:
            raise _BudgetShut(None)
        free_at = 0.0
        if charged and limits.quotas:
            spent = {account.id: (account.debits, limits)}
            free_at = budgets.quotas_free_at(self._ledger.db, spent, now)[account.id]
        account.budget = arithmetic.rewound(account.budget, now)
        opens_at = arithmetic.opening(account.budget, limits, now, quota_free_at=free_at).at
        if opens_at > now:
            raise _BudgetShut(None if math.isinf(opens_at) else opens_at)

    def _fresh_since(self, limits: Limits) -> float:
        """A policy file must outlast the gaps after it, or it would be all that is ever fetched."""
        return self._now - max(self._plan.job.robots.refresh, 4 * limits.gap)

    def _ask_for(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, limits: Limits, role: Role, url: str
    ) -> float | None:
        if policies.ask(self._ledger.db, source.id, lane.id, role, url):
            [task] = queues.next_tasks(self._ledger.db, lane, 1)
            return self._admit_policy(queue, lane, source, site, limits, task)
        lane.waits_for = lane.waits_for or urls.path(url).rpartition("/")[2]
        return None

    def _page_limit(self, lane: Lane, source: SourcePlan) -> float | None:
        """0.0 while there is room for one more page."""
        ledger, wishes = self._ledger, source.source
        is_counted = (source.id, None) in self._begun
        if wishes.max_pages and not is_counted and not queues.claim_source(ledger.db, source.id):
            return self._now + SOON
        for limit, host in ((wishes.max_pages, None), (wishes.max_pages_per_host, lane.host)):
            if limit:
                if (source.id, host) not in self._begun:
                    self._begun[source.id, host] = queues.pages_begun(ledger, source.id, host)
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

    def _way_out(self, lane: Lane, source: SourcePlan, limits: Limits) -> float:
        """0.0 if there is an exit to leave by and room at the host's address, else when to look again."""
        if rest := self._means.exits_wait(source.source.region, lane.origin):
            lane.waits_for = NO_EXIT
            return self._now + rest
        gap = 1 / self._plan.job.address_rate.per_second
        if not gap or not limits.on_default_pace:
            return 0.0
        if lane.address_at < self._now - DAY:
            self.look_ups.append(lane)
            self._slots -= 1
            return self._now + LOOK_UP_TIME
        return addresses.take_slot(self._ledger, lane, gap) if lane.address else 0.0

    def _issue(
        self, queue: Queue, lane: Lane, site: Site, limits: Limits, task: Task, debit: int | None
    ) -> Ticket:
        account, now = queue.account, self._now
        if account.holder_id != self._means.worker_id:
            account.holder_id, account.held_since = self._means.worker_id, now
        account.budget = arithmetic.admitted(account.budget, limits, now)
        account.in_flight += 1
        queue.served_at = now
        ticket = Ticket(task, lane, site, account.id, account.name, limits, account.egress, now, debit)
        if limits.in_flight > 1 and arithmetic.needs_departure(account.budget, limits):
            ticket.awaited = True
            self._departing.add(account.id)
        if lane.waits_for in (NO_EXIT, addresses.CROWDED):
            lane.waits_for = None
        self.tickets.append(ticket)
        self._slots -= 1
        return ticket

    def _turn_away(self, task: Task, state: TaskState, reason: str | None) -> float:
        captures.conclude(self._ledger, [Conclusion(task, state, reason)], before=TaskState.QUEUED)
        return 0.0


def _has_page_limit(source: SourcePlan) -> bool:
    return bool(source.source.max_pages or source.source.max_pages_per_host)
