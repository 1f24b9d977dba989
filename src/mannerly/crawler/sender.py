"""The sender of a crawl, which reads each response for its links."""

from weakref import WeakKeyDictionary

from mannerly.crawler.chooser import Chooser
from mannerly.crawler.reader import Reader
from mannerly.crawler.seen import Seen
from mannerly.gate.plan import Plan
from mannerly.gate.send import Arrival, Visitor
from mannerly.model import Headers
from mannerly.net.fetcher import Fetcher


class CrawlSender(Visitor):
    def __init__(self, fetcher: Fetcher, chooser: Chooser | None) -> None:
        super().__init__(fetcher)
        self._chooser = chooser
        self._seen: WeakKeyDictionary[Plan, Seen] = WeakKeyDictionary()

    def seen(self, plan: Plan) -> Seen:
        """Under another plan, the same href may lead to another task."""
        return self._seen.get(plan) or self._seen.setdefault(plan, Seen())

    def find_links(self, plan: Plan, arrival: Arrival, status: int, headers: Headers, body: bytes) -> None:
        ticket = arrival.ticket
        reader = Reader(
            plan,
            self.seen(plan),
            ticket.task,
            ticket.site,
            ticket.lane.named,
            ticket.admitted_at,
            self._chooser,
        )
        if location := arrival.verdict.location:
            arrival.finds = reader.redirect(location, sets_cookie="Set-Cookie" in headers)
        elif arrival.capture:
            arrival.finds = reader.body(headers, body)
            reader.choose(status, headers, body, ticket.admitted_at)
