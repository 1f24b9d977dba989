"""Which budgets, lanes and tasks are put to admission in a turn, and when each is next worth a look."""

import time

from mannerly.gate.admit import (
    SOON,
    Admission,
    Admitted,
    BudgetClosed,
    Capacity,
    NotBefore,
    OpenLane,
    Parked,
    Rejected,
)
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.rules.limits import Limits
from mannerly.rules.site import Site
from mannerly.rules.tasks import POLICY_ROLES
from mannerly.store import queues, tickets
from mannerly.store.queues import Lane, OtherQueue, Queue
from mannerly.store.unit import UnitOfWork

MOST_QUEUES = 256
LONGEST_TURN = 0.25
"""Seconds of admitting. Meanwhile a worker reads no response, and others wait for its budgets."""
SLICE = 1.0
"""Seconds for which a worker keeps a budget that another job is waiting for."""
LONGEST_REST = 600.0
"""No retry is delayed this long. One that seems to be was put off before the clock went back."""


class Scheduler:
    def __init__(self, unit: UnitOfWork, plan: Plan, capacity: Capacity, other_jobs: dict[int, int]) -> None:
        self.admission = Admission(unit, plan, capacity)
        self.has_more = False
        """Something else may be due already."""
        self._unit, self._plan, self._capacity, self._other_jobs = unit, plan, capacity, other_jobs
        self._now = unit.now
        self._lanes: list[tuple[Lane, float | None]] = []

    def run(self) -> None:
        if self.admission.slots > 0:
            self._serve_due()
        tickets.issue(self._unit, self._capacity.worker_id, self.admission.tickets)

    def open(self, lane_id: int) -> OpenLane | None:
        """A locked lane, out of its turn. None if its source has left the job."""
        unit, plan = self._unit, self._plan
        queue, lane = queues.open_lane(unit, lane_id)
        if not (source := plan.sources.get(lane.source_id)):
            return None
        site = plan.site(unit.db, lane.origin_id, lane.origin, lane.policy_id)
        others = queues.other_queues(unit.db, [queue.budget.id], list(self._other_jobs))
        limits = self._limits(queue, lane, source, site, others.get(queue.budget.id, []))
        return OpenLane(queue, lane, source, site, limits)

    def is_held_by_another(self, queue: Queue) -> bool:
        """A budget changes hands only when nothing is in flight, and another job keeps it for its turn."""
        budget = queue.budget
        if budget.holder_id in (None, self._capacity.worker_id):
            return False
        is_their_turn = (
            budget.held_since + SLICE > self._now and budget.holder_id in self._other_jobs.values()
        )
        return bool(budget.in_flight) or is_their_turn

    def _serve_due(self) -> None:
        unit, admission = self._unit, self.admission
        most = min(admission.slots + 16, MOST_QUEUES)
        due = queues.claim_due(unit, self._capacity.worker_id, most)
        others = queues.other_queues(unit.db, [queue.budget.id for queue in due], list(self._other_jobs))
        served, deadline = [], time.monotonic() + LONGEST_TURN
        for queue in due:
            served.append((queue, self._serve(queue, others.get(queue.budget.id, []))))
            if not admission.slots or time.monotonic() > deadline:
                break
        queues.reschedule(unit, self._lanes, served)
        is_cut_short = len(due) == most or len(served) < len(due)
        self.has_more = is_cut_short or any(at is not None and at <= self._now for _, at in served)

    def _serve(self, queue: Queue, others: list[OtherQueue]) -> float | None:
        """Returns when the queue is next due, or None if it waits until something wakes it."""
        budget, admission, now = queue.budget, self.admission, self._now
        if self._gives_way(queue, others) or self._gives_away(queue):
            return None if budget.in_flight else now + SOON
        lanes = queues.lanes_in(self._unit, queue)
        times = [now] if len(lanes) == queues.LANES_AT_ONCE and lanes[-1].due_at <= now else []
        for lane in lanes:
            if lane.due_at > now or not admission.slots:
                times.append(max(lane.due_at, now))
                break
            waited_for, admitted = lane.waits_for, len(admission.tickets)
            match self._serve_lane(queue, lane, others):
                case BudgetClosed(until):
                    if len(admission.tickets) > admitted and (len(lanes) > 1 or waited_for):
                        self._lanes.append((lane, now))  # to the back of the line
                    return until
                case NotBefore(at):
                    self._lanes.append((lane, at))
                    times.append(at)
                case Parked():
                    self._lanes.append((lane, None))
        if not times and not budget.in_flight:
            budget.holder_id = None
        return min(times, default=None)

    def _serve_lane(
        self, queue: Queue, lane: Lane, others: list[OtherQueue]
    ) -> NotBefore | Parked | BudgetClosed:
        unit, plan, admission, now = self._unit, self._plan, self.admission, self._now
        source = plan.sources.get(lane.source_id)
        if source is None:
            return Parked()
        site = plan.site(unit.db, lane.origin_id, lane.origin, lane.policy_id)
        at = OpenLane(queue, lane, source, site, self._limits(queue, lane, source, site, others))
        has_work = lane.queued + unit.counts[lane.id][TaskState.QUEUED]
        # The usual reason to stop, found without a query. A session's probe need not wait for it.
        may_stop_early = has_work and not source.has_page_limit and not plan.stored.transient
        if may_stop_early and (closed := admission.check_budget(at, charged=False)):
            return closed
        room = min(admission.slots, at.limits.in_flight - queue.budget.in_flight)
        tasks = queues.next_tasks(unit.db, lane, most := max(room, 1) + 1)
        for task in tasks:
            if now < task.due_at <= now + LONGEST_REST:
                return NotBefore(task.due_at)
            if not admission.slots:
                return NotBefore(now)
            decision = admission.decide(at, task)
            if not isinstance(decision, Admitted | Rejected):
                return decision
            if isinstance(decision, Admitted) and decision.ticket.task.role in POLICY_ROLES:
                return NotBefore(now)
        return NotBefore(now) if len(tasks) == most else Parked()

    def _limits(
        self, queue: Queue, lane: Lane, source: SourcePlan, site: Site, others: list[OtherQueue]
    ) -> Limits:
        own = self._plan.limits(
            source, queue.budget.name, None if source.permission_for(lane.origin) else site
        )
        if own != lane.limits or queue.limits is None:
            queues.set_limits(self._unit, queue, lane, own)
        limits = Limits.from_json(own)
        for other in {queue.limits, *(other.limits for other in others)}:
            if other and other != own:
                limits = limits.against(Limits.from_json(other))
        return limits

    def _gives_way(self, queue: Queue, others: list[OtherQueue]) -> bool:
        """Jobs take turns at a budget. It changes hands only when nothing is in flight."""
        budget = queue.budget
        had_its_turn = budget.held_since <= queue.served_at and budget.held_since + SLICE <= self._now
        waiting = [other for other in others if other.due_at is not None and other.due_at <= self._now]
        if not (waiting and had_its_turn and budget.holder_id == self._capacity.worker_id):
            return False
        if not budget.in_flight:
            longest = min(waiting, key=lambda other: other.due_at or 0.0)
            budget.holder_id, budget.held_since = self._other_jobs[longest.job_id], self._now
        return True

    def _gives_away(self, queue: Queue) -> bool:
        """A worker that cannot keep up hands budgets to others, each once nothing of it is in flight."""
        budget, handover_targets = queue.budget, self._capacity.handover_targets
        if not handover_targets or budget.holder_id != self._capacity.worker_id:
            return False
        if not budget.in_flight:
            budget.holder_id, budget.held_since = handover_targets.pop(), self._now
        return True
