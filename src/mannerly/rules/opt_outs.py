"""The opt-outs that come with one page: in its headers, its tags, or the feed that lists it."""

from functools import lru_cache

from mannerly.job import Job
from mannerly.model import Headers, Purpose
from mannerly.parse.html import Page
from mannerly.parse.pdf import plain_rights
from mannerly.rules import rights
from mannerly.rules.reasons import Note, Reason
from mannerly.rules.robots.patterns import target_of
from mannerly.rules.tasks import NO_TRAIL, Trail
from mannerly.text import quotable

_FEED = "RSL in its feed"

_parsed = lru_cache(maxsize=4)(rights.Rsl.parse)  # the entries of a feed tend to share their terms


def trail_with_terms(url: str, rsl: bytes) -> Trail:
    """For the entry of a feed. Its task keeps the terms, since the feed soon stops listing it."""
    signals = _parsed(rsl).signals(target_of(url), _FEED) if rsl else []
    if not signals:
        return NO_TRAIL
    ruled_out = sorted({purpose for signal in signals for purpose in signal.rules_out})
    return Trail(terms=quotable("; ".join(signal.text for signal in signals)), ruled_out=" ".join(ruled_out))


def feed_signal(trail: Trail) -> rights.Signal:
    return rights.Signal(_FEED, trail.terms, frozenset(map(Purpose, trail.ruled_out.split())))


def of_page(
    job: Job, url: str, headers: Headers, body: bytes, page: Page | None, now: float, trail: Trail = NO_TRAIL
) -> Reason | None:
    """The note for a page that may give no rows for the job's purpose."""
    if not job.purpose:
        return None
    signals = rights.signals(
        url, agent=job.agent, site=None, headers=headers, page=page, file_rights=plain_rights(body), now=now
    )
    verdict = rights.judge(job.purpose, [*signals, feed_signal(trail)])
    return None if verdict.allowed else Note.OPT_OUT.saying(str(verdict))
