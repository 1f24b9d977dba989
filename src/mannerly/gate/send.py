"""One ticket's way: send the request, judge the response, read it. Nothing here writes to the store."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from multidict import CIMultiDict

from mannerly.errors import MachineError, StoreAway
from mannerly.gate.plan import Plan, SourcePlan, spellings_of
from mannerly.gate.side_thread import SideThread
from mannerly.gate.tokens import Tokens
from mannerly.job import secrets
from mannerly.model import Headers, Response
from mannerly.net.memory import OUT_OF_MEMORY, MemoryLimit
from mannerly.net.transport import Request, SendGuard, Transport
from mannerly.parse import media, urls
from mannerly.parse.sitemaps import MAX_SITEMAP_BYTES
from mannerly.rules.listing import is_past_the_end
from mannerly.rules.reasons import Code
from mannerly.rules.robots import Robots
from mannerly.rules.tasks import POLICY_ROLES, ParseResult, Role, Task, is_named_sitemap
from mannerly.rules.verdict import Result, Verdict, for_flaw, for_task, judge
from mannerly.store import bodies
from mannerly.store.bodies import Body, headers_to_json
from mannerly.store.captures import Capture
from mannerly.store.packs.places import PlaceAway
from mannerly.store.tickets import Ticket

MAX_POLICY_BYTES = 2**20
LARGE_BODY = 512 * 1024
"""A larger one is read on the side thread."""
STORE_RETRY = 0.2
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
    """The revision of the source's rules under which it was read."""
    epoch: int = 0
    robots: Robots | None = None
    callback_headers: Headers | None = None
    """Set if a user's function is to see the page once it is stored."""
    is_outage: bool = False
    """Once its budget is told: it failed as its whole host does, and so its URL is not to blame."""
    next_gap: float = 0.0
    """Once it is settled: the seconds until its budget opens again, quotas aside."""

    @property
    def digest(self) -> bytes | None:
        """Of the body that it brought, or that a 304 says is unchanged."""
        if self.capture:
            return self.capture.body.digest
        return self.ticket.stored.digest if self.ticket.stored and self.response.status == 304 else None


Heed = Callable[[FetchResult], None]
"""Told of a response as soon as it is judged, since reading it may take a while."""


