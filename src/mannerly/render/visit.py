"""What is done on a page: let it settle, wait, click and scroll, and take its HTML."""

import asyncio
from typing import NamedTuple

from mannerly.parse import rendered, urls
from mannerly.parse.html import MAX_REFRESH_DELAY
from mannerly.render.limits import LONGEST_WAIT, MOST_CLICKS, MOST_SCROLLS
from mannerly.render.page import Order, RenderFault
from mannerly.render.tab import Tab
from mannerly.render.traffic import Traffic

# Seconds on the page's clock, which skips over idle time.
FIRST_STEP = 0.2
LONGEST_STEP = 2.0
QUIET = 5.0
"""A page has settled when nothing has changed for so long."""
LONGEST_SETTLING = 20.0
"""One that never stops changing is then taken as it is, unless its requests still add to it."""
BRIEF_QUIET = 0.2
REAL_SHARE = 0.05
"""While a page is not ready, so much of its time really passes, for work such as compiling or decrypting."""
LONGEST_NOTICE = 200
"""Characters on a page that only says where it goes next."""
TICKING_TEXTS = 2
FEW_TEXTS = 5
"""So many may vanish with a click: the button's label, a count."""


class _Look(NamedTuple):
    elements: int
    characters: int
    is_busy: bool
    """It shows nothing, or says that it is loading."""
    has_awaited: bool
    has_workers: bool
    url: str


class _Seen(NamedTuple):
    items: int
    texts: int
    shown: int


class Visit:
    def __init__(self, tab: Tab, url: str, order: Order, traffic: Traffic) -> None:
        self._tab, self._url, self._order, self._how, self._traffic = tab, url, order, order.how, traffic
        self._page = traffic.page
        self._look = _Look(0, 0, True, False, False, url)
        self._seen = _Seen(0, 0, 0)

    async def run(self, max_size: int) -> None:
        await self._tab.load(self._url, self._traffic)
        await self._settle(QUIET, is_loading=True)
        if self._page.redirect:
            return
        here = urls.without_route(self._url)
        if urls.without_route(self._look.url) == here and urls.route(self._look.url) != urls.route(self._url):
            self._page.redirect = here + urls.route(self._look.url)
            return
        if not self._look.has_awaited:
            self._miss(f"`wait_for` matched nothing in {LONGEST_WAIT:g} s")
        elif self._how.click or self._how.scroll:
            await self._bring_more()
        html = await self._tab.probe("html", here, self._order.items, max_size)
        body = rendered.MARK + (html or "").encode()
        if html is None or len(body) > max_size:
            raise RenderFault(f"it grew past {max_size:,} bytes; raise --max-size")
        self._page.body = body
        if self._order.is_start and self._order.items and not (self._how.scroll or self._page.fault):
            await self._try_scrolling()

    async def _try_scrolling(self) -> None:
        """Nothing else tells of a listing that goes on so. The page has been taken, so no fault counts."""
        await self._has_news()
        if self._seen.items > 1:
            lack = self._page.lack
            await self._tab.probe("scroll", True)
            await self._settle(LONGEST_STEP / 2)
            self._page.scrolls_on, self._page.lack, self._page.fault = await self._has_news(), lack, None

    def _miss(self, why: str) -> None:
        """What a start lacks is wanted. Other pages of a site may simply be of another kind."""
        self._traffic.note_lack(why, 0)
        if self._order.is_start:
            cause = f" ({self._page.lack})" if self._page.lack != why else ""
            self._page.fault = self._page.fault or why + cause

    async def _settle(self, quiet: float, *, is_loading: bool = False) -> None:
        traffic, spent, still, fed_at = self._traffic, 0.0, 0.0, 0.0
        while True:
            before, paths, requests = self._look, len(traffic.paths), traffic.count
            step = min(max(2 * still, FIRST_STEP), LONGEST_STEP)
            self._look = look = await self._step(step)
            spent += step
            still = still + step if look == before and paths == len(traffic.paths) else 0.0
            if look.elements > before.elements and traffic.count > requests:
                fed_at = spent
            if is_loading and self._is_leaving(spent):
                return
            is_awaited = is_loading and not look.has_awaited
            if spent >= LONGEST_SETTLING:
                is_fed = spent - fed_at < QUIET
                if spent >= LONGEST_WAIT and is_fed:
                    self._page.fault = f"it was still loading more after {LONGEST_WAIT:g} s on its clock"
                if spent >= LONGEST_WAIT or not (is_fed or is_awaited):
                    return
            elif is_awaited or (is_loading and look.is_busy):
                await asyncio.sleep(step * REAL_SHARE if still else 0)
            elif still >= quiet:
                return

    async def _step(self, seconds: float) -> _Look:
        await self._tab.run_for(seconds)
        look = _Look(**await self._tab.probe("look", self._how.wait_for))
        if look.has_workers:  # the page's clock waits neither for them nor for their requests
            await self._tab.wait_for_workers(seconds)
        await self._traffic.drain()
        return look

    def _is_leaving(self, spent: float) -> bool:
        """As with a meta refresh, a page that is shown for a while before it moves on is meant to be read."""
        if spent <= MAX_REFRESH_DELAY or self._look.characters <= LONGEST_NOTICE:
            self._page.redirect = self._traffic.destination
        return bool(self._page.redirect)

    async def _bring_more(self) -> None:
        clicks = scrolls = in_vain = 0
        await self._has_news()
        while not self._page.fault:
            self._traffic.moves += 1
            has_scrolled = self._how.scroll and await self._tab.probe("scroll")
            has_clicked = (
                not has_scrolled
                and self._how.click
                and await self._tab.probe("click", self._how.click, in_vain)
            )
            await self._settle(BRIEF_QUIET)
            has_news = await self._has_news()
            if not (has_news or has_scrolled):
                await self._settle(QUIET)
                has_news = await self._has_news()
            if not (has_news or has_scrolled or has_clicked):
                break
            if has_clicked:
                clicks, in_vain = clicks + 1, in_vain + (not has_news)
                self._page.was_clicked = True
            else:
                scrolls += 1
            if clicks > MOST_CLICKS or scrolls > MOST_SCROLLS:
                moves = f"{MOST_CLICKS} clicks" if has_clicked else f"{MOST_SCROLLS} scrolls"
                self._page.fault = f"more still came after {moves}; collect its API instead"
        items, texts, shown = self._seen
        if not items and texts - shown > max(FEW_TEXTS + TICKING_TEXTS * self._traffic.moves, shown / 4):
            why = "it drops what it has shown as more comes; name its items with `each` or `follow`"
            self._page.fault = self._page.fault or why

    async def _has_news(self) -> bool:
        """New items if the job names them, and else more new text than a clock gives."""
        before, now = self._seen, _Seen(**await self._tab.probe("remember", self._order.items))
        self._seen = now
        if before.items:
            return now.items > before.items
        return now.texts > before.texts + (0 if now.shown > before.shown else TICKING_TEXTS)
