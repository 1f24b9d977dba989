"""A few browsers, and the watch over each page's time and memory. A fault costs one page and its browser."""

import asyncio
import time
from contextlib import suppress

from mannerly.job import Job
from mannerly.render.cache import Cache
from mannerly.render.devtools import BrowserGone, CommandFailed
from mannerly.render.limits import MOST_MEMORY
from mannerly.render.page import Draft, Order, Rendered, RenderFault, Send, headers_for
from mannerly.render.tab import Tab
from mannerly.render.traffic import Traffic
from mannerly.render.visit import Visit

WATCH_EVERY = 0.5
CLEARING_TIME = 5.0
PAGES_PER_BROWSER = 200
"""Then it is replaced, so that its memory stays level."""
WEIGH_EVERY = 10


class Renderer:
    def __init__(self, job: Job, browsers: int) -> None:
        self._job = job
        self._room = asyncio.Semaphore(browsers)
        self._idle: list[Tab] = []

    async def start(self) -> None:
        self._idle.append(await Tab.open(self._job.user_agent))

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().browser.close()

    async def render(self, draft: Draft, order: Order, send: Send, cache: Cache) -> Rendered:
        async with self._room:
            for _ in range(2):  # a browser may die through no fault of its page
                with suppress(BrowserGone):
                    page = await self._attempt(draft, order, Traffic(draft, order, send, cache))
                    page.headers = headers_for(page, draft)
                    return page
        return Rendered(fault="the browser crashed twice")

    async def _attempt(self, draft: Draft, order: Order, traffic: Traffic) -> Rendered:
        tab = await self._tab()
        try:
            await self._watch(tab, traffic, Visit(tab, draft.url, order, traffic))
            if not _is_worn(tab):
                with suppress(TimeoutError, BrowserGone, CommandFailed):
                    await asyncio.wait_for(tab.rest(), CLEARING_TIME)
                    self._idle.append(tab)
        except RenderFault as fault:
            return Rendered(fault=str(fault))
        except CommandFailed as error:
            return Rendered(fault=f"the browser said {error}")
        finally:
            if tab not in self._idle:
                await tab.browser.close()
        return traffic.page

    async def _tab(self) -> Tab:
        while self._idle:
            if not (tab := self._idle.pop()).browser.devtools.closed.done():
                return tab
            await tab.browser.close()
        return await Tab.open(self._job.user_agent)

    async def _watch(self, tab: Tab, traffic: Traffic, visit: Visit) -> None:
        began, timeout = time.monotonic(), self._job.timeout
        running, closed = asyncio.create_task(visit.run(self._job.max_size)), tab.browser.devtools.closed
        ends = [traffic.ended, running, closed]
        try:
            while not (await asyncio.wait(ends, timeout=WATCH_EVERY, return_when=asyncio.FIRST_COMPLETED))[0]:
                if time.monotonic() - began - traffic.waited > timeout:
                    raise RenderFault(f"its scripts ran for more than {timeout:g} s; see --timeout")
                if tab.browser.memory() > MOST_MEMORY:
                    raise RenderFault(f"it used more than {MOST_MEMORY >> 30} GiB of memory")
            if (end := next(one for one in ends if one.done())) is closed:
                raise BrowserGone
            end.result()
        finally:
            traffic.end()
            running.cancel()
            await asyncio.gather(running, traffic.ended, return_exceptions=True)


def _is_worn(tab: Tab) -> bool:
    """What earlier pages have left must not count against a later one."""
    is_heavy = tab.pages % WEIGH_EVERY == 0 and tab.browser.memory() > MOST_MEMORY / 2
    return is_heavy or tab.pages >= PAGES_PER_BROWSER
