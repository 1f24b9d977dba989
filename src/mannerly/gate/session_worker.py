"""The worker behind a session. It makes tasks of calls, sends them, and tells each caller the outcome."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from mannerly.errors import Deferred, NotFetched, Paused, Unreachable
from mannerly.gate.admit import NO_LIVE_PROXY
from mannerly.gate.plan import Plan
from mannerly.gate.request import Call, Download, PendingRequest
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Turn
from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.gate.worker import POLL, Worker
from mannerly.model import BudgetState, Fault, Response, TaskState
from mannerly.net.transport import Request, SendGuard, Transport
from mannerly.parse import urls
from mannerly.rules.tasks import Link, Role
from mannerly.rules.verdict import MAX_ATTEMPTS, Result, Verdict, judge
from mannerly.store import Database, calls
from mannerly.store.tickets import Ticket
from mannerly.store.unit import UnitOfWork
from mannerly.units import spoken_duration

BATCH = 1000

IDEMPOTENT = ("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE")  # RFC 9110 §9.2.2


class SessionWorker(Worker):
    def __init__(self, db: Database, job_id: int, settings: Settings) -> None:
        super().__init__(db, job_id, settings)
        self._inbox: deque[PendingRequest] = deque()
        self._queued: dict[int, PendingRequest] = {}
        self._looked_at = 0.0
        self._has_cancellations = False

    def accept(self, pending: PendingRequest) -> None:
        """Any thread may call this."""
        pending.outcome.add_done_callback(self._notice)
        self._inbox.append(pending)

    def unanswered(self) -> list[PendingRequest]:
        return [*self._inbox, *self._queued.values()]

    def make_sender(self, transport: Transport) -> Sender:
        return SessionSender(transport, self._queued)

    def between_turns(self) -> bool:
        if batch := [self._inbox[index] for index in range(min(len(self._inbox), BATCH))]:
            self._queue(batch)
            for _ in batch:
                self._inbox.popleft()
        if self._has_cancellations:  # before the turn, which would spend an admission on each
            self._has_cancellations = False
            self._close({key: None for key, pending in self._queued.items() if pending.outcome.cancelled()})
        return bool(self._inbox)

    def after_turn(self, turn: Turn) -> None:
        if not self._queued:
            return
        outcomes = {
            task_id: self._outcome(self._queued[task_id], state, reason)
            for task_id, state, reason in calls.ended(self.db, self.job_id)
            if task_id in self._queued
        }
        if time.monotonic() - self._looked_at >= POLL:
            self._looked_at = time.monotonic()
            outcomes = self._hopeless() | outcomes
        self._close(outcomes)

    def _notice(self, outcome: Future[Any]) -> None:
        if outcome.cancelled():
            self._has_cancellations = True

    def _queue(self, batch: list[PendingRequest]) -> None:
        plan, lanes = self.gate.plan, self.gate.lanes
        source_ids = {source.source.name: source.id for source in plan.sources.values()}
        links = [
            (
                source_ids[pending.call.source or plan.job.source[0].name],
                Link(pending.call.shown_url, pending.role, named=pending.call.named),
            )
            for pending in batch
        ]
        if missing := lanes.missing(links):
            with self.db.transaction():
                lanes.make(self.db, missing)
        # No two calls are the same task, so their keys are random.
        calls_ = [(source, lanes.of(source, link.url), os.urandom(16), link) for source, link in links]
        with self.db.transaction() as now:
            unit = UnitOfWork(self.db, self.job_id, now)
            unit.lock({lane_id for _, lane_id, _, _ in calls_})
            task_ids = calls.add(unit, calls_)
            unit.close()
        for pending, task_id, call_ in zip(batch, task_ids, calls_, strict=True):
            pending.lane_id, self._queued[task_id] = call_[1], pending

    def _outcome(self, pending: PendingRequest, state: TaskState, reason: str) -> object:
        if pending.role is Role.PROBE and state in (TaskState.DONE, TaskState.DENIED):
            origin = urls.origin(pending.call.url)
            origin_id, policy_id = calls.origin(self.db, origin)
            return self.gate.plan.site(self.db, origin_id, origin, policy_id)
        return pending.result(state, reason)

    def _hopeless(self) -> dict[int, object]:
        """The calls that nobody waits for, and those that cannot be sent in time."""
        now = self.db.now()
        lanes = {lane.lane_id: lane for lane in calls.waiting(self.db, self.job_id)}
        found = budget_statuses(self.db, self.gate.plan.stored, now, with_work=True)
        budgets = {budget.name: budget for budget in found}
        outcomes: dict[int, object] = {}
        for task_id, pending in self._queued.items():
            lane = lanes.get(pending.lane_id)
            if pending.outcome.cancelled():
                outcomes[task_id] = None
            elif lane and (why := self._obstacle(pending, lane, budgets.get(lane.budget), now)):
                outcomes[task_id] = why
        if any(lane.has_no_policy for lane in lanes.values()):
            calls.ask_policies_afresh(self.db, self.job_id)
        return outcomes

    def _obstacle(
        self, pending: PendingRequest, lane: calls.Waiting, budget: BudgetStatus | None, now: float
    ) -> NotFetched | None:
        max_wait = self.settings.max_wait
        if budget is None:
            return None
        if budget.state is BudgetState.PAUSED:
            advice = f"Once the site allows it, run `mannerly unpause {budget.name}`"
            return Paused(pending.call.shown_url, f"{budget.name} is paused: {budget.reason}. {advice}")
        if budget.is_stuck and budget.until and (wait := budget.until - now) > max_wait:
            why = f"its turn is {spoken_duration(wait)} away: {budget.reason}"
            return Deferred(pending.call.shown_url, why, wait)
        has_no_proxy = self.no_proxy_since and time.monotonic() - self.no_proxy_since > max_wait
        if lane.has_no_policy or (lane.waits_for == NO_LIVE_PROXY and has_no_proxy):
            return Unreachable(
                pending.call.shown_url, str(lane.waits_for if lane.has_no_policy else budget.reason)
            )
        return None

    def _close(self, outcomes: Mapping[int, object]) -> None:
        if not outcomes:
            return
        with self.db.transaction() as now:
            unit = UnitOfWork(self.db, self.job_id, now)
            unit.lock({self._queued[task_id].lane_id for task_id in outcomes})
            removed = calls.remove(unit, list(outcomes))
            unit.close()
        for task_id in removed:
            self._queued.pop(task_id).end(outcomes[task_id])


class SessionSender(Sender):
    """Sends calls, and policy files as any sender does. It keeps no page."""

    def __init__(self, transport: Transport, pending: Mapping[int, PendingRequest]) -> None:
        super().__init__(transport)
        self._pending = pending

    async def send(self, plan: Plan, ticket: Ticket, guard: SendGuard) -> FetchResult:
        if ticket.task.role is not Role.OWN:
            return await super().send(plan, ticket, guard)
        pending = self._pending.get(ticket.task.id)
        if pending is None or pending.is_spent or pending.outcome.done():
            return FetchResult(
                ticket, Response(), Verdict(Result.FAILED, "its caller no longer waits for it")
            )
        call = pending.call
        request = self._request_for(plan, ticket, call, guard)
        pending.is_spent = call.method not in IDEMPOTENT
        if pending.is_download:
            response, verdict = await self._download(pending, request)
        else:
            response = await self._fetch(request, call.patience)
            verdict = _judge(response, call)
        if _was_not_acted_on(response, verdict):
            pending.is_spent = False
        elif pending.is_spent and verdict.result in (Result.ERROR, Result.THROTTLED):
            ticket.task.attempts = MAX_ATTEMPTS
        pending.response, pending.verdict = response, verdict
        return FetchResult(ticket, response, verdict, revision=plan.sources[ticket.task.source_id].revision)

    def _request_for(self, plan: Plan, ticket: Ticket, call: Call, guard: SendGuard) -> Request:
        as_called = replace(ticket, task=replace(ticket.task, url=call.url))
        request = self.request(plan, plan.sources[ticket.task.source_id], as_called, guard)
        request.method, request.body, request.wants = call.method, call.body, None
        theirs = {name.lower() for name in call.headers}
        ours = {name: value for name, value in request.headers.items() if name.lower() not in theirs}
        request.headers = {**ours, **call.headers}
        request.max_size = call.max_size or plan.job.max_size
        request.jar = request.jar if call.keeps_cookies else None
        return request

    async def _fetch(self, request: Request, patience: float | None) -> Response:
        """The caller's patience covers the wait for the response's head. Its body has the job's timeout."""

        def has_begun(_content_type: str) -> bool:
            if not limit.expired():
                limit.reschedule(None)
            return True

        started = time.monotonic()
        try:
            async with asyncio.timeout(patience) as limit:
                return await self.transport.fetch(replace(request, wants=has_begun))
        except TimeoutError:
            detail = f"no answer within {patience:g} s"
            return Response(fault=Fault.TIMEOUT, detail=detail, elapsed=time.monotonic() - started)

    async def _download(self, pending: PendingRequest, request: Request) -> tuple[Response, Verdict]:
        async with self.transport.stream(request) as (response, chunks):
            verdict = _judge(response, pending.call)
            if verdict.result is Result.DONE and not pending.outcome.done():
                pending.end(download := Download(response, chunks))
                if not pending.outcome.cancelled():
                    await download.is_over.wait()
        return response, verdict


def _was_not_acted_on(response: Response, verdict: Verdict) -> bool:
    """Any error may come with Retry-After, but only some statuses say that the request was turned down."""
    if verdict.result is Result.THROTTLED:
        return response.status in (403, 429, 503)
    return verdict.result in (Result.NOT_SENT, Result.CHALLENGED)


def _judge(response: Response, call: Call) -> Verdict:
    asked_for_part = response.status == 206 and any(name.lower() == "range" for name in call.headers)
    return judge(replace(response, status=200) if asked_for_part else response, call.url, time.time())
