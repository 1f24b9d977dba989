"""How a call is sent, once the gate admits it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from mannerly.gate.errand import Download, Errand
from mannerly.gate.plan import Plan
from mannerly.gate.request import Call
from mannerly.gate.send import Arrival, Visitor
from mannerly.model import Answer, Fault
from mannerly.net.departure import Clearance
from mannerly.net.fetcher import Fetcher, Request
from mannerly.rules.tasks import Role
from mannerly.rules.verdict import MAX_ATTEMPTS, Result, Verdict, judge
from mannerly.store.tickets import Ticket

IDEMPOTENT = ("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE")  # RFC 9110 §9.2.2


class Courier(Visitor):
    """Sends calls, and policy files as any visitor does. It keeps no page."""

    def __init__(self, fetcher: Fetcher, errands: Mapping[int, Errand]) -> None:
        super().__init__(fetcher)
        self._errands = errands

    async def visit(self, plan: Plan, ticket: Ticket, clearance: Clearance) -> Arrival:
        if ticket.task.role is not Role.OWN:
            return await super().visit(plan, ticket, clearance)
        errand = self._errands.get(ticket.task.id)
        if errand is None or errand.is_spent or errand.outcome.done():
            return Arrival(ticket, Answer(), Verdict(Result.FAILED, "its caller no longer waits for it"))
        call = errand.call
        request = self._request_for(plan, ticket, call, clearance)
        errand.is_spent = call.method not in IDEMPOTENT
        if errand.is_download:
            answer, verdict = await self._download(errand, request)
        else:
            answer = await self._fetch(request, call.patience)
            verdict = _judge(answer, call)
        if _was_not_acted_on(answer, verdict):
            errand.is_spent = False
        elif errand.is_spent and verdict.result in (Result.ERROR, Result.THROTTLED):
            ticket.task.attempts = MAX_ATTEMPTS
        errand.answer, errand.verdict = answer, verdict
        return Arrival(ticket, answer, verdict, revision=plan.sources[ticket.task.source_id].revision)

    def _request_for(self, plan: Plan, ticket: Ticket, call: Call, clearance: Clearance) -> Request:
        as_called = replace(ticket, task=replace(ticket.task, url=call.url))
        request = self.request(plan, plan.sources[ticket.task.source_id], as_called, clearance)
        request.method, request.body, request.wants = call.method, call.body, None
        theirs = {name.lower() for name in call.headers}
        ours = {name: value for name, value in request.headers.items() if name.lower() not in theirs}
        request.headers = {**ours, **call.headers}
        request.max_size = call.max_size or plan.job.max_size
        request.jar = request.jar if call.keeps_cookies else None
        return request

    async def _fetch(self, request: Request, patience: float | None) -> Answer:
        """The caller's patience covers the wait for the answer's head. Its body has the job's timeout."""

        def has_begun(_content_type: str) -> bool:
            if not limit.expired():
                limit.reschedule(None)
            return True

        started = time.monotonic()
        try:
            async with asyncio.timeout(patience) as limit:
                return await self.fetcher.fetch(replace(request, wants=has_begun))
        except TimeoutError:
            detail = f"no answer within {patience:g} s"
            return Answer(fault=Fault.TIMEOUT, detail=detail, elapsed=time.monotonic() - started)

    async def _download(self, errand: Errand, request: Request) -> tuple[Answer, Verdict]:
        async with self.fetcher.stream(request) as (answer, chunks):
            verdict = _judge(answer, errand.call)
            if verdict.result is Result.DONE and not errand.outcome.done():
                errand.end(download := Download(answer, chunks))
                if not errand.outcome.cancelled():
                    await download.is_over.wait()
        return answer, verdict


def _was_not_acted_on(answer: Answer, verdict: Verdict) -> bool:
    """Any error may come with Retry-After, but only some statuses say that the request was turned down."""
    if verdict.result is Result.THROTTLED:
        return answer.status in (403, 429, 503)
    return verdict.result in (Result.NOT_SENT, Result.CHALLENGED)


def _judge(answer: Answer, call: Call) -> Verdict:
    asked_for_part = answer.status == 206 and any(name.lower() == "range" for name in call.headers)
    return judge(replace(answer, status=200) if asked_for_part else answer, call.url, time.time())
