"""A call on its way, and what its caller is told in the end."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mannerly.errors import Deferred, Denied, NotFetched, Unreachable
from mannerly.gate.request import Call
from mannerly.model import Answer, Fault, TaskState
from mannerly.rules.tasks import Role
from mannerly.rules.verdict import Result, Verdict


@dataclass(slots=True)
class Download:
    """An answer whose body is read as it comes. Its budget counts it as in flight until `is_over` is set."""

    answer: Answer
    chunks: AsyncIterator[bytes]
    is_over: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(slots=True, eq=False)
class Errand:
    call: Call
    role: Role = Role.OWN
    is_download: bool = False
    outcome: Future[Any] = field(default_factory=Future)
    lane_id: int = 0
    answer: Answer | None = None
    verdict: Verdict | None = None
    is_spent: bool = False
    """The site may have acted on it, so it may not be sent again."""

    def end(self, outcome: object) -> None:
        with suppress(InvalidStateError):  # its caller has given up, or has its download already
            if isinstance(outcome, BaseException):
                self.outcome.set_exception(outcome)
            else:
                self.outcome.set_result(outcome)

    def result(self, state: TaskState, reason: str) -> Answer | NotFetched:
        """Any whole answer is the caller's to judge, an error status too."""
        url, answer, verdict = self.call.shown_url, self.answer, self.verdict
        if state in (TaskState.DENIED, TaskState.SKIPPED, TaskState.REMOVED):
            return Denied(url, reason)
        if not (answer and verdict):
            return Unreachable(url, reason)
        if verdict.result is Result.THROTTLED and not self.is_spent:
            return Deferred(url, reason, verdict.wait)
        if answer.status and not answer.fault:
            return answer
        return Unreachable(url, verdict.reason, timed_out=answer.fault is Fault.TIMEOUT)
