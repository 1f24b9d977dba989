"""The gate for requests that are no part of a crawl: a user's own code, `inspect`, an archive's download.

A session is a transient job with one worker on a thread. So it shares budgets, policy files, takedowns and
the audit log with every crawl on its store, and has no rules of its own.
"""

import asyncio
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from mannerly.errors import StoreError, UsageError
from mannerly.gate.request import Call, Download, PendingRequest
from mannerly.gate.session_worker import SessionWorker
from mannerly.gate.settings import Settings
from mannerly.job import Job, make_job
from mannerly.model import Response
from mannerly.parse import urls
from mannerly.rules.site import Site
from mannerly.rules.tasks import Role
from mannerly.store import calls, locate, open_store, policies, running
from mannerly.store.opening import Place, exists

__all__ = ["CLOSED", "Call", "Fetched", "GateSession", "session_job"]

NOWHERE = "https://session.invalid/"
CLOSED = "This client is closed. Make a new one to send more."


class Fetched(NamedTuple):
    url: str
    """After redirects."""
    response: Response


def session_job(url: str | None = None, *, as_flags: bool = False, **keys: Any) -> Job:
    """A job for a session, from flat keys. `headers`, `params` and `permission` hold at `url`'s origin."""
    return make_job([url or NOWHERE], as_flags=as_flags, **keys)


class GateSession:
    """Any thread may use it. Nothing is sent after it is closed."""

    def __init__(self, job: Job, store: Place | None = None, settings: Settings | None = None) -> None:
        job.check_environment()
        self.job, self.place = job, locate(store, job.store)
        db = open_store(self.place, create=True)
        try:
            own = job.model_copy(update={"name": f"own-{os.urandom(6).hex()}"})
            self._worker = SessionWorker(db, running.begin_session(db, own).id, settings or Settings())
        except BaseException:
            db.close()
            raise
        self._loop, self._lock = asyncio.new_event_loop(), threading.Lock()
        self._ending: BaseException | None = None
        self._running = self._loop.create_task(self._worker.run())
        self._thread = threading.Thread(target=self._serve, name="mannerly-session", daemon=True)
        self._thread.start()

    @classmethod
    @contextmanager
    def visiting(
        cls, job: Job, store: Place | None = None, settings: Settings | None = None
    ) -> Iterator[Self]:
        """A session on the store if there is one, and else on one that leaves no trace."""
        place = locate(store, job.store)
        with (
            tempfile.TemporaryDirectory() as folder,
            cls(job, place if exists(place) else Path(folder, "session.db"), settings) as session,
        ):
            yield session

    @property
    def has_ended(self) -> bool:
        """It was closed, or its store failed."""
        return self._ending is not None

    def submit(self, call: Call) -> Future[Response]:
        """One hop, with the gate's retries. Cancelling the future withdraws a call that has not left."""
        return self._start(PendingRequest(call))

    def probe(self, url: str, *, source: str | None = None, named: bool = True) -> Future[Site]:
        """What this origin's policy files say, once those that are missing or stale have been read."""
        call = Call(f"{urls.origin(url)}/robots.txt", named=named, source=source)
        return self._start(PendingRequest(call, Role.PROBE))

    def site(self, url: str) -> Site:
        return self.probe(url).result()

    def robots_txt(self, url: str) -> bytes:
        """Empty where the site has none."""
        self.site(url)
        with open_store(self.place) as db:
            files = policies.newest(db, calls.origin(db, urls.origin(url))[0])
        return next((file.body or b"" for file in files if file.kind is Role.ROBOTS), b"")

    def get(self, url: str | Call) -> Fetched:
        return Fetched(*self._follow(Call(url) if isinstance(url, str) else url, is_download=False))

    @contextmanager
    def stream(
        self, url: str | Call, headers: Mapping[str, str] | None = None
    ) -> Iterator[tuple[Response, Iterator[bytes]]]:
        """A download of any size, after redirects. Only a 2xx response has chunks."""
        call = Call(url, headers=headers or {}) if isinstance(url, str) else url
        _, outcome = self._follow(call, is_download=True)
        if not isinstance(outcome, Download):
            yield outcome, iter(())
            return
        try:
            yield outcome.response, iter(lambda: self._next_chunk(outcome), b"")
        finally:
            self._tell(outcome.is_over.set)

    def close(self, *, at_once: bool = False) -> None:
        """Let what is in flight finish, unless `at_once`, and fail the calls that still wait."""
        self._tell(self._running.cancel if at_once else self._worker.stop)
        if threading.current_thread() is not self._thread:  # the garbage collector runs on any
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(at_once=kind is KeyboardInterrupt)

    def _follow(self, call: Call, *, is_download: bool) -> tuple[str, Any]:
        while True:
            outcome = self._start(PendingRequest(call, is_download=is_download)).result()
            if not (isinstance(outcome, Response) and (onward := call.after(outcome))):
                return call.url, outcome
            call = onward

    def _start(self, pending: PendingRequest) -> Future[Any]:
        pending.call = pending.call.checked()
        self.job.require_contact([pending.call.url])
        with self._lock:
            if self._ending:
                raise self._ending
            self._worker.accept(pending)
        self._tell(self._worker.wake)
        return pending.outcome

    def _next_chunk(self, download: Download) -> bytes:
        async def read() -> bytes:
            return await anext(download.chunks, b"")

        with self._lock:
            if self._ending:
                raise self._ending
            reading = asyncio.run_coroutine_threadsafe(read(), self._loop)
        return reading.result()

    def _tell(self, action: Any) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(action)

    def _serve(self) -> None:
        ending: BaseException = UsageError(CLOSED)
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.get_loop().run_until_complete(self._running)
            except asyncio.CancelledError:
                pass
            except Exception as error:
                ending = error
            with self._lock:
                self._ending = ending
        with self._worker.db as db, suppress(StoreError):  # then a later session clears it away
            calls.delete_jobs(db, self._worker.job_id)
        for pending in self._worker.unanswered():
            pending.end(ending)
