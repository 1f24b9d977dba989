"""Why a job is incomplete although its requests were answered: the site shows that there is more."""

import shlex
from collections.abc import Iterable, Iterator

from mannerly.rules.reasons import Note
from mannerly.rules.tasks import Ending
from mannerly.status.problem import MOST_EXAMPLES, Cause, Problem
from mannerly.store import Database, losses, overview, twins
from mannerly.store.database import Row
from mannerly.store.jobs import StoredJob
from mannerly.text import counted


def site_problems(db: Database, stored: StoredJob) -> list[Problem]:
    accept = accept_command(stored)
    return [
        *_listings(db, stored.id, accept),
        *_sitemaps(db, stored.id),
        *_partial_responses(db, stored.id),
        *_twins(db, stored.id, accept),
    ]


def accept_command(stored: StoredJob) -> str:
    return f"`mannerly accept --job {shlex.quote(stored.job.name)}`"


def _listings(db: Database, job_id: int, accept: str) -> Iterator[Problem]:
    more, cut = (
        losses.noted(db, job_id, Note.MORE, MOST_EXAMPLES),
        losses.cut_listings(db, job_id, MOST_EXAMPLES),
    )
    if more:
        advice = 'Set the key and run it again, or take one page with next = "none" (--next none).'
        yield Problem(
            "A listing has more items than could be reached.", _lines(more), advice, Cause.MORE_ITEMS
        )
    endings = [
        (group.example, group.label)
        for group in overview.endings(db, job_id)
        if Ending(group.label).cuts_short and not (more and group.label == Ending.STRANDED)
    ]
    if cut or endings:
        advice = "`mannerly why URL` tells more."
        if any(state == "removed" for _, state, _ in cut):
            advice = f"Add the page after it as a start URL if you need the rest, and run {accept}."
        yield Problem("A listing was cut short.", _lines([*cut, *endings]), advice, Cause.CUT_LISTING)
    if examples := _lines(losses.noted(db, job_id, Note.EARLY_END, MOST_EXAMPLES)):
        advice = f"Set `next` if the pager has changed. If the listing does end there, run {accept}."
        yield Problem("A listing now ends before pages that have items.", examples, advice, Cause.CUT_LISTING)
    if short := overview.short_listings(db, job_id, MOST_EXAMPLES):
        examples = tuple(f"{url}  {counted(missing, 'item')} short" for url, missing in short)
        advice = "Check `paginate`. If the data changed meanwhile, run again with --revisit 0s."
        yield Problem("An API gave fewer items than its total.", examples, advice, Cause.MORE_ITEMS)


def _sitemaps(db: Database, job_id: int) -> Iterator[Problem]:
    found = losses.noted(db, job_id, Note.LOSS, MOST_EXAMPLES) + losses.missing_parts(
        db, job_id, MOST_EXAMPLES
    )
    if found:
        advice = (
            "What could be read is used. Run again later with --revisit 0s, or leave it out with --exclude."
        )
        yield Problem(
            "A sitemap or feed could not be read whole.", _lines(found), advice, Cause.BROKEN_SITEMAP
        )


def _partial_responses(db: Database, job_id: int) -> Iterator[Problem]:
    if found := losses.noted(db, job_id, Note.PARTIAL, MOST_EXAMPLES):
        advice = "The rest is used. Fix the job, or run again later with --revisit 0s."
        yield Problem("An API's response is only partial.", _lines(found), advice, Cause.PARTIAL_ANSWER)


def _twins(db: Database, job_id: int, accept: str) -> Iterator[Problem]:
    if found := [group for group in twins.groups(db, job_id, MOST_EXAMPLES) if group.matters]:
        advice = (
            "Earlier rows stay. After a login page or maintenance, run again with --revisit 0s. "
            f"If the site means it, run {accept}."
        )
        examples = tuple(f"{group.example}  {twin_in_words(group)}" for group in found)
        yield Problem("Many URLs gave the same response.", examples, advice, Cause.TWINS)


def twin_in_words(group: twins.Group) -> str:
    alike = f"that redirect to {group.place}" if group.place else "with the same body"
    return f"is one of {group.copies:,} URLs {alike}"


def _lines(rows: Iterable[Row]) -> tuple[str, ...]:
    """Each row is a URL, perhaps a state, and a cause. The state stands in for a missing cause."""
    return tuple(f"{row[0]}  {row[-1] or row[-2]}" for row in rows)
