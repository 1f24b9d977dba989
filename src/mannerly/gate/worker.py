"""A worker: one asyncio loop that takes turns at the gate, and sends what is admitted at once."""

import asyncio
import json
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from mannerly.errors import MannerlyError, StoreAway, StoreError
from mannerly.gate.admit import Means
from mannerly.gate.lease import Lease, LeaseLost
from mannerly.gate.send import Arrival, Visitor
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Gate, News, Turn
from mannerly.job import Job
from mannerly.model import Answer, Fault
from mannerly.net.departure import Clearance
from mannerly.net.egress import Exit
from mannerly.net.fetcher import Fetcher
from mannerly.net.sockets import affordable_concurrency
from mannerly.parse import urls
from mannerly.rules.tasks import Finds
from mannerly.rules.verdict import Result, Verdict
from mannerly.store import Database, lanes
from mannerly.store.database import Locked
from mannerly.store.queues import Lane
from mannerly.store.tickets import Ticket
from mannerly.units import spoken_duration

POLL = 0.2
"""Seconds between looks at what other processes may have queued."""
LOCK_PATIENCE = 2.0
SHORTEST_OUTAGE = 10.0
"""A store that is away is waited for as long as `max_wait`, and at least this long."""

_HOLDS_BUDGET = (Result.THROTTLED, Result.CHALLENGED)

log = logging.getLogger("mannerly")


