"""The sender of a crawl, which reads each response for its links."""

from weakref import WeakKeyDictionary

from mannerly.crawler.links import LinksCallback, Seen
from mannerly.crawler.reader import Reader
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.side_thread import SideThread
from mannerly.model import Headers
from mannerly.net.transport import Transport


class CrawlSender(Sender):
    def __init__(self, transport: Transport, side: SideThread, callback: LinksCallback | None) -> None:
        super().__init__(transport, side)
        self._callback = callback
        self._seen: WeakKeyDictionary[Plan, Seen] = WeakKeyDictionary()

    def seen(self, plan: Plan) -> Seen:
        """Under another plan, the same href may lead to another task."""
        return self._seen.get(plan) or self._seen.setdefault(plan, Seen())

    def find_links(
        self, plan: Plan, fetched: FetchResult, status: int, headers: Headers, body: bytes
    ) -> None:
        ticket = fetched.ticket
        reader = Reader(
            plan,
            self.seen(plan),
            ticket.task,
            ticket.site,
            ticket.lane.named,
            ticket.admitted_at,
            self._callback,
        )
        if location := fetched.verdict.location:
            fetched.parsed = reader.redirect(location, status, sets_cookie="Set-Cookie" in headers)
        elif fetched.capture:
            fetched.parsed = reader.body(headers, body)
            if reader.awaits_callback:  # it may be slow, so the page is stored first, and then read again
                fetched.callback_headers, fetched.revision, fetched.parsed.outside = headers, 0, 0
