"""Before a crawl: may I, how fast, for which purposes, and is there a better way in?

For `inspect`, `survey` and `trial` choose the requests, and `inspector` sends them. For `init`, `explore`
proposes selectors and `draft` writes the job. `hints`, `advice`, `wording` and `infer` are pure.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from mannerly.crawler.run import check
from mannerly.crawler.seed import first_links
from mannerly.gate.plan import Plan
from mannerly.gate.settings import Settings
from mannerly.job import Job
from mannerly.preflight.findings import Findings, Inspection
from mannerly.preflight.inspector import Inspector, sessions
from mannerly.preflight.survey import survey
from mannerly.preflight.trial import MOST_PAGES, TrialRun
from mannerly.store import open_store, running

__all__ = ["Findings", "Inspection", "inspect_job", "inspect_site"]


def inspect_site(job: Job, store: str | None) -> Findings:
    """Of the job's first start URL."""
    plan = plan_of(job)
    source = next(iter(plan.sources.values()))
    with sessions(job, store) as both, closing(Inspector(plan, source, *both)) as inspector:
        return survey(inspector, job.source[0].start[0])


def inspect_job(job: Job, store: str | None) -> Iterator[Inspection]:
    """For each source: the site of its first URL, and a trial of its selectors."""
    plan = plan_of(job)
    with sessions(job, store) as both, ExitStack() as stack:
        for source in plan.sources.values():
            inspector = stack.enter_context(closing(Inspector(plan, source, *both)))
            trial_run = TrialRun(inspector, plan, source)
            if source.source.kind == "warc":
                yield Inspection(None, source.source.name, trial_run.of_archive())
                continue
            starts = list(islice(first_links(plan, source), MOST_PAGES))
            for link in starts:
                inspector.name(link.url)
            yield Inspection(survey(inspector, starts[0].url), source.source.name, trial_run.of_site(starts))


def plan_of(job: Job) -> Plan:
    """A plan is read from a store, and the user's own must not learn of a job that has not run."""
    check(job, Settings())
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "plan.db"), create=True) as db:
        return Plan(db, running.begin(db, job)[0].id)
