"""The worker that collects a job, and knows when there is no more to do."""

import asyncio
import logging
import time
from contextlib import closing, suppress

from mannerly.crawler.callback import LinksCallback
from mannerly.crawler.grants import Grants
from mannerly.crawler.reread import Rereader
from mannerly.crawler.sender import CrawlSender
from mannerly.crawler.stop import Stop, despite_outages
from mannerly.gate.send import FetchResult, Sender
from mannerly.gate.settings import Settings
from mannerly.gate.turn import Turn
from mannerly.gate.worker import Worker
from mannerly.job import Job
from mannerly.net.transport import Transport
from mannerly.rules.reasons import Code
from mannerly.store import Database, jobs, open_store, queues

FIRST_LOOK_UP_PATIENCE = 30.0
"""Seconds for which names may fail before any host has answered. They may simply be wrong."""
OFFLINE_REST = 1.0

log = logging.getLogger("mannerly")


class Crawler(Worker):
    _sender: CrawlSender

    def __init__(self, db: Database, place: str, job_id: int, settings: Settings) -> None:
        super().__init__(db, job_id, settings)
        self._grants = Grants(place, settings.max_wait, self._wake_from_side)
        self._deadline = time.monotonic() + settings.max_time
        self._callback = LinksCallback(settings.links) if settings.links else None
        self._offline_since: float | None = None
        self._rests_until, self._has_answer = 0.0, False
        self._rereader = Rereader(db, self.gate, self._callback, self._wake_from_side)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        with closing(self._rereader), closing(self._grants):
            await super().run()
        if self._callback_failure:
            raise self._callback_failure

    @property
    def _callback_failure(self) -> BaseException | None:
        return self._callback.failure if self._callback else None

    def make_sender(self, transport: Transport) -> Sender:
        return CrawlSender(transport, self._side, self._callback, was_served=bool(self.served))

    def after_turn(self, turn: Turn) -> None:
        plan = self.gate.plan
        for fetched in turn.settled:
            self._note_resolver(fetched)
            if fetched.epoch == plan.epoch:
                self._sender.seen(plan).remember(fetched.parsed.seen)
        if self._callback and turn.settled:
            self._rereader.note(turn.settled)
            self.wake()

    def has_room(self) -> bool:
        return not self._rereader.is_behind and time.monotonic() >= self._rests_until

    def between_turns(self) -> bool:
        if time.monotonic() >= self._deadline or self._callback_failure:
            self.stop()
        self._grants.step(self.gate.plan, self._sender.tokens)
        return not self.is_stopping and self._rereader.step()

    def is_finished(self) -> bool:
        """When no worker has anything in flight, and nothing can be sent within `max_wait`."""
        max_wait = self.settings.max_wait
        due_at, is_busy = queues.outlook(self.db, self.job_id)
        if self.no_proxy_since and time.monotonic() - self.no_proxy_since > max_wait:
            return True
        patience = max_wait if self._has_answer else min(max_wait, FIRST_LOOK_UP_PATIENCE)
        if self._offline_since and time.monotonic() - self._offline_since > patience:
            return True
        if is_busy or (due_at is not None and due_at - self.db.now() <= max_wait):
            return False
        if not self._rereader.has_work():
            return True
        if not self._rereader.is_reading:
            self.wake()
        return False

    def _note_resolver(self, fetched: FetchResult) -> None:
        if fetched.response.status is not None:
            self._offline_since, self._has_answer = None, True
        elif fetched.verdict.code is Code.NO_RESOLVER:
            if not self._offline_since:
                log.warning("No name can be looked up (%s). Waiting for the network.", fetched.verdict.reason)
            self._offline_since = self._offline_since or time.monotonic()
            self._rests_until = time.monotonic() + OFFLINE_REST

    def _wake_from_side(self) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(self.wake)


def work(place: str, job_id: int, settings: Settings, stop: Stop) -> None:
    """Be one worker, on this thread, until the job is finished."""

    def attempt() -> None:
        with open_store(place) as db:
            crawler = _crawler_class(jobs.load(db, job_id).job)(db, place, job_id, settings)
            crawler.gate.plan.job.check_environment()
            asyncio.run(_work(crawler, stop))

    despite_outages(attempt, settings, stop)


def _crawler_class(job: Job) -> type[Crawler]:
    if not job.renders:
        return Crawler
    from mannerly.crawler.rendering.worker import RenderingCrawler

    return RenderingCrawler


async def _work(crawler: Crawler, stop: Stop) -> None:
    loop, running = asyncio.get_running_loop(), asyncio.ensure_future(crawler.run())
    stop.listen(lambda: loop.call_soon_threadsafe(running.cancel if stop.times > 1 else crawler.stop))
    try:
        await asyncio.wait([running])
    finally:
        stop.listen(None)
    if not running.cancelled():
        running.result()
