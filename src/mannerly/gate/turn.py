"""A turn at the gate: one transaction that settles all that has finished and admits all that may start."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from mannerly.gate import settle
from mannerly.gate.admit import Admission, Capacity
from mannerly.gate.lease import LeaseLost
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult
from mannerly.gate.settle import Settlement
from mannerly.rules import budget as arithmetic
from mannerly.store import Database, queues, tickets, workers
from mannerly.store.lanes import Lanes
from mannerly.store.queues import Lane
from mannerly.store.tickets import Ticket
from mannerly.store.unit import UnitOfWork


@dataclass(slots=True)
class TurnInput:
    """What a worker has learnt since its last turn."""

    results: list[FetchResult] = field(default_factory=list)
    departures: list[Ticket] = field(default_factory=list)
    addresses: list[tuple[Lane, str | None]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.results or self.departures or self.addresses)


@dataclass(slots=True)
class Turn:
    settled: list[FetchResult]
    tickets: list[Ticket]
    look_ups: list[Lane]
    next_at: float | None
    """When another turn will find something due, on the monotonic clock."""


class Gate:
    def __init__(self, db: Database, job_id: int) -> None:
        self._db, self._job_id = db, job_id
        self.plan = Plan(db, job_id)
        self.lanes = Lanes(job_id)

    def turn(self, inputs: TurnInput, capacity: Capacity) -> Turn:
        db = self._db
        results = [fetched for fetched in inputs.results if not fetched.ticket.is_void]
        if missing := self.lanes.missing(settle.links_of(results)):
            with db.transaction():
                self.lanes.make(db, missing)
        before = time.monotonic()
        with db.transaction() as now:
            after = time.monotonic()
            check_lease = workers.check_lease(db, capacity.worker_id, self._job_id)
            if not check_lease.has_lease:
                raise LeaseLost
            if check_lease.epoch != self.plan.epoch:
                self.reload()
            unit = UnitOfWork(db, self._job_id, now)
            if inputs:
                self._take_in(unit, inputs, results, now - before)
            admission = Admission(unit, self.plan, capacity, check_lease.other_queues)
            if capacity.slots:
                admission.run()
            unit.close()
            if unit.moved_starts:  # its target may have been admitted, and must be read in the new scope
                self.reload()
            due_at = now if admission.has_more else queues.soonest(db, self._job_id, after=now)
        next_at = None if due_at is None else after + due_at - now
        return Turn(results, admission.tickets, admission.look_ups, next_at)

    def reload(self) -> None:
        self.plan = Plan(self._db, self._job_id, self.plan)

    def reconcile(self, worker_id: int, held: Collection[Ticket]) -> None:
        """Agree with the store on what is in flight, after a turn that may or may not have committed."""
        self.lanes.forget()
        self.plan = Plan(self._db, self._job_id)
        with self._db.transaction(exclusive=True) as now:
            still_open = tickets.still_open(self._db, worker_id)
            workers.release(self._db, worker_id, now, keep={ticket.request_id for ticket in held})
        for ticket in held:
            if ticket.request_id not in still_open:
                ticket.is_void = ticket.withdrawn = True

    def _take_in(
        self, unit: UnitOfWork, inputs: TurnInput, results: list[FetchResult], to_store_clock: float
    ) -> None:
        settlement = Settlement(unit, self.plan, self.lanes, results)
        heard_of = [*inputs.departures, *(fetched.ticket for fetched in inputs.results)]
        unit.lock(
            settlement.lane_ids() | {lane.id for lane, _ in inputs.addresses},
            {ticket.budget_id for ticket in heard_of},
        )
        for ticket in heard_of:
            if ticket.left is not None:
                # Any error here makes the request seem later than it was, so the next gap is never short.
                ticket.sent_at = ticket.sent_at or min(ticket.left + to_store_clock, unit.now)
                budget = unit.budgets[ticket.budget_id]
                at_site_by = min(ticket.sent_at + ticket.transit, unit.now)
                budget.state = arithmetic.departed(
                    budget.state, ticket.limits, ticket.admitted_at, at_site_by
                )
                unit.wake_queue(budget.id)
        for fetched in inputs.results:
            settle.tell_budget(unit, self.plan, fetched)
        tickets.close(self._db, [(one.ticket, one.response, one.verdict) for one in inputs.results])
        settlement.write()
        queues.record_addresses(unit, inputs.addresses)
        unit.write_wakes()
