"""A worker: one asyncio loop that takes turns at the gate, and sends what is admitted at once."""

import asyncio
import json
import logging
import time
from collections.abc import Coroutine, Sequence
from contextlib import aclosing, suppress
from dataclasses import asdict
from functools import partial

from mannerly.errors import MachineError, MannerlyError, StoreAway, StoreError
from mannerly.gate.admit import Capacity
from mannerly.gate.lease import Lease, LeaseLost
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.settings import Settings
from mannerly.gate.side_thread import SideThread
from mannerly.gate.turn import Gate, Turn, TurnInput
from mannerly.gate.withdraw import TRUSTED_FOR, is_still_allowed
from mannerly.job import Job
from mannerly.model import Fault, Response
from mannerly.net.egress import ProxyConfig
from mannerly.net.http.transport import HttpTransport
from mannerly.net.memory import OUT_OF_MEMORY
from mannerly.net.open_files import affordable_concurrency
from mannerly.net.resolver import PROVEN_NAMES
from mannerly.net.transport import SendGuard, Transport
from mannerly.parse import urls
from mannerly.rules.tasks import ParseResult, Role
from mannerly.rules.verdict import Result, Verdict
from mannerly.store import Database, lanes, overview
from mannerly.store.database import Locked
from mannerly.store.queues import Lane
from mannerly.store.tickets import Ticket
from mannerly.store.unit import transaction
from mannerly.units import spoken_duration

POLL = 0.2
"""Seconds between looks at what other processes may have queued."""
LOCK_PATIENCE = 2.0
SHORTEST_OUTAGE = 10.0
"""A store that is away is waited for as long as `max_wait`, and at least this long."""

_HOLDS_BUDGET = (Result.THROTTLED, Result.CHALLENGED)
_MAY_HOLD_BUDGET = (Result.REFUSED, Result.ERROR)

log = logging.getLogger("mannerly")


