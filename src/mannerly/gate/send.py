"""One ticket's way: send the request, judge the response, read it. Nothing here touches the store."""

import logging
import time
from dataclasses import dataclass, field

from multidict import CIMultiDict

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.job import secrets
from mannerly.model import Headers, Response
from mannerly.net.transport import Request, SendGuard, Transport
from mannerly.parse import media, urls
from mannerly.parse.sitemaps import MAX_SITEMAP_BYTES
from mannerly.rules.robots import Robots
from mannerly.rules.tasks import POLICY_ROLES, ParseResult, Role, Task, is_named_sitemap
from mannerly.rules.verdict import Result, Verdict, judge
from mannerly.store.bodies import Body, headers_to_json
from mannerly.store.captures import Capture
from mannerly.store.tickets import Ticket

MAX_POLICY_BYTES = 2**20
HIDDEN = "HIDDEN-SECRET"


log = logging.getLogger("mannerly")


@dataclass(slots=True, eq=False)
class FetchResult:
    """A request that is over, and waits to be settled."""

    ticket: Ticket
    response: Response
    verdict: Verdict
    capture: Capture | None = None
    parsed: ParseResult = field(default_factory=ParseResult)
    revision: int = 0
    """Of the rules under which it was read."""
    epoch: int = 0


class Sender:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    async def send(self, plan: Plan, ticket: Ticket, guard: SendGuard) -> FetchResult:
        source = plan.sources[ticket.task.source_id]
        response = await self.transport.fetch(self.request(plan, source, ticket, guard))
        if source.secrets:
            hide_secrets(response, source.secrets)
        verdict = judge(response, ticket.task.url, time.time())
        fetched = FetchResult(ticket, response, verdict, revision=source.revision, epoch=plan.epoch)
        try:
            self.read(plan, fetched)
        except Exception as error:
            fetched.parsed = unreadable(ticket.task, error)
        response.body = b""
        return fetched

    def request(self, plan: Plan, source: SourcePlan, ticket: Ticket, guard: SendGuard) -> Request:
        task, lane = ticket.task, ticket.lane
        request = Request(
            task.url,
            plan.signer.request_headers(task.url, time.time()) if plan.signer else {},
            plan.job.max_size,
            guard,
            may_be_private=bool(lane.named) or plan.names(lane.host),
            jar=lane.id,
            region=source.source.region,
            egress=ticket.egress,
            budget=ticket.budget,
        )
        if task.role in POLICY_ROLES:
            request.max_size, request.truncate = MAX_POLICY_BYTES, True
            return request
        if is_named_sitemap(task):
            request.max_size = max(request.max_size, MAX_SITEMAP_BYTES)
        else:
            request.wants = source.scope.wants_type
        if source.source.kind == "api":
            request.headers["Accept"] = "application/json, */*;q=0.5"
        if ticket.stored:
            request.headers |= _conditions(ticket.stored.headers)
        if lane.origin in source.home:
            request.headers |= {name: secrets.expand(value) for name, value in source.source.headers.items()}
            for name, value in source.secret_params.items():
                request.url = urls.with_param(request.url, name, secrets.expand(value))
        return request

    def read(self, plan: Plan, fetched: FetchResult) -> None:
        ticket, response, verdict = fetched.ticket, fetched.response, fetched.verdict
        status, headers, body = response.status or 0, response.headers, response.body
        if verdict.result is Result.UNCHANGED:
            if not ticket.stored:
                fetched.verdict = Verdict(
                    Result.ERROR, "HTTP 304 to a request with no condition", verdict.wait
                )
                return
            status, body = ticket.stored.status, ticket.stored.body
            headers = _freshened(ticket.stored.headers, headers)
        if verdict.result in (Result.DONE, Result.UNCHANGED):
            media_type = media.media_type(headers.get("Content-Type", ""))
            robots_id = None if ticket.permission else ticket.site.robots_id
            fetched.capture = Capture(status, headers_to_json(headers), media_type, Body.of(body), robots_id)
        if ticket.task.role is Role.ROBOTS and fetched.capture:
            fetched.parsed.flaw = "; ".join(Robots.parse(body, plan.job.agent).review) or None
        if ticket.task.role not in POLICY_ROLES:
            self.find_links(plan, fetched, status, headers, body)

    def find_links(
        self, plan: Plan, fetched: FetchResult, status: int, headers: Headers, body: bytes
    ) -> None:
        """The gate knows no links. A crawler's sender does."""


def _conditions(headers: Headers) -> dict[str, str]:
    pairs = (("If-None-Match", headers.get("ETag")), ("If-Modified-Since", headers.get("Last-Modified")))
    return {name: value for name, value in pairs if value and value.isascii() and value.isprintable()}


def _freshened(stored: Headers, fresh: Headers) -> Headers:
    """A 304's headers replace the stored ones, but cannot redescribe the body (RFC 9111 §3.2)."""
    headers = CIMultiDict(stored)
    headers.update([line for line in fresh.items() if line[0].lower() != "content-type"])
    return headers


def hide_secrets(response: Response, spellings: list[str]) -> None:
    """APIs echo keys in their next links. One that is hidden here is set again when the link is followed."""
    for secret in spellings:
        response.body = response.body.replace(secret.encode(), HIDDEN.encode())
        response.headers = CIMultiDict(
            (name, value.replace(secret, HIDDEN)) for name, value in response.headers.items()
        )


def unreadable(task: Task, error: Exception) -> ParseResult:
    """For an error that no parser should raise. No page may end the run."""
    log.debug("Reading %s failed", task.url, exc_info=error)
    return ParseResult(flaw=f"it could not be read: {type(error).__name__}")
