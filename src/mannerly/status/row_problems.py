"""Why a job is incomplete, as far as a pass over its rows shows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from mannerly.export.rows import Rows, SourceRows
from mannerly.parse.view import document_of
from mannerly.rules import expect
from mannerly.rules.expect import Drop
from mannerly.rules.tasks import Ending
from mannerly.status.problem import FIX_THE_JOB, MOST_EXAMPLES, Cause, Problem
from mannerly.status.site_problems import accept_command
from mannerly.status.task_problems import is_at_page_limit
from mannerly.store import Database, losses, overview, pages, runs
from mannerly.store.jobs import StoredJob
from mannerly.store.pages import StoredPage
from mannerly.text import counted
from mannerly.units import iso_time, parse_share

_SHELLS_TO_TRY = 20
_RENDER = (
    "Run it again with --render, or start from the API that has the content: see `mannerly inspect URL`."
)
_STILL_EMPTY = 'If the content comes late, name it in the job: render = { wait_for = ".card" }.'
_LACKING = "If they are meant to be so, leave them out with --exclude or --match."


def source_problems(db: Database, stored: StoredJob, source_id: int, rows: SourceRows) -> Iterator[Problem]:
    source, tally = rows.source, rows.tally
    where = _where(stored, source.name)
    if shells := _shells(db, source_id, rows):
        if source.render:
            message, advice = f"Pages{where} are empty even after their scripts have run.", _STILL_EMPTY
        else:
            message, advice = f"Pages{where} are empty until a script has run.", _RENDER
        yield Problem(message, shells, advice, Cause.SHELLS)
        return
    if source.render and (lacks := _lacks(db, source_id, rows)):
        message = f"Pages{where} show nothing, and did not get all that they asked for."
        yield Problem(message, lacks, _LACKING, Cause.SHELLS)
        return
    empty = overview.starts_ending(db, source_id, Ending.EMPTY, MOST_EXAMPLES)
    if empty and source.kind == "pages" and not losses.has_items(db, source_id):
        message = f"`{'follow' if source.follow else 'each'}` matched nothing{where}."
        yield Problem(message, tuple(empty), FIX_THE_JOB, Cause.NO_ROWS)
        return
    if not tally.pages:
        counts = overview.counts_by_source(db, stored.id).get(source_id, {})
        if not (is_at_page_limit(source, counts) or counts.get("removed")):
            cause = "matched `match`" if counts.get("pages") else "was collected"
            yield Problem(f"No page {cause}{where}.", (), FIX_THE_JOB, Cause.NO_ROWS)
        return
    names = rows.extractor.names if rows.extractor and (tally.rows or source.kind != "api") else ()
    for name in tally.faulty(names):
        if name in tally.problems:
            examples = tuple(f"{url}  {problem}" for url, problem in tally.examples[name])
            message = (
                f"The field {name!r}{where} has no usable value in {counted(tally.problems[name], 'row')}."
            )
            yield Problem(message, examples, FIX_THE_JOB, Cause.FIELD)
        else:
            yield Problem(f"The field {name!r}{where} matched on no page.", (), FIX_THE_JOB, Cause.FIELD)


def unmet_expectations(db: Database, stored: StoredJob, rows: Rows) -> Iterator[Problem]:
    wanted = stored.job.expect
    if wanted.min_rows and rows.count < wanted.min_rows:
        message = f"The job has {counted(rows.count, 'row')}, and expects at least {wanted.min_rows:,}."
        yield Problem(message, (), "Fix the cause, or lower `min_rows` in [expect].", Cause.MIN_ROWS)
    run, most = runs.baseline(db, stored.id), parse_share(wanted.max_drop)
    if not (run and run.outcome and run.judged_at):
        return
    suspected = {drop[:2] for drop in expect.drops(run.outcome.counts, rows.counts, most)}
    if not suspected:
        return
    # What the user's own edit, `forget` or a takedown removed is missing from this count too.
    before = Rows(db, stored, as_of=run.judged_at)
    before.tally()
    since = f"since the run of {iso_time(run.judged_at)[:16].replace('T', ' ')} UTC"
    advice = f"Fix the cause, or run {accept_command(stored)} if the site has really changed so."
    for drop in expect.drops(before.counts, rows.counts, most):
        if drop[:2] in suspected:
            yield Problem(f"{_drop_in_words(stored, drop)} {since}.", (), advice, Cause.DROP)


def _drop_in_words(stored: StoredJob, drop: Drop) -> str:
    if drop.field is None:
        return f"The rows fell from {drop.before:,} to {drop.after:,}"
    where = _where(stored, drop.source or "")
    return f"The field {drop.field!r}{where} fell from {drop.before:.0%} to {drop.after:.0%} of the rows"


def _where(stored: StoredJob, source: str) -> str:
    return f" in source {source!r}" if len(stored.sources) > 1 else ""


def _shells(db: Database, source_id: int, rows: SourceRows) -> tuple[str, ...]:
    """Some of them, if a start or most pages are shells, unless the fields find all that they need there."""
    shells = losses.shells(db, source_id)
    if not shells:
        return ()
    is_most = 2 * len(shells) > sum(holding.pages for holding in overview.holdings(db, source_id))
    suspects = [task_id for task_id, is_start in shells if is_start or is_most][:_SHELLS_TO_TRY]
    return tuple(page.url for page in islice(_without_rows(db, suspects, rows, all), MOST_EXAMPLES))


def _lacks(db: Database, source_id: int, rows: SourceRows) -> tuple[str, ...]:
    """Some of the rendered pages that had to do without a request, and give no row even now."""
    lacks: dict[int, str] = dict(losses.lacks(db, source_id))
    found = islice(_without_rows(db, list(lacks), rows, any), MOST_EXAMPLES)
    return tuple(f"{page.url}  {lacks[page.task_id]}" for page in found)


def _without_rows(
    db: Database, task_ids: list[int], rows: SourceRows, enough: Callable[[Iterable[bool]], bool]
) -> Iterator[StoredPage]:
    """`enough` says of a row whether it has enough of its fields."""
    for _, page in pages.of_tasks(db, task_ids, every_version=False):
        extractor = rows.extractor if rows.wants(page.url) else None
        joined = rows.listings.values_of(page.url) if rows.listings else None
        records = extractor.records(document_of(page.view()).content, joined) if extractor else []
        if not any(enough(value not in (None, []) for value in one.values.values()) for one in records):
            yield page
