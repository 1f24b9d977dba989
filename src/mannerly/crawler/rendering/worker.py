"""The worker of a job that renders.

A page's response frees its budget's slot at once, since its scripts need that. Its task runs on until the
rendered page is stored, so a worker that dies meanwhile loses nothing.
"""

import asyncio
import time
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from mannerly.crawler.rendering.parts import Parts, SiteIsClosed
from mannerly.crawler.rendering.sender import RenderingSender
from mannerly.crawler.worker import Crawler
from mannerly.gate.admit import Capacity
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Turn
from mannerly.model import Response
from mannerly.net.transport import Transport
from mannerly.render.cache import Cache
from mannerly.render.limits import MOST_BROWSERS
from mannerly.render.page import Draft, Order, Rendered
from mannerly.render.renderer import Renderer
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import Role
from mannerly.rules.verdict import Result, Verdict
from mannerly.store import Database
from mannerly.store.scripts import StoredScripts
from mannerly.store.tickets import Ticket


class RenderingCrawler(Crawler):
    _sender: RenderingSender

    def __init__(self, db: Database, place: str, job_id: int, settings: Settings) -> None:
        super().__init__(db, place, job_id, settings)
        self._browsers = min(MOST_BROWSERS, settings.concurrency)
        self._renderer = Renderer(self.gate.plan.job, self._browsers)
        self._parts = Parts(db, self.gate, settings.max_wait, self.wake)
        self._began = time.time()
        self._caches: dict[int, Cache] = {}
        self._renders: dict[Ticket, asyncio.Task[None]] = {}

    async def run(self) -> None:
        async with aclosing(self._renderer):
            await self._renderer.start()  # so that a broken browser is found before anything is sent
            try:
                await super().run()
            finally:
                self._abandon_renders()
                await asyncio.gather(*self._renders.values(), return_exceptions=True)

    def make_sender(self, transport: Transport) -> Sender:
        return RenderingSender(
            transport, self._side, self._callback, self._parts, was_served=bool(self.served)
        )

    def deliver(self, plan: Plan, fetched: FetchResult) -> None:
        ticket = fetched.ticket
        if ticket.task.role is Role.PART:
            self._inputs.answers.append(fetched)
            self._parts.answer(fetched)
        elif draft := self._sender.drafts.pop(ticket, None):
            ticket.is_answered = True
            self._inputs.answers.append(fetched)
            self._renders[ticket] = asyncio.create_task(self._render(plan, fetched, draft))
            self._renders[ticket].add_done_callback(partial(self._end_render, ticket))
        else:
            super().deliver(plan, fetched)

    def after_turn(self, turn: Turn) -> None:
        super().after_turn(turn)
        self._parts.after_turn(turn)

    def has_room(self) -> bool:
        """Pages that wait for a policy file must not keep it from being read."""
        sources = self.gate.plan.job.source
        has_use = self._room() > 0 or self._parts.awaits_policy or not all(one.render for one in sources)
        return has_use and super().has_room()

    def is_finished(self) -> bool:
        return not self._renders and super().is_finished()

    def _turn(self) -> Turn:
        if self.is_stopping:
            self._abandon_renders()
        self._parts.hurry(lane.id for lane, _ in self._inputs.addresses)
        self._inputs.parts = {} if self.is_stopping else self._parts.due()
        return super()._turn()

    def _capacity(self, slots: int) -> Capacity:
        return replace(super()._capacity(slots), renders=self._room())

    def _held(self) -> list[Ticket]:
        return [*super()._held(), *self._renders]

    def _cache_of(self, source_id: int) -> Cache:
        """Sources may differ in their headers and regions."""
        if source_id not in self._caches:
            self._caches[source_id] = Cache(StoredScripts(self.db, source_id), self._began)
        return self._caches[source_id]

    def _room(self) -> int:
        """Each browser has a page, and one more on its way."""
        coming = sum(self.gate.plan.will_render(ticket.task) for ticket in self._in_flight)
        return 2 * self._browsers - len(self._renders) - coming

    def _abandon_renders(self) -> None:
        """Their tasks are queued again when the lease is given back."""
        for render in self._renders.values():
            if not render.cancelling():
                render.cancel()

    def _end_render(self, ticket: Ticket, render: asyncio.Task[None]) -> None:
        del self._renders[ticket]
        self._end(render)

    async def _render(self, plan: Plan, fetched: FetchResult, draft: Draft) -> None:
        ticket = fetched.ticket
        source = plan.sources[ticket.task.source_id]
        order = Order.of(source, is_start=ticket.task.role is Role.START, named=bool(ticket.lane.named))
        send = partial(self._parts.send, ticket)
        cookies = self._sender.transport.script_cookies(ticket.lane.id, ticket.task.url)
        draft = draft.with_cookies(cookies)
        try:
            page = await self._renderer.render(draft, order, send, self._cache_of(source.id))
        except SiteIsClosed as closed:
            result = replace(fetched, verdict=Verdict(Result.NOT_SENT, str(closed)))
        else:
            result = _result(fetched, page)
            if result.verdict.result is not Result.FAILED:
                await self._side.run(partial(self._sender.read_rendered, plan, result))
        self._inputs.results.append(result)


def _result(fetched: FetchResult, page: Rendered) -> FetchResult:
    """As if the site had sent the rendered page. One that is not whole never replaces an earlier one."""
    if page.redirect:
        return replace(
            fetched, response=Response(303), verdict=Verdict(Result.REDIRECT, location=page.redirect)
        )
    if page.fault and (fetched.ticket.task.gives_rows or not page.body):
        why = Code.RENDER.reason(why=page.fault)
        return replace(fetched, verdict=Verdict(Result.FAILED, why.text, code=Code.RENDER))
    status = 200 if fetched.response.status == 304 else fetched.response.status
    return replace(fetched, response=Response(status, page.headers, page.body), verdict=Verdict(Result.DONE))
