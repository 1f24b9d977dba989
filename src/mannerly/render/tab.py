"""A browser's one tab. Its clock moves only when it is told to, and stands still while a request is open."""

import asyncio
import json
from contextlib import suppress
from importlib.resources import files
from typing import Any, Self

from mannerly.parse import urls
from mannerly.render.browser import Browser
from mannerly.render.devtools import BROWSER, Message
from mannerly.render.limits import MOST_MEMORY
from mannerly.render.page import RenderFault
from mannerly.render.traffic import Traffic, refuse
from mannerly.text import quotable

WORKERS_PATIENCE = 2.0
WORKERS_SHARE = 0.1
"""A page's workers run by the real clock. They get so many seconds for each of the page's."""

_SCRIPTS = {
    name: files(__package__).joinpath(f"{name}.js").read_text() for name in ("before", "frames", "probe")
}
_SCREEN = {"width": 1280, "height": 1600, "deviceScaleFactor": 1, "mobile": False}
_STORES = "local_storage,indexeddb,cache_storage,file_systems"


class Tab:
    def __init__(self, browser: Browser, context: str, frame: str, session: str) -> None:
        self.browser, self._devtools = browser, browser.devtools
        self._context, self._frame, self._session = context, frame, session
        self.pages = 0
        self._traffic: Traffic | None = None
        self._url, self._world = "", 0
        self._workers: set[str] = set()
        self._has_had_worker = asyncio.Event()
        self._is_spent, self._is_shown = asyncio.Event(), asyncio.Event()
        self._devtools.listeners |= {BROWSER: self._hear, session: self._hear}

    @classmethod
    async def open(cls, user_agent: str) -> Self:
        browser = await Browser.start(user_agent)
        ask = browser.devtools.ask
        try:
            context = (await ask(BROWSER, "Target.createBrowserContext"))["browserContextId"]
            await ask(BROWSER, "Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
            # A tab behind another is never drawn. One that is `hidden` would ignore the policy for WebRTC.
            blank = {"url": "about:blank", "browserContextId": context}
            await ask(BROWSER, "Target.createTarget", **blank)
            frame = (await ask(BROWSER, "Target.createTarget", **blank, background=True))["targetId"]
            session = (await ask(BROWSER, "Target.attachToTarget", targetId=frame, flatten=True))["sessionId"]
            tab = cls(browser, context, frame, session)
            await tab._ask("Page.enable")
            await tab._ask("Emulation.setDeviceMetricsOverride", **_SCREEN)
            await tab._ask("Inspector.enable")
            await tab._ask(
                "Page.addScriptToEvaluateOnNewDocument", source=_SCRIPTS["before"] + _SCRIPTS["frames"]
            )
            await tab._ask(
                "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True
            )
            await tab._ask("Emulation.setVirtualTimePolicy", policy="pause")
        except BaseException:
            await browser.close()
            raise
        return tab

    async def load(self, url: str, traffic: Traffic) -> None:
        await self._leave_for(url)
        self._traffic, self._url, self._world = traffic, url, 0
        self.pages += 1
        if error := (await self._ask("Page.navigate", url=url)).get("errorText"):
            raise RenderFault(f"the browser would not show it ({error})")

    async def run_for(self, seconds: float) -> None:
        """Of the page's own time."""
        self._is_spent.clear()
        await self._ask(
            "Emulation.setVirtualTimePolicy",
            policy="pauseIfNetworkFetchesPending",
            budget=seconds * 1000,
            maxVirtualTimeTaskStarvationCount=1000,
        )
        await self._is_spent.wait()

    async def probe(self, function: str, *arguments: object) -> Any:
        """Call a function of probe.js, in a world that the page's scripts cannot reach."""
        call = f"probe.{function}(...{json.dumps(arguments)})"
        if not self._world:
            made = await self._ask("Page.createIsolatedWorld", frameId=self._frame)
            self._world = made["executionContextId"]
            call = f"{_SCRIPTS['probe']}\n{call}"
        reply = await self._ask(
            "Runtime.evaluate", expression=call, contextId=self._world, returnByValue=True
        )
        if "exceptionDetails" in reply:
            said = reply["result"].get("description", "").partition("\n")[0]
            raise RenderFault(f"the browser said {quotable(said)}")
        return reply["result"].get("value")

    async def rest(self) -> None:
        """The page stays, with its clock stopped. Its workers would run on."""
        self._traffic = None
        if self._workers:
            await self._show_blank()

    async def wait_for_workers(self, seconds: float) -> None:
        """Give them their share of so much of the page's time, and let them end what they are doing."""
        with suppress(TimeoutError):  # one may have ended already, or never rest
            async with asyncio.timeout(WORKERS_PATIENCE):
                await self._has_had_worker.wait()
                await asyncio.sleep(seconds * WORKERS_SHARE)
                idle = (self._devtools.ask(one, "Runtime.evaluate", expression="0") for one in self._workers)
                await asyncio.gather(*idle, return_exceptions=True)
        self._has_had_worker.set()

    async def _leave_for(self, url: str) -> None:
        """Forget what the last page stored, so that none depends on those before it.

        A blank page in between costs as much as a real one. It is needed only where a last request could
        pass for another origin's, and where the browser would keep the document for another route.
        """
        if not self._url:
            return
        if urls.origin(url) != urls.origin(self._url) or "#" in url:
            await self._show_blank()
        self._has_had_worker.clear()
        await asyncio.gather(
            self._ask("Storage.clearDataForOrigin", origin=urls.origin(self._url), storageTypes=_STORES),
            self._devtools.ask(BROWSER, "Storage.clearCookies", browserContextId=self._context),
        )

    async def _show_blank(self) -> None:
        self._is_shown.clear()
        await self._ask("Page.navigate", url="about:blank")
        await self._is_shown.wait()

    async def _ask(self, method: str, **params: object) -> Message:
        return await self._devtools.ask(self._session, method, **params)

    def _hear(self, event: str, params: Message) -> None:
        match event:
            case "Fetch.requestPaused" if self._traffic:
                self._traffic.take(self._devtools, params, is_main=params["frameId"] == self._frame)
            case "Fetch.requestPaused":
                refuse(self._devtools, params["requestId"])
            case "Emulation.virtualTimeBudgetExpired":
                self._is_spent.set()
            case "Page.frameNavigated" if params["frame"]["id"] == self._frame:
                self._world = 0
                self._is_shown.set()
            case "Page.javascriptDialogOpening":
                is_farewell = params["type"] == "beforeunload"
                self._devtools.tell(self._session, "Page.handleJavaScriptDialog", accept=is_farewell)
            case "Target.attachedToTarget" if params["targetInfo"]["type"] == "worker":
                self._workers.add(params["sessionId"])
                self._has_had_worker.set()
            case "Target.detachedFromTarget":
                self._workers.discard(params["sessionId"])
            case "Inspector.targetCrashed" | "Inspector.detached" if self._traffic:
                why = f"its tab crashed, as it does when a page needs over {MOST_MEMORY >> 30} GiB of memory"
                self._traffic.end(RenderFault(why))
