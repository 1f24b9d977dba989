"""How a run ended, and every reason why it is incomplete."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from mannerly.export.rows import Rows, SourceRows
from mannerly.gate.waits import budget_statuses
from mannerly.model import BudgetState, TaskState
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import Ending
from mannerly.store import Database, archives, overview, rereads
from mannerly.store.jobs import StoredJob
from mannerly.store.task_rows import HAS_GUESSED_URL
from mannerly.text import counted
from mannerly.units import iso_time, spoken_duration

MOST_EXAMPLES = 5

_GO_ON = "Run the same command again to go on."
_WITHOUT_PAGE = (TaskState.GONE, TaskState.DENIED, TaskState.SKIPPED, TaskState.REFUSED, TaskState.FAILED)


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason why a run is incomplete."""

    message: str
    examples: tuple[str, ...]
    """URLs or hosts, each with its cause."""
    advice: str

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.examples, self.advice])


@dataclass(frozen=True, slots=True)
class Summary:
    """What a job has in the store after a run. The counts cover all its runs."""

    job: str
    tasks: dict[str, int]
    """How many are in each state."""
    rows: int
    requests: int
    throttled: int
    problems: tuple[Problem, ...]
    interrupted: bool

    @property
    def complete(self) -> bool:
        """Whether the rows are all that the job asks for."""
        return not self.problems and not self.interrupted


def summarize(db: Database, stored: StoredJob, rows: Rows, tolerate: float, *, interrupted: bool) -> Summary:
    """`rows` has been iterated, unless the run was interrupted."""
    counts = overview.counts(db, stored.id)
    problems = () if interrupted else tuple(_ProblemFinder(db, stored).problems(counts, tolerate, rows))
    tasks = {state.value: counts[state] for state in TaskState}
    return Summary(
        stored.job.name, tasks, rows.count, counts["requests"], counts["throttled"], problems, interrupted
    )


def known_problems(db: Database, stored: StoredJob, *, is_running: bool) -> list[Problem]:
    """Those that show without reading the rows. While a job runs, it is no problem that URLs wait."""
    return _ProblemFinder(db, stored).of_tasks(
        overview.counts(db, stored.id), 0.0, with_waiting=not is_running
    )


