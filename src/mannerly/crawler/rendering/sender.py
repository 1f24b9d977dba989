"""The sender of a crawl that renders. It sends what pages ask for, and holds back pages for the browser."""

import time
from dataclasses import replace

from mannerly.crawler.callback import LinksCallback
from mannerly.crawler.rendering.parts import Part, Parts
from mannerly.crawler.sender import CrawlSender
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.send import FetchResult, Heed, freshened, hide_secrets
from mannerly.gate.side_thread import SideThread
from mannerly.model import Response
from mannerly.net.transport import Request, SendGuard, Transport
from mannerly.parse import urls
from mannerly.render.page import Draft, needs_browser
from mannerly.rules.tasks import POLICY_ROLES, Role, Task
from mannerly.rules.verdict import Result, Verdict, for_caller, judge
from mannerly.store.tickets import Ticket

_NEVER_RENDERED = (*POLICY_ROLES, Role.CHECK)


class RenderingSender(CrawlSender):
    def __init__(
        self,
        transport: Transport,
        side: SideThread,
        callback: LinksCallback | None,
        parts: Parts,
        *,
        was_served: bool,
    ) -> None:
        super().__init__(transport, side, callback, was_served=was_served)
        self._parts = parts
        self.drafts: dict[Ticket, Draft] = {}
        """The responses that were left unread, since they are to be rendered first."""

    async def send(self, plan: Plan, ticket: Ticket, guard: SendGuard, heed: Heed) -> FetchResult:
        if ticket.task.role is not Role.PART:
            return await super().send(plan, ticket, guard, heed)
        part, source = self._parts.admitted[ticket], plan.sources[ticket.task.source_id]
        request = self._request_for(plan, source, ticket, part, guard)
        with self.reserving(request):
            response = await self.transport.fetch(request)
        hide_secrets(response, source.secrets)
        verdict = for_caller(judge(response, part.call.url, time.time()), response)
        heed(fetched := FetchResult(ticket, response, verdict))
        return fetched

    def judge(self, response: Response, task: Task, source: SourcePlan) -> Verdict:
        """As in a browser, a route outlasts a redirect that names no other."""
        verdict = super().judge(response, task, source)
        if verdict.location and source.source.render and task.role not in POLICY_ROLES:
            verdict.location += urls.route(response.headers["Location"]) or urls.route(task.url)
        return verdict

    def read_rendered(self, plan: Plan, fetched: FetchResult) -> None:
        super()._read_safely(plan, fetched, fetched.response.body)

    def _read_safely(self, plan: Plan, fetched: FetchResult, body: bytes) -> None:
        ticket, result = fetched.ticket, fetched.verdict.result
        how = plan.sources[ticket.task.source_id].source.render
        if how and result in (Result.DONE, Result.UNCHANGED) and ticket.task.role not in _NEVER_RENDERED:
            stored = ticket.stored if result is Result.UNCHANGED else None
            headers = (
                freshened(stored.headers, fetched.response.headers) if stored else fetched.response.headers
            )
            draft = Draft(ticket.task.url, headers, body)
            if needs_browser(draft, how):
                self.drafts[ticket] = draft
                return
        super()._read_safely(plan, fetched, body)

    def _request_for(
        self, plan: Plan, source: SourcePlan, ticket: Ticket, part: Part, guard: SendGuard
    ) -> Request:
        call = part.call
        request = self.request(plan, source, replace(ticket, task=replace(ticket.task, url=call.url)), guard)
        if part.page.lane.origin not in source.home:  # a stranger's script may not use the job's secrets
            request.url = call.url
            request.headers = plan.signer.request_headers(call.url, time.time()) if plan.signer else {}
        ours = {name.lower() for name in request.headers}
        request.headers |= {name: value for name, value in call.headers.items() if name.lower() not in ours}
        request.body, request.wants, request.is_from_browser = call.body, None, True
        request.jar = request.jar if call.keeps_cookies else None
        request.may_be_private = call.named
        return request
