"""The worker behind a desk. It makes tasks of calls, and tells each caller how theirs ended."""

import os
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from mannerly.errors import Deferred, NotFetched, Paused, Unreachable
from mannerly.gate.admit import NO_EXIT
from mannerly.gate.courier import Courier
from mannerly.gate.errand import Errand
from mannerly.gate.send import Visitor
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Turn
from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.gate.worker import POLL, Worker
from mannerly.model import BudgetState, TaskState
from mannerly.net.fetcher import Fetcher
from mannerly.parse import urls
from mannerly.rules.tasks import Link, Role
from mannerly.store import Database, calls
from mannerly.store.ledger import Ledger
from mannerly.units import spoken_duration

BATCH = 1000


class Clerk(Worker):
    def __init__(self, db: Database, job_id: int, settings: Settings) -> None:
        super().__init__(db, job_id, settings)
        self._inbox: deque[Errand] = deque()
        self._queued: dict[int, Errand] = {}
        self._looked_at = 0.0
        self._has_cancellations = False

    def accept(self, errand: Errand) -> None:
        """Any thread may call this."""
        errand.outcome.add_done_callback(self._notice)
        self._inbox.append(errand)

    def unanswered(self) -> list[Errand]:
        return [*self._inbox, *self._queued.values()]

    def make_visitor(self, fetcher: Fetcher) -> Visitor:
        return Courier(fetcher, self._queued)

    def between_turns(self) -> bool:
        if batch := [self._inbox[index] for index in range(min(len(self._inbox), BATCH))]:
            self._queue(batch)
            for _ in batch:
                self._inbox.popleft()
        if self._has_cancellations:  # before the turn, which would spend an admission on each
            self._has_cancellations = False
            self._close({key: None for key, errand in self._queued.items() if errand.outcome.cancelled()})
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

    def _queue(self, batch: list[Errand]) -> None:
        plan, lanes = self.gate.plan, self.gate.lanes
        source_ids = {source.source.name: source.id for source in plan.sources.values()}
        links = [
            (
                source_ids[errand.call.source or plan.job.source[0].name],
                Link(errand.call.shown_url, errand.role, named=errand.call.named),
            )
            for errand in batch
        ]
        if missing := lanes.missing(links):
            with self.db.transaction():
                lanes.make(self.db, missing)
        # No two calls are the same wish, so their keys are random.
        wishes = [(source, lanes.of(source, link.url), os.urandom(16), link) for source, link in links]
        with self.db.transaction() as now:
            ledger = Ledger(self.db, self.job_id, now)
            ledger.lock({lane_id for _, lane_id, _, _ in wishes})
            task_ids = calls.add(ledger, wishes)
            ledger.close()
        for errand, task_id, wish in zip(batch, task_ids, wishes, strict=True):
            errand.lane_id, self._queued[task_id] = wish[1], errand

    def _outcome(self, errand: Errand, state: TaskState, reason: str) -> object:
        if errand.role is Role.PROBE and state in (TaskState.DONE, TaskState.DENIED):
            origin = urls.origin(errand.call.url)
            origin_id, policy_id = calls.origin(self.db, origin)
            return self.gate.plan.site(self.db, origin_id, origin, policy_id)
        return errand.result(state, reason)

    def _hopeless(self) -> dict[int, object]:
        """The calls that nobody waits for, and those that cannot be sent in time."""
        now = self.db.now()
        lanes = {lane.lane_id: lane for lane in calls.waiting(self.db, self.job_id)}
        found = budget_statuses(self.db, self.gate.plan.stored, now, with_work=True)
        budgets = {budget.name: budget for budget in found}
        outcomes: dict[int, object] = {}
        for task_id, errand in self._queued.items():
            lane = lanes.get(errand.lane_id)
            if errand.outcome.cancelled():
                outcomes[task_id] = None
            elif lane and (why := self._obstacle(errand, lane, budgets.get(lane.budget), now)):
                outcomes[task_id] = why
        if any(lane.has_no_policy for lane in lanes.values()):
            calls.ask_policies_afresh(self.db, self.job_id)
        return outcomes

    def _obstacle(
        self, errand: Errand, lane: calls.Waiting, budget: BudgetStatus | None, now: float
    ) -> NotFetched | None:
        max_wait = self.settings.max_wait
        if budget is None:
            return None
        if budget.state is BudgetState.PAUSED:
            advice = f"Once the site allows it, run `mannerly unpause {budget.name}`"
            return Paused(errand.call.shown_url, f"{budget.name} is paused: {budget.reason}. {advice}")
        if budget.is_stuck and budget.until and (wait := budget.until - now) > max_wait:
            why = f"its turn is {spoken_duration(wait)} away: {budget.reason}"
            return Deferred(errand.call.shown_url, why, wait)
        has_no_exit = self.no_exit_since and time.monotonic() - self.no_exit_since > max_wait
        if lane.has_no_policy or (lane.waits_for == NO_EXIT and has_no_exit):
            return Unreachable(
                errand.call.shown_url, str(lane.waits_for if lane.has_no_policy else budget.reason)
            )
        return None

    def _close(self, outcomes: Mapping[int, object]) -> None:
        if not outcomes:
            return
        with self.db.transaction() as now:
            ledger = Ledger(self.db, self.job_id, now)
            ledger.lock({self._queued[task_id].lane_id for task_id in outcomes})
            removed = calls.remove(ledger, list(outcomes))
            ledger.close()
        for task_id in removed:
            self._queued.pop(task_id).end(outcomes[task_id])