class Worker:
    """Runs until it is stopped. A subclass may give it other work between turns, and an end."""

    def __init__(self, db: Database, job_id: int, settings: Settings) -> None:
        self.db, self.job_id, self.settings = db, job_id, settings
        self.gate = Gate(db, job_id)
        self.served = overview.served_hosts(db, job_id, PROVEN_NAMES)
        self.is_stopping = False
        self.no_proxy_since: float | None = None
        self._concurrency = affordable_concurrency(settings.concurrency)
        self._lease = Lease(db, self.gate.plan.stored)
        self._inputs = TurnInput()
        self._side = SideThread("reader", db)
        self._in_flight: set[Ticket] = set()
        self._running: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._is_unsure = False
        self._away_since: float | None = None
        self._has_said_away = False
        self._crash: BaseException | None = None

    def stop(self) -> None:
        """Admit nothing more, and end once what is in flight is settled."""
        self.is_stopping = True
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def make_sender(self, transport: Transport) -> Sender:
        return Sender(transport, self._side)

    def between_turns(self) -> bool:
        """Do other work with the store. Returns whether there is more of it."""
        return False

    def after_turn(self, turn: Turn) -> None:
        """Act on what the turn has committed."""

    def after_doubt(self) -> None:
        """A turn may have committed without `after_turn`."""

    def deliver(self, plan: Plan, fetched: FetchResult) -> None:
        """Hand a response to the next turn."""
        self._inputs.results.append(fetched)

    def has_room(self) -> bool:
        """Whether more may be admitted."""
        return True

    def is_finished(self) -> bool:
        """Asked when this worker has nothing in flight."""
        return False

    async def run(self) -> None:
        async with aclosing(_transport_for(self.gate.plan.job, self._concurrency, self.served)) as transport:
            self._sender = self.make_sender(transport)
            self._lease.take()
            self.db.set_lock_timeout(LOCK_PATIENCE)
            try:
                while (next_at := self._patient_step()) is not None:
                    await self._rest_until(next_at)
            finally:
                for task in self._running:
                    task.cancel()
                await asyncio.gather(*self._running, return_exceptions=True)
                self._side.close()
                with suppress(StoreError):  # then the lease lapses by itself
                    self._lease.give_back()

    async def _rest_until(self, moment: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(moment - time.monotonic(), POLL), self.wake)
        try:
            await self._woken.wait()
        finally:
            timer.cancel()
        self._woken.clear()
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
        if not self._running and not has_more and (self.is_stopping or self.is_finished()):
            # All work seems far away just after the clock has gone back.
            return 0.0 if not self.is_stopping and self._renew_lease() else None
        if has_more:
            return 0.0
        is_full = len(self._running) >= self._concurrency
        return time.monotonic() + POLL if turn.next_at is None or is_full else turn.next_at

    def _keep_lease(self) -> None:
        if not self._lease.worker_id:
            self._lease.take()
        if self._lease.is_due:
            self._renew_lease()
        if self._is_unsure:
            self.gate.reconcile(self._lease.worker_id, self._held())
            self.after_doubt()
            self._is_unsure = False

    def _renew_lease(self) -> bool:
        """Returns whether the store's clock has jumped, in which case every lane is looked at afresh."""
        proxies = json.dumps([asdict(health) for health in self._sender.transport.proxies()])
        if jump := self._lease.renew(proxies, is_full=len(self._held()) >= self._concurrency):
            way = "forward, or the machine slept," if jump > 0 else "back"
            log.warning("The clock jumped %s by %s. The run goes on.", way, spoken_duration(abs(jump)))
            with transaction(self.db, exclusive=True) as unit:
                lanes.wake_all(unit, self.job_id)
        return bool(jump)

    def _turn(self) -> Turn:
        is_open = not self.is_stopping and self.has_room()
        slots = max(self._concurrency - len(self._running), 0) if is_open else 0
        try:
            turn = self.gate.turn(self._inputs, self._capacity(slots))
        except Exception as error:
            if not (self._inputs.results and _may_be_due_to_a_page(error)):
                raise
            self._settle_singly()
            turn = self.gate.turn(self._inputs, self._capacity(slots))
        self._inputs, issued = TurnInput(), time.monotonic()
        for ticket in turn.tickets:
            ticket.issued = issued
            self._in_flight.add(ticket)
            self._start(self._send(self.gate.plan, ticket))
        for lane in turn.look_ups:
            self._start(self._look_up(lane))
        self.after_turn(turn)
        return turn

    def _settle_singly(self) -> None:
        """One page that cannot be stored must not take its batch with it."""
        while self._inputs.results:
            fetched = self._inputs.results[0]
            self.gate.reconcile(self._lease.worker_id, self._held())
            try:
                turn = self.gate.turn(TurnInput([fetched]), self._capacity(0))
            except Exception as error:
                if not _may_be_due_to_a_page(error):
                    raise
                log.debug("Storing %s failed", fetched.ticket.task.url, exc_info=True)
                fetched.capture, fetched.parsed = None, ParseResult()
                fetched.verdict = Verdict(Result.FAILED, f"it could not be stored: {type(error).__name__}")
                turn = self.gate.turn(TurnInput([fetched]), self._capacity(0))
            del self._inputs.results[0]
            self.after_turn(turn)

    def _capacity(self, slots: int) -> Capacity:
        lease = self._lease
        return Capacity(
            *(lease.worker_id, slots, self._in_flight, self._sender.transport.proxy_wait),
            *(lease.handover_targets, self._sender.tokens),
        )

    def _held(self) -> list[Ticket]:
        return [*self._in_flight, *(fetched.ticket for fetched in self._unsettled())]

    def _unsettled(self) -> list[FetchResult]:
        return self._inputs.results + self._inputs.answers

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._crash = error
        self.wake()

    async def _send(self, plan: Plan, ticket: Ticket) -> None:
        guard = SendGuard(partial(self._may_leave, plan, ticket), partial(self._has_left, ticket))
        fetched = await self._sender.send(plan, ticket, guard, self._heed)
        self._in_flight.remove(ticket)
        self.deliver(plan, fetched)

    def _may_leave(self, plan: Plan, ticket: Ticket) -> bool:
        if ticket.withdrawn or not self._lease.is_fresh:
            return False
        if not ticket.is_in_doubt:
            return time.monotonic() - ticket.issued < TRUSTED_FOR or is_still_allowed(self.db, plan, ticket)
        unsettled = (one for one in self._unsettled() if one.ticket.budget_id == ticket.budget_id)
        return not any(map(_casts_doubt, unsettled)) and is_still_allowed(self.db, plan, ticket)

    def _has_left(self, ticket: Ticket, transit: float) -> None:
        ticket.left, ticket.transit = time.monotonic() - transit, transit
        if ticket.awaited:
            self._inputs.departures.append(ticket)
            self.wake()

    def _heed(self, fetched: FetchResult) -> None:
        """If this response may close its budget, withdraw the requests that are still connecting."""
        ticket, verdict = fetched.ticket, fetched.verdict
        ticket.brings_wait = verdict.result in _HOLDS_BUDGET or bool(verdict.wait)
        if ticket.brings_wait or _casts_doubt(fetched):
            for other in self._in_flight:
                if other.budget_id == ticket.budget_id:
                    other.withdrawn |= ticket.brings_wait
                    other.is_in_doubt = True
        self._note_proxies(fetched.response)

    def _note_proxies(self, response: Response) -> None:
        if response.fault is Fault.NO_LIVE_PROXY:
            self.no_proxy_since = self.no_proxy_since or time.monotonic()
        else:
            self.no_proxy_since = None

    async def _look_up(self, lane: Lane) -> None:
        address = await self._sender.transport.address(urls.host(f"{lane.origin}/"))
        self._inputs.addresses.append((lane, address))


def _may_be_due_to_a_page(error: Exception) -> bool:
    if isinstance(error, MemoryError):
        raise MachineError(OUT_OF_MEMORY) from None
    return not isinstance(error, MannerlyError | LeaseLost)


def _casts_doubt(fetched: FetchResult) -> bool:
    """Whether it may lead to a pause, a backoff or new rules."""
    return fetched.verdict.result in _MAY_HOLD_BUDGET or fetched.ticket.task.role is Role.ROBOTS


def _transport_for(job: Job, concurrency: int, served: Sequence[str]) -> Transport:
    return HttpTransport(
        user_agent=job.user_agent,
        timeout=job.timeout,
        connect_timeout=job.connect_timeout,
        concurrency=concurrency,
        exits=[ProxyConfig(egress.name, egress.proxy, egress.region) for egress in job.egress],
        served=served,
    )
