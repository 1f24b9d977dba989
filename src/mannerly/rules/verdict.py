"""What a response means for its task and for its budget."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum

from mannerly.model import Fault, Response, TaskState
from mannerly.parse import headers
from mannerly.rules import redirects, throttle
from mannerly.rules.budget import Effect
from mannerly.rules.challenge import challenge
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.tasks import GIVEN_ROLES, Role, Task

MAX_ATTEMPTS = 5
MAX_THROTTLES = 10

FAULT_CODES = {Fault.NO_SUCH_HOST: Code.NO_SUCH_HOST, Fault.CERTIFICATE: Code.CERTIFICATE}

_HANDSHAKE = re.compile(r"(?:^|,)\s*(?:digest|negotiate|ntlm)\b", re.IGNORECASE)
_NOT_FOUND = (404, 410)
_BAD_REQUEST = (400, 405, 414)
_NOT_ALLOWED = (401, 403, 451)


class Result(StrEnum):
    """The `outcome` of an audit line."""

    RUNNING = "running"
    DONE = "done"
    UNCHANGED = "unchanged"
    REDIRECT = "redirect"
    THROTTLED = "throttled"
    ERROR = "error"  # worth another attempt
    FAILED = "failed"
    GONE = "gone"
    REFUSED = "refused"
    TOKEN_EXPIRED = "token-expired"  # a 401 that a new token may fix
    CHALLENGED = "challenged"
    SKIPPED = "skipped"
    BARRED = "barred"  # not sent: a private address
    NOT_SENT = "not-sent"
    LOST = "lost"  # its worker died, so it may or may not have been sent


_CONSEQUENCES = {
    Result.DONE: (TaskState.DONE, Effect.SERVED),
    Result.UNCHANGED: (TaskState.DONE, Effect.SERVED),
    Result.REDIRECT: (TaskState.DONE, Effect.SERVED),
    Result.THROTTLED: (TaskState.QUEUED, Effect.THROTTLED),
    Result.ERROR: (TaskState.QUEUED, Effect.TROUBLED),
    Result.FAILED: (TaskState.FAILED, Effect.NONE),
    Result.GONE: (TaskState.GONE, Effect.SERVED),
    Result.REFUSED: (TaskState.REFUSED, Effect.REFUSED),
    Result.TOKEN_EXPIRED: (TaskState.QUEUED, Effect.NONE),
    Result.CHALLENGED: (TaskState.QUEUED, Effect.CHALLENGED),
    Result.SKIPPED: (TaskState.SKIPPED, Effect.SERVED),
    Result.BARRED: (TaskState.SKIPPED, Effect.NONE),
    Result.NOT_SENT: (TaskState.QUEUED, Effect.NONE),
}
_BY_FAULT = {
    Fault.TIMEOUT: Result.ERROR,
    Fault.DROPPED: Result.ERROR,
    Fault.CUT: Result.ERROR,
    Fault.TOO_LARGE: Result.FAILED,
    Fault.CERTIFICATE: Result.FAILED,
    Fault.NO_SUCH_HOST: Result.FAILED,
    Fault.BAD_URL: Result.FAILED,
    Fault.NO_RESOLVER: Result.ERROR,
    Fault.UNWANTED_TYPE: Result.SKIPPED,
    Fault.PRIVATE_ADDRESS: Result.BARRED,
    Fault.NO_LIVE_PROXY: Result.NOT_SENT,
    Fault.WITHDRAWN: Result.NOT_SENT,
}


@dataclass(slots=True)
class Verdict:
    result: Result
    reason: str = ""
    wait: float | None = None
    """Seconds for which the site asked to be left alone."""
    location: str | None = None
    special_effect: Effect | None = None
    """Its effect on the budget, if that is not the usual one of its result."""
    code: Code = Code.RESPONSE
    least_backoff: float = 0.0
    """The first backoff after a throttle that states no wait, if the service is known to want a long one."""

    @property
    def effect(self) -> Effect:
        return self.special_effect or _CONSEQUENCES[self.result][1]


@dataclass(slots=True)
class NextState:
    """Where a verdict leaves its task."""

    state: TaskState
    reason: Reason | None
    attempts: int = 0
    throttles: int = 0


def judge(response: Response, url: str, now: float) -> Verdict:
    status = response.status
    if status is None:
        fault = response.fault or Fault.DROPPED
        return Verdict(_BY_FAULT[fault], response.detail, code=FAULT_CODES.get(fault, Code.RESPONSE))
    asked = headers.retry_after(response.headers, now)
    wait = headers.spent_limit(response.headers, now) if asked is None else asked
    if kind := challenge(status, response.headers, response.body):
        return Verdict(Result.CHALLENGED, kind, wait)
    if response.fault:
        code = Code.TOO_LARGE if response.fault is Fault.TOO_LARGE else Code.RESPONSE
        return Verdict(_BY_FAULT[response.fault], response.detail, wait, code=code)
    if status == 206:
        return Verdict(Result.ERROR, "HTTP 206: only a part of the body", wait)
    if status == 202:
        return Verdict(Result.ERROR, "HTTP 202: the answer is not ready", wait)
    least = throttle.least_backoff(response.body)
    if status < 300:
        if (wait is not None or least) and throttle.is_error_in_place_of_items(response.body):
            return Verdict(Result.THROTTLED, f"HTTP {status} with an error", wait, least_backoff=least)
        return Verdict(Result.DONE, "", wait)
    said = f"HTTP {status}"
    if status == 304:
        return Verdict(Result.UNCHANGED, said, wait)
    if status < 400:
        if not (target := redirects.target(status, response.headers, url)):
            return Verdict(Result.GONE, f"{said} to nowhere on the web", wait)
        return Verdict(Result.REDIRECT, said, wait, target)
    if status in throttle.THROTTLE_STATUSES or wait is not None:
        return Verdict(Result.THROTTLED, said, wait, least_backoff=least)
    if status == 403 and (least or throttle.names_rate_limit(response.body)):
        return Verdict(Result.THROTTLED, f"{said} that names a rate limit", least_backoff=least)
    if status >= 500 or status == 408:
        return Verdict(Result.ERROR, said, special_effect=Effect.OVERLOADED if status == 503 else None)
    if status in _BAD_REQUEST:
        return Verdict(Result.FAILED, said, special_effect=Effect.SERVED)
    return Verdict(Result.GONE if status in _NOT_FOUND else Result.REFUSED, said)


def for_task(verdict: Verdict, status: int | None, task: Task, *, is_past_the_end: bool) -> Verdict:
    """An error loses nothing where no page was to be expected: at a broken link, or past the last page."""
    is_mere_link = not (task.role in GIVEN_ROLES or task.page or task.gives_rows)
    is_harmless = is_past_the_end or (status in _BAD_REQUEST and is_mere_link)
    if is_harmless and verdict.result in (Result.FAILED, Result.REFUSED):
        return Verdict(Result.GONE, verdict.reason)
    if task.role is Role.SITEMAP and not task.trail.indexes and verdict.result is Result.REFUSED:
        # Only robots.txt named it, and such a line may be stale.
        return Verdict(Result.GONE, verdict.reason, special_effect=Effect.REFUSED)
    return verdict


def for_flaw(verdict: Verdict, flaw: Reason) -> Verdict | None:
    """The verdict on a success whose body shows that it is not the answer. None if the body is to be kept."""
    if flaw.code == Code.SOFT_404:
        return Verdict(Result.GONE, flaw.text, verdict.wait, code=Code.SOFT_404)
    if flaw.code == Code.ODD_PAGE:
        return Verdict(Result.ERROR, flaw.text, verdict.wait, code=Code.ODD_PAGE)
    return None


def for_caller(verdict: Verdict, response: Response, authorization: str = "") -> Verdict:
    """A user's own code knows what its API means by a 202 or a 422: it gets them, and nothing is paused."""
    status, result = response.status, verdict.result
    if status is None or response.fault:
        return verdict
    if status < 300 and status != 206 and result in (Result.ERROR, Result.THROTTLED):
        return Verdict(Result.DONE, "", verdict.wait)
    if result is Result.THROTTLED and status != 429 and verdict.wait is None:
        return replace(verdict, result=Result.FAILED, special_effect=Effect.SLOWED)
    if result in (Result.FAILED, Result.REFUSED) and status not in _NOT_ALLOWED:
        return Verdict(Result.GONE, verdict.reason)
    if result is Result.REFUSED and status == 401 and _is_step_of_login(response, authorization):
        return Verdict(Result.GONE, verdict.reason, special_effect=Effect.NONE)
    return verdict


