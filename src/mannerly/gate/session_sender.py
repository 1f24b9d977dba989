"""The sender of a session: it sends calls, and policy files as any sender does. It keeps no page."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from multidict import CIMultiDict

from mannerly.gate.plan import Plan
from mannerly.gate.request import Call, Download, PendingRequest
from mannerly.gate.send import FetchResult, Heed, Sender
from mannerly.gate.side_thread import SideThread
from mannerly.model import Fault, Response
from mannerly.net.transport import Request, SendGuard, Transport
from mannerly.rules.tasks import Role
from mannerly.rules.verdict import MAX_ATTEMPTS, Result, Verdict, for_caller, judge
from mannerly.store.tickets import Ticket

IDEMPOTENT = ("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE")  # RFC 9110 §9.2.2


class SessionSender(Sender):
    def __init__(self, transport: Transport, side: SideThread, pending: Mapping[int, PendingRequest]) -> None:
        super().__init__(transport, side)
        self._pending = pending

    async def send(self, plan: Plan, ticket: Ticket, guard: SendGuard, heed: Heed) -> FetchResult:
        if ticket.task.role is not Role.OWN:
            return await super().send(plan, ticket, guard, heed)
        pending = self._pending.get(ticket.task.id)
        if pending is None or pending.is_spent or pending.outcome.done():
            return FetchResult(
                ticket, Response(), Verdict(Result.FAILED, "its caller no longer waits for it")
            )
        call = pending.call
        request = self._request_for(plan, ticket, call, guard)
        pending.is_spent = call.method not in IDEMPOTENT and not call.is_repeatable
        if pending.is_download:
            response, verdict = await self._download(pending, request)
        else:
            with self.reserving(request):
                response = await self._fetch(request, call.patience)
            verdict = _judge(response, call)
        if _was_not_acted_on(response, verdict):
            pending.is_spent = False
        elif pending.is_spent and verdict.result in (Result.ERROR, Result.THROTTLED):
            ticket.task.attempts = MAX_ATTEMPTS
        pending.response, pending.verdict = response, verdict
        fetched = FetchResult(
            ticket, response, verdict, revision=plan.sources[ticket.task.source_id].revision
        )
        heed(fetched)
        return fetched

    def _request_for(self, plan: Plan, ticket: Ticket, call: Call, guard: SendGuard) -> Request:
        as_called = replace(ticket, task=replace(ticket.task, url=call.url))
        request = self.request(plan, plan.sources[ticket.task.source_id], as_called, guard)
        request.body, request.wants = call.body, None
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
    response = replace(response, status=200) if asked_for_part else response
    authorization = CIMultiDict(call.headers).get("Authorization", "")
    return for_caller(judge(response, call.url, time.time()), response, authorization)
