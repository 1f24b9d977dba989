"""A turn at the gate: one transaction that settles all that has finished and admits all that may start."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain

from mannerly.gate import parts, settle
from mannerly.gate.admit import Capacity
from mannerly.gate.lease import LeaseLost
from mannerly.gate.plan import Plan
from mannerly.gate.schedule import Scheduler
from mannerly.gate.send import FetchResult
from mannerly.gate.settle import Settlement
from mannerly.rules.tasks import Link, Task
from mannerly.store import Database, calls, queues, tickets, workers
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
    calls: list[tuple[int, Link]] = field(default_factory=list)
    """A session's new requests, each with its source's id."""
    given_up: dict[int, int] = field(default_factory=dict)
    """The tasks of a session that nobody waits for any more, each with its lane's id."""
    answers: list[FetchResult] = field(default_factory=list)
    """Responses that settle no task: a page's that is yet to be rendered, and those that it asks for."""
    parts: dict[int, list[Task]] = field(default_factory=dict)
    """By lane: what such pages ask for."""

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)


@dataclass(slots=True)
class Turn:
    next_at: float | None
    """When another turn will find something due, on the monotonic clock."""
    settled: Sequence[FetchResult] = ()
    tickets: Sequence[Ticket] = ()
    look_ups: Sequence[Lane] = ()
    queued: Sequence[tuple[int, int]] = ()
    """A task's and a lane's id for each of the calls."""
    ended: Sequence[calls.Ended] = ()
    """The calls whose tasks are deleted."""
    rulings: Sequence[parts.Ruling] = ()


class Gate:
    def __init__(self, db: Database, job_id: int) -> None:
        self._db, self._job_id = db, job_id
        self.plan = Plan(db, job_id)
        self.lanes = Lanes(job_id)

    def turn(self, inputs: TurnInput, capacity: Capacity) -> Turn:
        db = self._db
        if not inputs and (idle := self._idle_turn(capacity)):
            return idle
        results = [fetched for fetched in inputs.results if not fetched.ticket.is_void]
        if missing := self.lanes.missing(chain(settle.links_of(results), inputs.calls)):
            with db.transaction():
                self.lanes.make(db, missing)
        before = time.monotonic()
        with db.transaction() as now:
            after = time.monotonic()
            lease = workers.check_lease(db, capacity.worker_id, self._job_id)
            if not lease.has_lease:
                raise LeaseLost
            if lease.epoch != self.plan.epoch:
                self.reload()
            unit, turn = UnitOfWork(db, self._job_id, now), Turn(None, results)
            if inputs:
                self._take_in(unit, inputs, turn, now - before)
            scheduler = Scheduler(unit, self.plan, capacity, lease.other_jobs)
            turn.rulings = [
                one for lane in inputs.parts.values() for one in parts.admit(unit, scheduler, lane)
            ]
            scheduler.run()
            if self.plan.stored.transient:
                turn.ended = [*turn.ended, *calls.pop_ended(unit)]
            unit.close()
            if unit.moved_starts:  # its target may have been admitted, and must be read in the new scope
                self.reload()
            due_at = now if scheduler.has_more else queues.soonest(db, self._job_id, after=now)
        turn.tickets, turn.look_ups = scheduler.admission.tickets, scheduler.admission.look_ups
        turn.next_at = None if due_at is None else after + due_at - now
        return turn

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

    def _idle_turn(self, capacity: Capacity) -> Turn | None:
        """With nothing to settle, it takes no transaction to find that nothing is due."""
        due_at = queues.soonest(self._db, self._job_id) if capacity.slots else None
        if due_at is None:
            return Turn(None)
        wait = due_at - self._db.now()
        return Turn(time.monotonic() + wait) if wait > 0 else None

    def _take_in(self, unit: UnitOfWork, inputs: TurnInput, turn: Turn, to_store_clock: float) -> None:
        settlement = Settlement(unit, self.plan, self.lanes, turn.settled)
        fresh = [fetched for fetched in inputs.results if not fetched.ticket.is_answered]
        heard_of = [*inputs.departures, *(fetched.ticket for fetched in chain(fresh, inputs.answers))]
        new_calls = [(source, self.lanes.of(source, link.url), link) for source, link in inputs.calls]
        unit.lock(
            settlement.lane_ids().union(
                (lane.id for lane, _ in inputs.addresses),
                (lane_id for _, lane_id, _ in new_calls),
                inputs.given_up.values(),
                inputs.parts,
                (fetched.ticket.lane.id for fetched in inputs.answers),
            ),
            {ticket.budget_id for ticket in heard_of},
        )
        for ticket in heard_of:
            settle.note_departure(unit, ticket, to_store_clock)
        for fetched in chain(inputs.answers, fresh):
            settle.tell_budget(unit, self.plan, fetched)
        for one in inputs.answers:
            if tickets.answer(self._db, one.ticket, one.response, one.verdict):
                unit.budgets[one.ticket.budget_id].in_flight -= 1
        tickets.close(self._db, [(one.ticket, one.response, one.verdict) for one in fresh])
        tickets.close_answered(
            self._db, [one.ticket.request_id for one in turn.settled if one.ticket.is_answered]
        )
        settlement.write()
        queues.record_addresses(unit, inputs.addresses)
        if self.plan.stored.transient:
            turn.queued, turn.ended = calls.add(unit, new_calls), calls.pop(unit, list(inputs.given_up))
        unit.write_wakes()
