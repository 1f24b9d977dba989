"""The worker behind a session. It makes tasks of calls, and tells each caller the outcome.

A call costs two transactions: one turn queues and admits it, and another settles and deletes it.
"""

import time
from collections import deque
from concurrent.futures import Future
from typing import Any

from mannerly.errors import Deferred, NotFetched, Paused, Unreachable
from mannerly.gate.request import PendingRequest
from mannerly.gate.send import Sender
from mannerly.gate.session_sender import SessionSender
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Turn
from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.gate.worker import POLL, Worker
from mannerly.model import BudgetState, RequestSpec, TaskState
from mannerly.net.transport import Transport
from mannerly.parse import urls
from mannerly.rules.reasons import Code, code_of
from mannerly.rules.tasks import Link, Role
from mannerly.store import Database, calls
from mannerly.units import spoken_duration

BATCH = 1000
LONGEST_HOLD = 2.0
"""A call whose budget opens within so many seconds waits in memory: queueing it now would cost a turn."""


class SessionWorker(Worker):
    def __init__(self, db: Database, job_id: int, settings: Settings) -> None:
        super().__init__(db, job_id, settings)
        self._inbox: deque[PendingRequest] = deque()
        self._held_back: list[PendingRequest] = []
        self._entering: list[PendingRequest] = []
        """Those that the next turn queues."""
        self._queued: dict[int, PendingRequest] = {}
        self._obstacles: dict[int, NotFetched] = {}
        self._opens_at: dict[str, float] = {}
        """By origin, on the monotonic clock."""
        self._looked_at = 0.0
        self._has_cancellations = False

    def accept(self, pending: PendingRequest) -> None:
        """Any thread may call this."""
        pending.outcome.add_done_callback(self._notice)
        self._inbox.append(pending)

    def unanswered(self) -> list[PendingRequest]:
        return [*self._inbox, *self._held_back, *self._entering, *self._queued.values()]

    def make_sender(self, transport: Transport) -> Sender:
        return SessionSender(transport, self._side, self._queued)

    def between_turns(self) -> bool:
        self._take_calls()
        if self._has_cancellations:  # before the turn, which would spend an admission on each
            self._has_cancellations = False
            self._give_up([key for key, pending in self._queued.items() if pending.outcome.cancelled()])
        if self._queued and time.monotonic() - self._looked_at >= POLL:
            self._looked_at = time.monotonic()
            self._give_up_blocked()
        return bool(self._inbox)

    def after_turn(self, turn: Turn) -> None:
        if turn.queued:
            for pending, (task_id, lane_id) in zip(self._entering, turn.queued, strict=True):
                pending.lane_id, self._queued[task_id] = lane_id, pending
            self._entering = []
        now = time.monotonic()
        for fetched in turn.settled:
            if 0 < fetched.next_gap <= LONGEST_HOLD:
                self._opens_at[fetched.ticket.lane.origin] = now + fetched.next_gap
        if self._held_back and self._opens_at:
            turn.next_at = min(turn.next_at or now + POLL, *self._opens_at.values())
        for task_id, state, reason, code in turn.ended:
            if ended := self._queued.get(task_id):
                ended.end(
                    self._obstacles.get(task_id)
                    if state is TaskState.QUEUED
                    else self._outcome(ended, state, reason, code)
                )
                del self._queued[task_id]
        if not self._inputs.given_up:
            self._obstacles.clear()

    def after_doubt(self) -> None:
        """A call whose task is gone has ended. If it brought no response to give, it is queued anew."""
        for task_id in self._queued.keys() - set(calls.in_states(self.db, self.job_id, list(TaskState))):
            pending = self._queued.pop(task_id)
            if pending.response:
                pending.end(pending.result(TaskState.DONE, ""))
            else:
                self._held_back.append(pending)

    def _notice(self, outcome: Future[Any]) -> None:
        if outcome.cancelled():
            self._has_cancellations = True

    def _take_calls(self) -> None:
        plan, now = self.gate.plan, time.monotonic()
        self._opens_at = {origin: at for origin, at in self._opens_at.items() if at > now}
        waiting = self._held_back + [self._inbox.popleft() for _ in range(min(len(self._inbox), BATCH))]
        self._held_back = []
        source_ids = {source.source.name: source.id for source in plan.sources.values()}
        for pending in waiting:
            call = pending.call
            if pending.role is Role.OWN and urls.origin(call.url) in self._opens_at:
                self._held_back.append(pending)
            elif not pending.outcome.cancelled():
                link = Link(call.shown_url, pending.role, named=call.named, spec=RequestSpec(call.method))
                self._entering.append(pending)
                self._inputs.calls.append((source_ids[call.source or plan.job.source[0].name], link))

    def _give_up(self, task_ids: list[int]) -> None:
        self._inputs.given_up |= {key: self._queued[key].lane_id for key in task_ids if key in self._queued}

    def _give_up_blocked(self) -> None:
        """End the calls that nobody waits for, that another process has ended, or that cannot go in time."""
        now = self.db.now()
        lanes = {lane.lane_id: lane for lane in calls.waiting(self.db, self.job_id)}
        found = budget_statuses(self.db, self.gate.plan.stored, now, with_work=True) if lanes else []
        budgets = {budget.name: budget for budget in found}
        for task_id, pending in self._queued.items():
            lane = lanes.get(pending.lane_id)
            if lane and (why := self._obstacle(pending, lane, budgets.get(lane.budget), now)):
                self._obstacles[task_id] = why
        cancelled = [key for key, pending in self._queued.items() if pending.outcome.cancelled()]
        self._give_up([*self._obstacles, *cancelled, *calls.in_states(self.db, self.job_id)])
        if any(lane.has_no_policy for lane in lanes.values()):
            calls.retry_policies(self.db, self.job_id)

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
        if lane.has_no_policy or (code_of(lane.waits_for) == Code.NO_LIVE_PROXY and has_no_proxy):
            return Unreachable(
                pending.call.shown_url, str(lane.waits_for if lane.has_no_policy else budget.reason)
            )
        return None

    def _outcome(self, pending: PendingRequest, state: TaskState, reason: str, code: str | None) -> object:
        if pending.role is Role.PROBE and state in (TaskState.DONE, TaskState.DENIED):
            origin = urls.origin(pending.call.url)
            origin_id, policy_id = calls.origin(self.db, origin)
            return self.gate.plan.site(self.db, origin_id, origin, policy_id)
        return pending.result(state, reason, code)