class _ProblemFinder:
    def __init__(self, db: Database, stored: StoredJob) -> None:
        self._db, self._stored = db, stored
        self._by_source = overview.counts_by_source(db, stored.id)

    def problems(self, counts: dict[str, int], tolerate: float, rows: Rows) -> list[Problem]:
        found = self.of_tasks(counts, tolerate, with_waiting=True)
        for source_id, of_source in rows.sources.items():
            if of_source.tally.pages or not found:  # otherwise what was found already is the cause
                found += self._empty_handed(source_id, of_source)
        return found

    def of_tasks(self, counts: dict[str, int], tolerate: float, *, with_waiting: bool) -> list[Problem]:
        waiting = sum(map(self._waiting_in, self._by_source)) if with_waiting else 0
        unfinished = counts["failed"] + counts["refused"] + waiting
        found = [*self._starts(), *self._listings(), *self._archives(tolerate, with_waiting)]
        if unfinished > tolerate * (unfinished + counts["done"] + counts["gone"]):
            found += [*self._given_up(counts), *([self._still_waiting(waiting)] if waiting else [])]
        if with_waiting and not waiting and any(map(self._has_pages_to_reread, self._stored.sources)):
            found.append(Problem("Stored pages are still to be read again for their links.", (), _GO_ON))
        return found

    def _has_pages_to_reread(self, source_id: int) -> bool:
        if self._stored.sources[source_id].source.kind == "warc" or self._is_at_page_limit(source_id):
            return False
        return rereads.is_unfinished(self._db, source_id)

    def _is_at_page_limit(self, source_id: int) -> bool:
        limit = self._stored.sources[source_id].source.max_pages
        return limit is not None and self._by_source.get(source_id, {}).get("pages", 0) >= limit

    def _waiting_in(self, source_id: int) -> int:
        if self._is_at_page_limit(source_id):
            return 0
        counts = self._by_source[source_id]
        return (
            counts["queued"]
            + counts["running"]
            - overview.queued_waiting_for(self._db, source_id, Code.PAGE_LIMIT)
        )

    def _examples(self, states: tuple[TaskState, ...], condition: str = "TRUE") -> tuple[str, ...]:
        condition += f" AND reason_code IS DISTINCT FROM '{Code.SET_ASIDE}'"
        found = overview.examples(self._db, self._stored.id, states, MOST_EXAMPLES, condition)
        return tuple(f"{url}  {reason or state}" for url, state, reason in found)

    def _starts(self) -> Iterator[Problem]:
        if examples := self._examples((TaskState.GONE,), HAS_GUESSED_URL):
            advice = "Name the list's encoding with --urls-encoding, and run it again."
            yield Problem("A URL that depends on a guessed code page was not found.", examples, advice)
        if examples := self._examples(_WITHOUT_PAGE, "role = 'start' AND page = 0"):
            advice = "Check the address. `mannerly inspect URL` shows what the site allows."
            yield Problem("A start URL gave nothing.", examples, advice)

    def _listings(self) -> Iterator[Problem]:
        db, job_id = self._db, self._stored.id
        is_broken_link = "role = 'link' AND state = 'gone'"  # as when a manual's next chapter is missing
        cut = self._examples(
            _WITHOUT_PAGE,
            f"page > 0 AND ending IS NULL AND reason_code IS DISTINCT FROM '{Code.SUPERSEDED}' "
            f"AND NOT ({is_broken_link})",
        )
        cut += tuple(
            f"{group.example}  {group.label}"
            for group in overview.endings(db, job_id)
            if Ending(group.label).cuts_short
        )
        if cut:
            yield Problem("A listing was cut short.", cut, "`mannerly why URL` tells more.")
        if short := overview.short_listings(db, job_id, MOST_EXAMPLES):
            examples = tuple(f"{url}  {counted(missing, 'item')} short" for url, missing in short)
            advice = "Check `paginate`. If the data changed meanwhile, run again with --revisit 0s."
            yield Problem("An API gave fewer items than its total.", examples, advice)

    def _archives(self, tolerate: float, with_waiting: bool) -> Iterator[Problem]:
        db, job_id = self._db, self._stored.id
        totals = archives.totals(db, job_id)
        flawed = sum(one.flawed for one in totals.values())
        unread = sum(one.unread for source, one in totals.items() if not self._is_at_page_limit(source))
        if flawed + unread <= tolerate * sum(one.files for one in totals.values()):
            return
        if flawed:
            found = archives.flawed(db, job_id, MOST_EXAMPLES)
            examples = tuple(f"{one.place}  {one.flaw or one.damage}" for one in found)
            advice = "The good records are kept. With a whole copy in place, run the same command again."
            yield Problem(f"{counted(flawed, 'WARC file')} could not be read whole.", examples, advice)
        if unread and with_waiting:
            yield Problem(f"{counted(unread, 'WARC file')} still to be read.", (), _GO_ON)

    def _given_up(self, counts: dict[str, int]) -> Iterator[Problem]:
        job = shlex.quote(self._stored.job.name)
        for state, verb in ((TaskState.FAILED, "failed"), (TaskState.REFUSED, "refused by the site")):
            if counts[state]:
                first = "Once the site allows it" if state is TaskState.REFUSED else "To try again"
                advice = f"{first}: `mannerly retry --{state} --job {job}`, then the same crawl command."
                yield Problem(f"{counted(counts[state], 'URL')} {verb}.", self._examples((state,)), advice)

    def _still_waiting(self, waiting: int) -> Problem:
        now = self._db.now()
        found = budget_statuses(self._db, self._stored, now, with_work=True, most=1000)
        found = [budget for budget in found if budget.waits_for != Code.PAGE_LIMIT]
        advice = _GO_ON
        if paused := [budget.name for budget in found if budget.state is BudgetState.PAUSED]:
            advice = f"Ask the site, and once it allows it: `mannerly unpause {shlex.quote(paused[0])}`."
        elif found and all(budget.until and budget.is_stuck for budget in found):
            soonest = min(budget.until or now for budget in found)
            when = f"in {spoken_duration(soonest - now)}, after {iso_time(soonest)[:19]}Z"
            advice = f"Run the same command again {when}."
        examples = tuple(
            f"{budget.name}  {budget.state}: {budget.reason}" for budget in found[:MOST_EXAMPLES]
        )
        return Problem(f"{counted(waiting, 'URL')} still waiting.", examples, advice)

    def _empty_handed(self, source_id: int, rows: SourceRows) -> Iterator[Problem]:
        source, tally = rows.source, rows.tally
        mend = "Mend the job and run it again: the stored pages are not fetched twice."
        where = f" in source {source.name!r}" if len(self._stored.sources) > 1 else ""
        if source.kind == "pages" and (
            empty := overview.starts_ending(self._db, source_id, Ending.EMPTY, MOST_EXAMPLES)
        ):
            yield Problem(
                f"`{'follow' if source.follow else 'each'}` matched nothing{where}.", tuple(empty), mend
            )
            return
        counts = self._by_source.get(source_id, {})
        if not tally.pages:
            if not self._is_at_page_limit(source_id) and not counts.get("removed"):
                cause = "matched `match`" if counts.get("pages") else "was collected"
                yield Problem(f"No page {cause}{where}.", (), mend)
            return
        for name in rows.extractor.names if rows.extractor and (tally.rows or source.kind != "api") else ():
            if name in tally.problems:
                examples = tuple(f"{url}  {problem}" for url, problem in tally.examples[name])
                spoilt = counted(tally.problems[name], "row")
                yield Problem(f"The field {name!r}{where} has no usable value in {spoilt}.", examples, mend)
            elif name not in tally.filled:
                yield Problem(f"The field {name!r}{where} matched on no page.", (), mend)