class Sender:
    def __init__(self, transport: Transport, side: SideThread) -> None:
        self.transport, self._side = transport, side
        self.tokens = Tokens()
        self._memory = MemoryLimit()

    async def send(self, plan: Plan, ticket: Ticket, guard: SendGuard, heed: Heed) -> FetchResult:
        source = plan.sources[ticket.task.source_id]
        request = self.request(plan, source, ticket, guard)
        token = self.tokens.take(source.id) if source.oauth_for(ticket.lane.origin, ticket.task) else None
        if token:
            request.headers["Authorization"] = f"Bearer {token.value}"
        with self.reserving(request):
            response = await self.transport.fetch(request)
            hide_secrets(response, source.secrets + spellings_of([token.value]) if token else source.secrets)
            verdict = self.judge(response, ticket.task, source)
            if token:
                verdict = self.tokens.judge(token, ticket.task.id, response.status, verdict)
            fetched = FetchResult(ticket, response, verdict, revision=source.revision, epoch=plan.epoch)
            heed(fetched)
            body = await self._stored_body(fetched) if verdict.result is Result.UNCHANGED else response.body
            if len(body) > LARGE_BODY:
                await self._side.run(partial(self._read_safely, plan, fetched, body))
            else:
                # Responses that came together are then read together, with the parser in the CPU's cache.
                await asyncio.sleep(0)
                self._read_safely(plan, fetched, body)
        response.body = b""
        return fetched

    @contextmanager
    def reserving(self, request: Request) -> Iterator[None]:
        """Count the response's body against the worker's memory limit, until the end of the block."""
        request.reservation = reservation = self._memory.reserve()
        try:
            yield
        finally:
            reservation.release()

    def request(self, plan: Plan, source: SourcePlan, ticket: Ticket, guard: SendGuard) -> Request:
        task, lane = ticket.task, ticket.lane
        request = Request(
            urls.without_route(task.url),
            plan.signer.request_headers(task.url, time.time()) if plan.signer else {},
            plan.job.max_size,
            guard,
            may_be_private=bool(lane.named) or plan.names(lane.host),
            jar=source.id,
            region=source.source.region,
            egress=ticket.egress,
            budget=ticket.budget,
            method=task.spec.method,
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
        if ticket.stored and task.spec.method == "GET":  # to a POST, a condition means something else
            request.headers |= conditions(ticket.stored.headers)
        if task.spec.content_type:
            request.body = source.body_for(lane.origin, task.spec)
            request.headers["Content-Type"] = task.spec.content_type
        if lane.origin in source.home:
            request.headers |= {name: secrets.expand(value) for name, value in source.source.headers.items()}
            for name, value in source.secret_params.items():
                request.url = urls.with_param(request.url, name, secrets.expand(value))
        return request

    def judge(self, response: Response, task: Task, source: SourcePlan) -> Verdict:
        verdict, status = judge(response, task.url, time.time()), response.status
        return for_task(verdict, status, task, is_past_the_end=is_past_the_end(task, status, source.source))

    def find_links(
        self, plan: Plan, fetched: FetchResult, status: int, headers: Headers, body: bytes
    ) -> None:
        """The gate knows no links. A crawler's sender does."""

    async def _stored_body(self, fetched: FetchResult) -> bytes:
        """The body for a 304. If there is none, the verdict becomes an error."""
        stored, body = fetched.ticket.stored, None
        while stored:
            try:
                body = await self._side.run(lambda: bodies.load(self._side.db, stored.digest))
                break
            except PlaceAway:  # it has been waited for
                raise
            except StoreAway:  # the worker ends the run if that lasts
                await asyncio.sleep(STORE_RETRY)
        if body is None:
            why = (
                "HTTP 304 for a page that has been erased"
                if stored
                else "HTTP 304 to a request with no condition"
            )
            fetched.verdict = Verdict(Result.ERROR, why, fetched.verdict.wait)
        return body or b""

    def _read_safely(self, plan: Plan, fetched: FetchResult, body: bytes) -> None:
        try:
            self._read(plan, fetched, body)
        except Exception as error:
            fetched.parsed = unreadable(fetched.ticket.task, error)

    def _read(self, plan: Plan, fetched: FetchResult, body: bytes) -> None:
        ticket, response, result = fetched.ticket, fetched.response, fetched.verdict.result
        if ticket.task.role is Role.CHECK:
            return
        status, headers = response.status or 0, response.headers
        if result is Result.UNCHANGED and ticket.stored:
            status, headers = ticket.stored.status, freshened(ticket.stored.headers, headers)
        if result in (Result.DONE, Result.UNCHANGED):
            media_type = media.media_type(headers.get("Content-Type", ""))
            robots_id = None if ticket.permission else ticket.site.robots_id
            kept = Body.of(body)
            is_repeat = bool(ticket.stored and ticket.stored.is_repeated_by(status, headers, kept.digest))
            fetched.capture = Capture(
                status, headers_to_json(headers), media_type, kept, robots_id, None, is_repeat
            )
        if ticket.task.role is Role.ROBOTS and fetched.capture:
            fetched.robots = Robots.parse(body, plan.job.agent)
        if ticket.task.role not in POLICY_ROLES:
            self.find_links(plan, fetched, status, headers, body)
        if (flaw := fetched.parsed.flaw) and (verdict := for_flaw(fetched.verdict, flaw)):
            fetched.verdict, fetched.capture, fetched.parsed = verdict, None, ParseResult()


def conditions(headers: Headers) -> dict[str, str]:
    pairs = (("If-None-Match", headers.get("ETag")), ("If-Modified-Since", headers.get("Last-Modified")))
    return {name: value for name, value in pairs if value and value.isascii() and value.isprintable()}


def freshened(stored: Headers, fresh: Headers) -> Headers:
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
    """For an error that no parser should raise. No page may end the run, or be blamed for the machine."""
    if isinstance(error, MemoryError):
        raise MachineError(OUT_OF_MEMORY) from None
    log.debug("Reading %s failed", task.url, exc_info=error)
    return ParseResult(flaw=Code.UNREADABLE.reason(why=type(error).__name__))
