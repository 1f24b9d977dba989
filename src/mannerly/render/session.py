"""Rendering for callers that have a session and no loop: `fetch`, `mcp`, `inspect` and `init`."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from mannerly.gate.request import Call
from mannerly.job import Job
from mannerly.model import Response
from mannerly.parse import urls
from mannerly.render.browser import find
from mannerly.render.cache import Cache
from mannerly.render.limits import MOST_BROWSERS
from mannerly.render.page import Draft, Order, Rendered
from mannerly.render.renderer import Renderer

MOST_ROUTE_CHANGES = 5

Submit = Callable[[Call], Future[Response]]
"""As `GateSession.submit`."""


class SessionRenderer:
    """Any thread may use it. Raises UsageError at once if there is no Chromium."""

    def __init__(self, job: Job) -> None:
        find()
        self._renderer, self._cache = Renderer(job, MOST_BROWSERS), Cache()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="mannerly-render", daemon=True)
        self._thread.start()

    def render(self, draft: Draft, order: Order, submit: Submit) -> Future[Rendered]:
        """Cancelling the future abandons the page. A redirect always leads to another document."""
        return asyncio.run_coroutine_threadsafe(self._render(draft, order, submit), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._end(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _render(self, draft: Draft, order: Order, submit: Submit) -> Rendered:
        for _ in range(MOST_ROUTE_CHANGES):
            page = await self._renderer.render(draft, order, partial(_send, submit), self._cache)
            if not page.redirect or urls.without_route(page.redirect) != urls.without_route(draft.url):
                return page
            draft = draft._replace(url=page.redirect)
        return Rendered(fault="its routes redirect in a loop")

    async def _end(self) -> None:
        renders = asyncio.all_tasks() - {asyncio.current_task()}
        for render in renders:
            render.cancel()
        await asyncio.gather(*renders, return_exceptions=True)
        await self._renderer.aclose()


async def _send(submit: Submit, call: Call) -> Response:
    """Never `named`, which would mark a lane. The page's own has that mark if the user gave it."""
    return await asyncio.wrap_future(submit(replace(call, named=False)))
