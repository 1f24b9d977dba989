"""One run of a job, from its definition to the moment when no more can be done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from mannerly.crawler.archives import read_archives
from mannerly.crawler.callback import digest_of
from mannerly.crawler.packing import packing
from mannerly.crawler.seed import seed
from mannerly.crawler.stop import Stop, despite_outages
from mannerly.crawler.worker import work
from mannerly.errors import JobError, StoreError
from mannerly.gate.plan import Plan
from mannerly.gate.settings import Settings
from mannerly.job import Job, secrets
from mannerly.rules.reasons import Code
from mannerly.store import Database, frontier, overview, policies, revisits, running, runs
from mannerly.store.jobs import StoredJob


def check(job: Job, settings: Settings) -> None:
    """Find the mistakes that only a run has, before a store is made."""
    if not job.source:
        raise JobError("The job has no source. Give it one with a start URL.")
    job.require_contact(start for source in job.source for start in source.start if "://" in start)
    job.require_contact(source.oauth.token_url for source in job.source if source.oauth)
    if settings.cluster is None:  # a cluster's workers have secrets of their own
        job.check_environment()
        if job.renders:
            from mannerly.render.browser import find

            find()
    secrets.expand(job.notify or "")


@contextmanager
def begin(db: Database, job: Job, settings: Settings) -> Iterator[tuple[StoredJob, int]]:
    """The job with its starts queued, and the id of this run."""
    stored, run_id = running.begin(db, job, settings.links and digest_of(settings.links))
    try:
        seed(db, Plan(db, stored.id))
        revisits.begin(db, stored, settings.revisit)
        policies.recheck_denials(db, stored)
        frontier.reopen(db, stored.id)
        yield stored, run_id
    finally:
        with suppress(StoreError):  # then it ends with its process
            runs.end(db, run_id)


def collect(db: Database, place: str, stored: StoredJob, settings: Settings, stop: Stop) -> None:
    began = time.monotonic()
    with packing(db, settings, stop):
        read_archives(db, place, stored, settings, lambda: bool(stop))
        if not stop and any(source.kind != "warc" for source in stored.job.source):
            time_left = max(settings.max_time - (time.monotonic() - began), 0.0)
            _fetch(place, stored.id, replace(settings, max_time=time_left), stop)
    despite_outages(lambda: _close_revisit(db, stored), settings, stop)


def _fetch(place: str, job_id: int, settings: Settings, stop: Stop) -> None:
    """Work here, or have other processes do it."""
    if settings.cluster is not None:
        from mannerly.crawler.fleet.cluster import spread

        spread(settings.cluster, place, job_id, settings, stop)
    elif (settings.workers or 1) > 1:
        from mannerly.crawler.fleet.local import supervise

        supervise(place, job_id, settings, stop)
    else:
        work(place, job_id, settings, stop)


def _close_revisit(db: Database, stored: StoredJob) -> None:
    counts = overview.counts(db, stored.id)
    beyond_limit = sum(
        overview.queued_waiting_for(db, source_id, Code.PAGE_LIMIT) for source_id in stored.sources
    )
    if counts["queued"] + counts["running"] <= beyond_limit:
        revisits.finish(db, stored)
