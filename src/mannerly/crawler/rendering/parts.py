"""The requests of the pages that a worker is rendering: they wait here for the gate, and are retried."""

import asyncio
import random
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mannerly.errors import Deferred, Denied, NotFetched, Paused, Unreachable
from mannerly.gate.admit import SOON
from mannerly.gate.parts import Ruling
from mannerly.gate.request import Call
from mannerly.gate.send import FetchResult
from mannerly.gate.session_sender import IDEMPOTENT
from mannerly.gate.turn import Gate, Turn
from mannerly.model import Fault, RequestSpec, Response, TaskState
from mannerly.rules.budget import retry_delay
from mannerly.rules.tasks import POLICY_ROLES, Link, Role, Task
from mannerly.rules.verdict import Result, Verdict, next_state
from mannerly.store import Database
from mannerly.store.tickets import Ticket
from mannerly.units import spoken_duration

POLICY_PATIENCE = 120.0
"""Seconds for which a request waits for a policy file or a proxy, if `max_wait` is shorter."""
DEAD_FOR = 600.0
"""Seconds for which a host that cannot be reached at all is not tried again."""


class SiteIsClosed(Exception):
    """The page's own budget will not open in time. The page waits in the queue, like any other."""


@dataclass(slots=True, eq=False)
class Part:
    call: Call
    task: Task
    page: Ticket
    outcome: asyncio.Future[FetchResult] = field(default_factory=asyncio.Future)
    stalled_since: float | None = None


class Parts:
    def __init__(self, db: Database, gate: Gate, max_wait: float, wake: Callable[[], None]) -> None:
        self._db, self._gate, self._max_wait, self._wake = db, gate, max_wait, wake
        self._waiting: list[Part] = []
        self.admitted: dict[Ticket, Part] = {}
        self.awaits_policy = False
        self._rests_until: dict[int, float] = {}
        """By lane."""
        self._dead: dict[int, tuple[float, Verdict]] = {}

    async def send(self, page: Ticket, call: Call) -> Response:
        """One hop, with the gate's retries. Raises NotFetched or SiteIsClosed."""
        url, spec = call.shown_url, RequestSpec(call.method)
        # No stored task has such an id. By it a budget tells one broken URL from a host that is down.
        task = Task(-1 - zlib.crc32(url.encode()), page.task.source_id, 0, url, Role.PART, spec=spec)
        while True:
            self._waiting.append(part := Part(call, task, page))
            self._wake()
            fetched = await part.outcome
            response, verdict = fetched.response, fetched.verdict
            end = next_state(task, verdict)
            may_repeat = call.method in IDEMPOTENT or verdict.result is not Result.ERROR
            if end.state is not TaskState.QUEUED or not may_repeat:
                return _usable(url, response, verdict)
            task.attempts, task.throttles = end.attempts, end.throttles
            if verdict.result in (Result.ERROR, Result.NOT_SENT):
                await asyncio.sleep(retry_delay(end.attempts, random.random()))

    def due(self) -> dict[int, list[Task]]:
        """By lane, for the next turn."""
        self._waiting = [part for part in self._waiting if not part.outcome.done()]
        lanes, now = self._gate.lanes, time.monotonic()
        if missing := lanes.missing(
            (one.task.source_id, Link(one.task.url, Role.PART)) for one in self._waiting
        ):
            with self._db.transaction():
                lanes.make(self._db, missing)
        self._rests_until = {lane: until for lane, until in self._rests_until.items() if until > now}
        self._dead = {lane: dead for lane, dead in self._dead.items() if dead[0] > now}
        due = defaultdict(list)
        for part in self._waiting:
            task = part.task
            task.lane_id = lanes.of(task.source_id, task.url)
            if dead := self._dead.get(task.lane_id):
                part.outcome.set_exception(_error(task.url, dead[1]))
            elif task.lane_id not in self._rests_until:
                due[task.lane_id].append(task)
        return due

    def hurry(self, lane_ids: Iterable[int]) -> None:
        for lane_id in lane_ids:
            self._rests_until.pop(lane_id, None)

    def after_turn(self, turn: Turn) -> None:
        now = time.monotonic()
        by_task = {id(part.task): part for part in self._waiting}
        for ticket in turn.tickets:
            if ticket.task.role is Role.PART:
                self.admitted[ticket] = part = by_task[id(ticket.task)]
                self._waiting.remove(part)
        for ruling in turn.rulings:
            self._heed(by_task[id(ruling.task)], ruling, now)
        for fetched in turn.settled:
            task = fetched.ticket.task
            if task.role in POLICY_ROLES and fetched.verdict.result in (Result.FAILED, Result.BARRED):
                self._dead[task.trail.subject] = now + DEAD_FOR, fetched.verdict
        self.awaits_policy = any(part.stalled_since for part in self._waiting)
        if self._waiting:
            soonest = min(self._rests_until.get(part.task.lane_id, now + SOON) for part in self._waiting)
            turn.next_at = min(turn.next_at or soonest, soonest)

    def answer(self, fetched: FetchResult) -> None:
        outcome = self.admitted.pop(fetched.ticket).outcome
        if not outcome.done():
            outcome.set_result(fetched)

    def _heed(self, part: Part, ruling: Ruling, now: float) -> None:
        url, refusal = part.task.url, ruling.refusal
        part.stalled_since = (part.stalled_since or now) if ruling.awaits_policy else None
        if not ruling.awaits_policy and ruling.wait > max(self._max_wait, 1.0):
            refusal = Deferred(url, f"its turn is {spoken_duration(ruling.wait)} away", ruling.wait)
        elif part.stalled_since and now - part.stalled_since > max(self._max_wait, POLICY_PATIENCE):
            refusal = Unreachable(url, "its robots.txt or a proxy did not answer in time")
        if not refusal:
            self._rests_until[part.task.lane_id] = now + ruling.wait
        elif isinstance(refusal, Paused | Deferred) and ruling.budget_id == part.page.budget_id:
            part.outcome.set_exception(SiteIsClosed(refusal.reason))
        else:
            part.outcome.set_exception(refusal)


def _usable(url: str, response: Response, verdict: Verdict) -> Response:
    """Any whole response is the page's to judge, an error status too."""
    if response.status is None or response.fault:
        raise _error(url, verdict, timed_out=response.fault is Fault.TIMEOUT)
    return response


def _error(url: str, verdict: Verdict, *, timed_out: bool = False) -> NotFetched:
    if verdict.result is Result.BARRED:
        return Denied(url, verdict.reason)
    return Unreachable(url, verdict.reason, timed_out=timed_out)