def _is_step_of_login(response: Response, authorization: str) -> bool:
    """A Digest login begins with a 401, and gets another when its nonce is stale (RFC 7616 §3.3)."""
    asked = ", ".join(response.headers.getall("WWW-Authenticate", ()))
    is_stale = "stale=true" in asked.lower().replace('"', "")
    return bool(_HANDSHAKE.search(asked)) and (not authorization or is_stale)


def next_state(task: Task, verdict: Verdict) -> NextState:
    state, what = _CONSEQUENCES[verdict.result][0], verdict.reason
    if state is TaskState.DONE:
        return NextState(state, None)
    attempts = task.attempts + (verdict.result is Result.ERROR)
    throttles = task.throttles + (verdict.result is Result.THROTTLED)
    reason = Reason(verdict.code, what)
    if attempts >= MAX_ATTEMPTS:
        state, reason = TaskState.FAILED, Code.OUT_OF_ATTEMPTS.reason(what=what, count=attempts)
        reason = reason._replace(code=Code.ODD_PAGE) if verdict.code is Code.ODD_PAGE else reason
    elif throttles >= MAX_THROTTLES:
        state, reason = TaskState.FAILED, Code.OUT_OF_THROTTLES.reason(what=what, count=throttles)
    return NextState(state, reason, attempts, throttles)
