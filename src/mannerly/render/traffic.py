"""One page's requests. Each is answered from the gate or failed: the browser itself sends none."""

import asyncio
import base64
import time

from multidict import CIMultiDict

from mannerly.errors import NotFetched, UsageError
from mannerly.model import Response
from mannerly.parse import media, urls
from mannerly.parse.charsets import to_utf8
from mannerly.render import requests
from mannerly.render.cache import Cache
from mannerly.render.devtools import BROWSER, DevTools, Message
from mannerly.render.limits import MOST_REQUESTS, REQUESTS_PER_MOVE
from mannerly.render.page import Draft, Order, Rendered, RenderFault, Send
from mannerly.render.requests import Use
from mannerly.text import quotable

MOST_DATA_KEPT = 20

_NOT_FOR_THE_BROWSER = (
    *("content-encoding", "content-length", "transfer-encoding", "content-disposition"),
    *("strict-transport-security", "alt-svc", "report-to", "reporting-endpoints", "nel", "clear-site-data"),
    *("cross-origin-opener-policy", "origin-agent-cluster"),  # these would cost the page a process
)


class Traffic:
    def __init__(self, draft: Draft, order: Order, send: Send, cache: Cache) -> None:
        self.page = Rendered()
        self.ended: asyncio.Future[None] = asyncio.Future()
        """Done once it is of no use to go on."""
        self.destination: str | None = None
        """Where the page has tried to go."""
        self.moves = 0
        """The clicks and scrolls so far."""
        self.paths: set[str] = set()
        """Of the URLs asked for. A page that polls adds none."""
        self._draft, self._order, self._send, self._cache = draft, order, send, cache
        self.count, self._has_draft = 0, False
        self._open: set[asyncio.Task[None]] = set()
        self._waited, self._waiting_since = 0.0, 0.0
        self._served: set[str] = set()
        self._lack_rank = -1

    @property
    def waited(self) -> float:
        """The seconds for which some request has been at the gate."""
        return self._waited + (time.monotonic() - self._waiting_since if self._open else 0.0)

    async def drain(self) -> None:
        """Wait until the requests that are open now have their answers."""
        if self._open:
            await asyncio.wait(self._open)

    def end(self, error: BaseException | None = None) -> None:
        if not self.ended.done():
            self.ended.set_exception(error) if error else self.ended.set_result(None)
        for answer in self._open:
            answer.cancel()

    def take(self, devtools: DevTools, event: Message, *, is_main: bool) -> None:
        """`is_main` says that the page itself asks, and not one of its frames."""
        use, request_id = requests.use_of(event), event["requestId"]
        if use is Use.FRAME and is_main and not self._has_draft:
            self._has_draft = True
            _fulfil(devtools, request_id, _as_html(self._draft))
        elif use is Use.NONE or self.ended.done():
            refuse(devtools, request_id)
        elif use is Use.FRAME and is_main:
            refuse(devtools, request_id)
            self._leave_for(event["request"])
        else:
            self.count += 1
            if self.count > (most := MOST_REQUESTS + REQUESTS_PER_MOVE * self.moves):
                self.end(RenderFault(f"it made more than {most:,} requests"))
                return
            if not self._open:
                self._waiting_since = time.monotonic()
            self._open.add(answer := asyncio.create_task(self._answer(devtools, event, use, is_main=is_main)))
            answer.add_done_callback(self._close)

    def note_lack(self, what: str, rank: int) -> None:
        """Only the likeliest cause of an empty page is kept."""
        if rank > self._lack_rank:
            self.page.lack, self._lack_rank = quotable(what), rank

    def _leave_for(self, request: Message) -> None:
        url = urls.resolve(request["url"])
        if self.moves:
            self.page.fault = "a click or a scroll leads to another page; set `next` in place of it"
        elif request["method"] != "GET" or url in (None, urls.without_route(self._draft.url)):
            self.note_lack("its script reloads it or sends a form, which is not done", 2)
        elif url and not media.download_type(url):
            self.destination = url + urls.route(request.get("urlFragment", ""))

    def _close(self, answer: asyncio.Task[None]) -> None:
        self._open.remove(answer)
        if not self._open:
            self._waited += time.monotonic() - self._waiting_since
        if not answer.cancelled() and (error := answer.exception()):
            self.end(error)

    async def _answer(self, devtools: DevTools, event: Message, use: Use, *, is_main: bool) -> None:
        matters = is_main and use in (Use.SCRIPT, Use.DATA)
        try:
            call = requests.call_of(event, self._draft.url, self._order)
            self.paths.add(call.url.partition("?")[0])
            response = await self._cache.get(call, self._send, is_code=use in (Use.SCRIPT, Use.STYLE))
        except UsageError:  # no client could send it
            refuse(devtools, event["requestId"])
        except NotFetched as error:
            refuse(devtools, event["requestId"])
            if matters:
                self._note(error.url, use, error)
        else:
            _fulfil(devtools, event["requestId"], response)
            if (response.status or 0) < 400:
                self._served.add(urls.origin(call.url))
            if matters and (response.status or 0) >= 400:
                self._note(call.shown_url, use, response.status or 0)
            elif matters and use is Use.DATA and len(self.page.data) < MOST_DATA_KEPT:
                self.page.data.append((call, response))

    def _note(self, url: str, use: Use, outcome: int | NotFetched) -> None:
        what = f"{url[:200]}: " + (f"HTTP {outcome}" if isinstance(outcome, int) else outcome.reason)
        is_own, has_served = requests.is_sites_own(url, self._draft.url), urls.origin(url) in self._served
        if requests.is_failure(
            outcome, use, is_own=is_own, has_served=has_served, has_moved=bool(self.moves)
        ):
            self.page.fault = self.page.fault or quotable(f"a request failed ({what})")
        else:
            self.note_lack(what, is_own + (use is Use.DATA))


def refuse(devtools: DevTools, request_id: str) -> None:
    """Any other reason would put an error page in place of one that tries to leave."""
    devtools.tell(BROWSER, "Fetch.failRequest", requestId=request_id, errorReason="Aborted")


def _as_html(draft: Draft) -> Response:
    """The browser reads it as a crawl would, whatever the site has called it."""
    headers = CIMultiDict(draft.headers)
    _, encoding = to_utf8(draft.body, headers.get("Content-Type", ""))
    headers["Content-Type"] = f"text/html; charset={encoding}"
    return Response(200, headers, draft.body)


def _fulfil(devtools: DevTools, request_id: str, response: Response) -> None:
    lines = (line for line in response.headers.items() if line[0].lower() not in _NOT_FOR_THE_BROWSER)
    head = "\0".join(f"{name}: {value}" for name, value in lines).encode(errors="surrogateescape")
    devtools.tell(
        BROWSER,
        "Fetch.fulfillRequest",
        requestId=request_id,
        responseCode=response.status,
        responsePhrase="-",  # it knows none for an unusual status
        binaryResponseHeaders=base64.b64encode(head).decode(),
        body=base64.b64encode(response.body).decode(),
    )
