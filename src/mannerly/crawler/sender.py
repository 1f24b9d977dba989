"""The sender of a crawl, which reads each response for its links."""

from weakref import WeakKeyDictionary

from mannerly.crawler.callback import LinksCallback
from mannerly.crawler.content import content_digest
from mannerly.crawler.reader import Reader
from mannerly.crawler.seen import Seen
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.side_thread import SideThread
from mannerly.model import Fault, Headers, Response
from mannerly.net.transport import Transport
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import Task
from mannerly.rules.verdict import Result, Verdict


class CrawlSender(Sender):
    def __init__(
        self, transport: Transport, side: SideThread, callback: LinksCallback | None, *, was_served: bool
    ) -> None:
        """`was_served` says that a host has served this job before."""
        super().__init__(transport, side)
        self._trusts_resolver = was_served
        self._callback = callback
        self._seen: WeakKeyDictionary[Plan, Seen] = WeakKeyDictionary()

    def seen(self, plan: Plan) -> Seen:
        """Under another plan, the same href may lead to another task."""
        return self._seen.get(plan) or self._seen.setdefault(plan, Seen())

    def judge(self, response: Response, task: Task, source: SourcePlan) -> Verdict:
        """A resolver that is offline may say "no such name", so it is believed once a host has answered."""
        self._trusts_resolver |= response.status is not None
        if response.fault is Fault.NO_RESOLVER or (
            response.fault is Fault.NO_SUCH_HOST and not self._trusts_resolver
        ):
            return Verdict(Result.NOT_SENT, response.detail, code=Code.NO_RESOLVER)
        return super().judge(response, task, source)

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
            source = plan.sources[ticket.task.source_id]
            if (bounds := source.source.revisit) and bounds.min < bounds.max and not fetched.parsed.flaw:
                fetched.parsed.content = content_digest(
                    source, ticket.task.url, headers, body, fetched.parsed
                )
            if ticket.task.capture_id:  # its links out of scope were counted at the first visit
                fetched.parsed.outside = 0
            if reader.awaits_callback:  # it may be slow, so the page is stored first, and then read again
                fetched.callback_headers, fetched.revision, fetched.parsed.outside = headers, 0, 0
