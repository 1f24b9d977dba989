"""What the client and the adapters share: a job from their arguments, and a session opened when needed."""

import asyncio
import os
import threading
import warnings
import weakref
from collections.abc import Iterable
from concurrent.futures import Future, wait
from typing import Any

from mannerly.arguments import settings_from
from mannerly.errors import UsageError
from mannerly.gate.request import Call
from mannerly.gate.session import CLOSED, GateSession, session_job
from mannerly.job.mistakes import nearest
from mannerly.model import Response
from mannerly.store import locate
from mannerly.store.opening import Place

KEYS = (
    *("contact", "agent", "purpose", "signing", "robots", "egress", "region", "hosts"),
    *("rate", "burst", "per_host", "quota", "hours", "address_rate", "budget"),
    *("max_size", "timeout", "connect_timeout", "max_wait", "concurrency"),
)
KEYS_OF_ORIGIN = ("headers", "params", "permission")


class Gateway:
    """Any thread may use it. Its session closes at the latest when it is collected or Python exits."""

    def __init__(self, origin: str | None, store: Place | None, keys: dict[str, Any]) -> None:
        _check_keys(origin, keys)
        self._settings = settings_from(keys)
        self.job = session_job(origin, kind="api" if keys.get("permission") else None, **keys)
        self.job.check_environment()
        self._place = locate(store)
        self._lock = threading.Lock()
        self._session: GateSession | None = None
        self._process = 0
        self._is_closed = False
        self._waiting: set[Future[Response]] = set()

    def ask(self, call: Call) -> Response:
        outcome = self._submit(call)
        try:
            while not wait([outcome], timeout=0.2).done:  # on Windows, Ctrl-C cannot break an endless wait
                pass
            return outcome.result()
        finally:
            outcome.cancel()

    async def ask_async(self, call: Call) -> Response:
        if self._session is None:
            await asyncio.to_thread(self._open)
        return await asyncio.wrap_future(self._submit(call))

    def close(self) -> None:
        """Let what is in flight finish, and fail the calls that still wait."""
        self._is_closed = True
        self._close(only_if_idle=False)

    def release(self) -> None:
        """Close until the next call, unless one is under way: sessions may share an adapter."""
        self._close(only_if_idle=True)

    def own_headers(self, headers: Iterable[tuple[str, str]]) -> dict[str, str]:
        """A caller's headers, without those that are ours to set. Lines of one name are joined."""
        kept: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for name, value in headers:
            lower = name.lower()
            if lower == "user-agent":
                self._notice_agent(value)
            elif lower != "accept-encoding" or value == "identity":
                name = spellings.setdefault(lower, name)
                between = "; " if lower == "cookie" else ", "
                kept[name] = f"{kept[name]}{between}{value}" if name in kept else value
        return kept

    def _notice_agent(self, wished: str) -> None:
        if not wished.startswith(("python-requests/", "python-httpx/")) and wished != self.job.user_agent:
            warnings.warn(
                f"Your User-Agent is not sent; {self.job.user_agent!r} is. Set agent and contact instead.",
                stacklevel=1,  # from one place, so that it is shown once
            )

    def _submit(self, call: Call) -> Future[Response]:
        with self._lock:
            outcome = self._opened().submit(call)
            self._waiting.add(outcome)
        outcome.add_done_callback(self._waiting.discard)
        return outcome

    def _open(self) -> None:
        with self._lock:
            self._opened()

    def _opened(self) -> GateSession:
        if self._is_closed:
            raise UsageError(CLOSED)
        if self._session and self._process != os.getpid():
            raise UsageError(
                "This client was in use before the process forked, and its connections cannot be shared. "
                'Make one in each process, and start them with multiprocessing\'s "spawn".'
            )
        if self._session is None or self._session.has_ended:  # as when the store was away for too long
            self._session, self._process = GateSession(self.job, self._place, self._settings), os.getpid()
            self._finalizer = weakref.finalize(self, _abandon, self._session, self._process)
        return self._session

    def _close(self, *, only_if_idle: bool) -> None:
        with self._lock:
            is_busy = not all(outcome.done() for outcome in self._waiting.copy())
            if self._session is None or self._process != os.getpid() or (only_if_idle and is_busy):
                return
            session, self._session = self._session, None
            self._finalizer.detach()
        session.close(at_once=not is_busy)  # nobody waits for what may still be in flight


def _abandon(session: GateSession, process: int) -> None:
    if process == os.getpid():
        session.close(at_once=True)


def _check_keys(origin: str | None, keys: dict[str, Any]) -> None:
    for key, value in keys.items():
        if key in KEYS_OF_ORIGIN:
            if value and not origin:
                raise UsageError(
                    f"{key} must be tied to one origin. Give it as the first argument, "
                    'like "https://api.partner.example".'
                )
        elif key not in KEYS:
            close = nearest(key, [*KEYS, *KEYS_OF_ORIGIN])
            advice = f'Did you mean "{close}"?' if close else f"It takes {', '.join(KEYS + KEYS_OF_ORIGIN)}."
            raise UsageError(f"A client has no option {key!r}. {advice}")
