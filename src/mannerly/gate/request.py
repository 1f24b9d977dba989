"""A request of a user's own: what is sent, what becomes of it at a redirect, and what its caller gets."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from multidict import CIMultiDict

from mannerly.errors import Deferred, Denied, NotFetched, Unreachable, UsageError
from mannerly.gate.send import HIDDEN
from mannerly.job import secrets
from mannerly.model import Fault, Response, TaskState
from mannerly.net.message import Message, Target, sendable
from mannerly.parse import urls
from mannerly.rules import redirects
from mannerly.rules.tasks import Role
from mannerly.rules.verdict import FAULT_CODES, Result, Verdict

_OURS_TO_SET = ("user-agent", "host", "connection", "keep-alive", "te", "proxy-authorization")
_NOT_UTF_8 = re.compile("[\ud800-\udfff]")
_HARMLESS = ("accept", "accept-encoding", "accept-language", "content-type", "range", "if-range")


@dataclass(frozen=True, slots=True)
class Call:
    url: str = field(repr=False)
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)
    max_size: int | None = None
    """None for the job's."""
    named: bool = True
    """The user named its host, so it may be private. False for where a site has sent us."""
    keeps_cookies: bool = True
    source: str | None = None
    """The name of the source whose limits, headers and region apply, if not the job's first."""
    patience: float | None = None
    """Seconds from sending to the response's head, if the caller wants less than the job's timeout."""
    is_repeatable: bool = False
    """It may be sent again, whatever its method."""
    hops: int = 0

    @property
    def shown_url(self) -> str:
        """For the store and for messages: without the values of parameters that look like credentials."""
        url = self.url
        for name, _ in parse_qsl(urlsplit(url).query):
            if secrets.is_credential(name):
                url = urls.with_param(url, name, HIDDEN)
        return url

    def checked(self) -> Self:
        """As it will be sent. A mistake is raised here, on the caller's thread, where it harms no other."""
        try:
            url = urls.from_user(self.url)
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        headers = CIMultiDict(sendable(self.headers))
        for name, value in headers.items():
            if _NOT_UTF_8.search(value):
                raise UsageError(f"The header {name!r} cannot be sent: give its value in ASCII or UTF-8.")
        Message(self.method, Target.of(url), headers, self.body)
        if self.method == "CONNECT" or "Upgrade" in headers:
            raise UsageError("A tunnel or a WebSocket cannot pass the gate. Send plain requests.")
        if "Host" in headers and urls.resolve(f"//{headers['Host']}", url) != f"{urls.origin(url)}/":
            raise UsageError("The Host header must be the URL's, whose robots.txt is asked. Leave it out.")
        kept = {str(name): value for name, value in headers.items() if name.lower() not in _OURS_TO_SET}
        return replace(self, url=url, headers=kept)

    def after(self, response: Response) -> Self | None:
        """The next hop, if the response is a redirect."""
        if not (target := redirects.target(response.status, response.headers, self.url, redirects.AUTOMATIC)):
            return None
        if refusal := redirects.refusal(self.hops):
            raise Unreachable(self.shown_url, refusal.text)
        hop = replace(self, url=target, hops=self.hops + 1)
        if redirects.turns_into_get(self.method, response.status):
            headers = {name: value for name, value in self.headers.items() if name.lower() != "content-type"}
            hop = replace(hop, method="GET", headers=headers, body=None)
        try:
            return hop.led_from(self.url).checked()
        except UsageError:  # the site's mistake, not the caller's
            raise Unreachable(self.shown_url, "it redirects to a URL that cannot be asked for") from None

    def led_from(self, url: str, *, vetted: tuple[str, ...] = ()) -> Self:
        """As a redirect from `url`. At another origin, any header that could be a credential stays behind."""
        if urls.origin(self.url) in (urls.origin(url), urls.origin(url).replace("http:", "https:", 1)):
            return self
        allowed = _HARMLESS + vetted
        headers = {name: value for name, value in self.headers.items() if name.lower() in allowed}
        stays = urls.site(urls.host(self.url)) == urls.site(urls.host(url))
        return replace(self, headers=headers, named=self.named and stays)


def as_decoded(call: Call, response: Response) -> CIMultiDict[str]:
    """A response's headers, true of the body that the caller gets."""
    headers = CIMultiDict(response.headers)
    if call.method != "HEAD" and response.status not in (204, 304):
        for name in ("Content-Encoding", "Transfer-Encoding"):
            headers.popall(name, None)
        headers["Content-Length"] = str(len(response.body))
    return headers


@dataclass(slots=True)
class Download:
    """A response whose body is read as it comes. Its budget counts it as in flight until `is_over` is set."""

    response: Response
    chunks: AsyncIterator[bytes]
    is_over: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(slots=True, eq=False)
class PendingRequest:
    call: Call
    role: Role = Role.OWN
    is_download: bool = False
    outcome: Future[Any] = field(default_factory=Future)
    lane_id: int = 0
    response: Response | None = None
    verdict: Verdict | None = None
    is_spent: bool = False
    """The site may have acted on it, so it may not be sent again."""

    def end(self, outcome: object) -> None:
        with suppress(InvalidStateError):  # its caller has given up, or has its download already
            if isinstance(outcome, BaseException):
                self.outcome.set_exception(outcome)
            else:
                self.outcome.set_result(outcome)

    def result(self, state: TaskState, reason: str, code: str | None = None) -> Response | NotFetched:
        """Any whole response is the caller's to judge, an error status too."""
        url, response, verdict = self.call.shown_url, self.response, self.verdict
        if state in (TaskState.DENIED, TaskState.SKIPPED, TaskState.REMOVED):
            return Denied(url, reason)
        if not (response and verdict):
            fault = next((fault for fault, its_code in FAULT_CODES.items() if its_code == code), None)
            return Unreachable(url, reason, fault=fault)  # that of its robots.txt
        if verdict.result is Result.THROTTLED and not self.is_spent:
            return Deferred(url, reason, verdict.wait)
        if response.status and not response.fault:
            return response
        return Unreachable(
            url, verdict.reason, timed_out=response.fault is Fault.TIMEOUT, fault=response.fault
        )
