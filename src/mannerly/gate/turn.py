"""A turn at the gate: one transaction that settles all that has finished and admits all that may start."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from mannerly.gate import settle
from mannerly.gate.admit import Admission, Means
from mannerly.gate.lease import LeaseLost
from mannerly.gate.plan import Plan
from mannerly.gate.send import Arrival
from mannerly.gate.settle import Settlement
from mannerly.rules import budget as arithmetic
from mannerly.store import Database, addresses, queues, tickets, workers
from mannerly.store.lanes import Lanes
from mannerly.store.ledger import Ledger
from mannerly.store.queues import Lane
from mannerly.store.tickets import Ticket


@dataclass(slots=True)
class News:
    """What a worker has learnt since its last turn."""

    arrivals: list[Arrival] = field(default_factory=list)
    departures: list[Ticket] = field(default_factory=list)
    addresses: list[tuple[Lane, str | None]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.arrivals or self.departures or self.addresses)


@dataclass(slots=True)
class Turn:
    settled: list[Arrival]
    tickets: list[Ticket]
    look_ups: list[Lane]
    next_at: float | None
    """When another turn will find something due, on the monotonic clock."""


class Gate:
    def __init__(self, db: Database, job_id: int) -> None:
        self._db, self._job_id = db, job_id
        self.plan = Plan(db, job_id)
        self.lanes = Lanes(job_id)

    def turn(self, news: News, means: Means) -> Turn:
        db = self._db
        arrivals = [arrival for arrival in news.arrivals if not arrival.ticket.is_void]
        if missing := self.lanes.missing(settle.links_of(arrivals)):
            with db.transaction():
                self.lanes.make(db, missing)
        before = time.monotonic()
        with db.transaction() as now:
            after = time.monotonic()
            roll = workers.roll(db, means.worker_id, self._job_id)
            if not roll.has_lease:
                raise LeaseLost
            if roll.epoch != self.plan.epoch:
                self.reload()
            ledger = Ledger(db, self._job_id, now)
            if news:
                self._take_in(ledger, news, arrivals, now - before)
            admission = Admission(ledger, self.plan, means, roll.rivals)
            if means.slots:
                admission.run()
            ledger.close()
            if ledger.moved_starts:  # its target may have been admitted, and must be read in the new scope
                self.reload()
            due_at = now if admission.has_more else queues.soonest(db, self._job_id, after=now)
        next_at = None if due_at is None else after + due_at - now
        return Turn(arrivals, admission.tickets, admission.look_ups, next_at)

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

    def _take_in(self, ledger: Ledger, news: News, arrivals: list[Arrival], to_store_clock: float) -> None:
        settlement = Settlement(ledger, self.plan, self.lanes, arrivals)
        heard_of = [*news.departures, *(arrival.ticket for arrival in news.arrivals)]
        ledger.lock(
            settlement.lane_ids() | {lane.id for lane, _ in news.addresses},
            {ticket.budget_id for ticket in heard_of},
        )
        for ticket in heard_of:
            if ticket.left is not None:
                # Any error here makes the request seem later than it was, so the next gap is never short.
                ticket.sent_at = ticket.sent_at or min(ticket.left + to_store_clock, ledger.now)
                account = ledger.accounts[ticket.budget_id]
                at_site_by = min(ticket.sent_at + ticket.transit, ledger.now)
                account.budget = arithmetic.departed(
                    account.budget, ticket.limits, ticket.admitted_at, at_site_by
                )
                ledger.wake_queue(account.id)
        for arrival in news.arrivals:
            settle.tell_budget(ledger, self.plan, arrival)
        tickets.close(self._db, [(one.ticket, one.answer, one.verdict) for one in news.arrivals])
        settlement.write()
        addresses.record(ledger, news.addresses)
        ledger.write_wakes()