class Worker:
    """Runs until it is stopped. A subclass may give it other work between turns, and an end."""

    def __init__(self, db: Database, job_id: int, settings: Settings) -> None:
        self.db, self.job_id, self.settings = db, job_id, settings
        self.gate = Gate(db, job_id)
        self.is_stopping = False
        self.no_exit_since: float | None = None
        self._concurrency = affordable_concurrency(settings.concurrency)
        self._lease = Lease(db, self.gate.plan.stored)
        self._news = News()
        self._in_flight: set[Ticket] = set()
        self._errands: set[asyncio.Task[None]] = set()
        self._stirred = asyncio.Event()
        self._is_unsure = False
        self._away_since: float | None = None
        self._has_said_away = False
        self._crash: BaseException | None = None

    def stop(self) -> None:
        """Admit nothing more, and end once what is in flight is settled."""
        self.is_stopping = True
        self.stir()

    def stir(self) -> None:
        self._stirred.set()

    def make_visitor(self, fetcher: Fetcher) -> Visitor:
        return Visitor(fetcher)

    def between_turns(self) -> bool:
        """Do other work with the store. Returns whether there is more of it."""
        return False

    def after_turn(self, turn: Turn) -> None:
        """Act on what the turn has committed."""

    def is_finished(self) -> bool:
        """Asked when this worker has nothing in flight."""
        return False

    async def run(self) -> None:
        async with _fetcher_for(self.gate.plan.job, self._concurrency) as fetcher:
            self._visitor = self.make_visitor(fetcher)
            self._lease.take()
            self.db.be_patient(LOCK_PATIENCE)
            try:
                while (next_at := self._patient_step()) is not None:
                    await self._rest_until(next_at)
            finally:
                for errand in self._errands:
                    errand.cancel()
                await asyncio.gather(*self._errands, return_exceptions=True)
                with suppress(StoreError):  # then the lease lapses by itself
                    self._lease.give_back()

    async def _rest_until(self, moment: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(moment - time.monotonic(), POLL), self.stir)
        try:
            await self._stirred.wait()
        finally:
            timer.cancel()
        self._stirred.clear()
        if self._crash:
            raise self._crash

    def _patient_step(self) -> float | None:
        """When to take the next step, or None at the end. Nothing is sent while the store is away."""
        try:
            next_at = self._step()
        except LeaseLost:
            log.warning("This worker was silent for so long that others took over its work. It joins anew.")
            for ticket in self._held():
                ticket.is_void = ticket.withdrawn = True
            self._lease.worker_id = 0
            return 0.0
        except StoreAway as error:
            self.gate.lanes.forget()
            self._is_unsure |= not isinstance(error, Locked)  # to reconcile stops every other worker
            self._away_since = self._away_since or time.monotonic()
            away_for = time.monotonic() - self._away_since
            if away_for > (
                SHORTEST_OUTAGE if self.is_stopping else max(self.settings.max_wait, SHORTEST_OUTAGE)
            ):
                raise
            if away_for > LOCK_PATIENCE and not self._has_said_away:
                log.warning("%s Nothing is sent until it is back.", error)
                self._has_said_away = True
            return time.monotonic() + POLL
        if self._has_said_away:
            log.warning("The store is back.")
        self._away_since, self._has_said_away = None, False
        return next_at

    def _step(self) -> float | None:
        self._keep_lease()
        has_more = not self.is_stopping and self.between_turns()
        turn = self._turn()
        for ticket in turn.tickets:
            self._in_flight.add(ticket)
            self._start(self._visit(ticket))
        for lane in turn.look_ups:
            self._start(self._look_up(lane))
        self.after_turn(turn)
        if not self._errands and not has_more and (self.is_stopping or self.is_finished()):
            # All work seems far away just after the clock has gone back.
            return 0.0 if not self.is_stopping and self._renew_lease() else None
        if has_more:
            return 0.0
        is_full = len(self._errands) >= self._concurrency
        return time.monotonic() + POLL if turn.next_at is None or is_full else turn.next_at

    def _keep_lease(self) -> None:
        if not self._lease.worker_id:
            self._lease.take()
        if self._lease.is_due:
            self._renew_lease()
        if self._is_unsure:
            self.gate.reconcile(self._lease.worker_id, self._held())
            self._is_unsure = False

    def _renew_lease(self) -> bool:
        """Returns whether the store's clock has jumped, in which case every lane is looked at afresh."""
        exits = json.dumps([asdict(health) for health in self._visitor.fetcher.exits()])
        if jump := self._lease.renew(exits, is_full=len(self._held()) >= self._concurrency):
            way = "forward, or the machine slept," if jump > 0 else "back"
            log.warning("The clock jumped %s by %s. The run goes on.", way, spoken_duration(abs(jump)))
            with self.db.transaction(exclusive=True) as now:
                lanes.wake_all(self.db, self.job_id, now)
        return bool(jump)

    def _turn(self) -> Turn:
        slots = 0 if self.is_stopping else max(self._concurrency - len(self._errands), 0)
        try:
            turn = self.gate.turn(self._news, self._means(slots))
        except (MannerlyError, LeaseLost):
            raise
        except Exception:
            if not self._news.arrivals:
                raise
            self._settle_singly()
            turn = self.gate.turn(self._news, self._means(slots))
        self._news = News()
        return turn

    def _settle_singly(self) -> None:
        """One page that cannot be stored must not take its batch with it."""
        while self._news.arrivals:
            arrival = self._news.arrivals[0]
            self.gate.reconcile(self._lease.worker_id, self._held())
            try:
                self.gate.turn(News([arrival]), self._means(0))
            except (MannerlyError, LeaseLost):
                raise
            except Exception as error:
                log.debug("Storing %s failed", arrival.ticket.task.url, exc_info=True)
                arrival.capture, arrival.finds = None, Finds()
                arrival.verdict = Verdict(Result.FAILED, f"it could not be stored: {type(error).__name__}")
                self.gate.turn(News([arrival]), self._means(0))
            del self._news.arrivals[0]

    def _means(self, slots: int) -> Means:
        lease = self._lease
        return Means(lease.worker_id, slots, self._in_flight, self._visitor.fetcher.exits_wait, lease.heirs)

    def _held(self) -> list[Ticket]:
        return [*self._in_flight, *(arrival.ticket for arrival in self._news.arrivals)]

    def _start(self, work: Coroutine[None, None, None]) -> None:
        errand = asyncio.create_task(work)
        self._errands.add(errand)
        errand.add_done_callback(self._end)

    def _end(self, errand: asyncio.Task[None]) -> None:
        self._errands.discard(errand)
        if not errand.cancelled() and (error := errand.exception()):
            self._crash = error
        self.stir()

    async def _visit(self, ticket: Ticket) -> None:
        clearance = Clearance(partial(self._may_leave, ticket), partial(self._has_left, ticket))
        arrival = await self._visitor.visit(self.gate.plan, ticket, clearance)
        self._in_flight.remove(ticket)
        self._news.arrivals.append(arrival)
        self._heed(arrival)

    def _may_leave(self, ticket: Ticket) -> bool:
        return not ticket.withdrawn and self._lease.is_fresh

    def _has_left(self, ticket: Ticket, transit: float) -> None:
        ticket.left, ticket.transit = time.monotonic() - transit, transit
        if ticket.awaited:
            self._news.departures.append(ticket)
            self.stir()

    def _heed(self, arrival: Arrival) -> None:
        if arrival.verdict.result in _HOLDS_BUDGET or arrival.verdict.wait:
            for other in self._in_flight:  # one that is still connecting can be called back
                other.withdrawn |= other.budget_id == arrival.ticket.budget_id
        self._note_exits(arrival.answer)

    def _note_exits(self, answer: Answer) -> None:
        if answer.fault is Fault.NO_EXIT:
            self.no_exit_since = self.no_exit_since or time.monotonic()
        else:
            self.no_exit_since = None

    async def _look_up(self, lane: Lane) -> None:
        address = await self._visitor.fetcher.address(urls.host(f"{lane.origin}/"))
        self._news.addresses.append((lane, address))


def _fetcher_for(job: Job, concurrency: int) -> Fetcher:
    return Fetcher(
        user_agent=job.user_agent,
        timeout=job.timeout,
        connect_timeout=job.connect_timeout,
        concurrency=concurrency,
        exits=[Exit(egress.name, egress.proxy, egress.region) for egress in job.egress],
    )
