"""Why a job is incomplete, as far as the states of its tasks show."""

import shlex
from collections import Counter
from collections.abc import Iterator

from mannerly.gate.waits import budget_statuses
from mannerly.job import Source
from mannerly.model import BudgetState, TaskState
from mannerly.parse import urls
from mannerly.rules.reasons import Code
from mannerly.status.problem import GO_ON, MOST_EXAMPLES, Cause, Problem
from mannerly.status.site_problems import accept_command
from mannerly.store import Database, archives, overview, rereads, twins
from mannerly.store.jobs import StoredJob
from mannerly.store.losses import WITHOUT_PAGE
from mannerly.store.task_rows import HAS_GUESSED_URL
from mannerly.text import counted
from mannerly.units import iso_time, spoken_duration

_SAMPLE = 200
_REPORTED_ELSEWHERE = f"('{Code.TWIN}', '{Code.ODD_PAGE}')"


class TaskProblems:
    def __init__(self, db: Database, stored: StoredJob) -> None:
        self._db, self._stored = db, stored
        self._by_source = overview.counts_by_source(db, stored.id)

    def find(self, tolerate: float, *, with_waiting: bool) -> list[Problem]:
        """While a job runs, it is no problem that URLs wait."""
        counts = overview.counts(self._db, self._stored.id)
        waiting = sum(map(self._waiting_in, self._by_source)) if with_waiting else 0
        unfinished = counts["failed"] + counts["refused"] + waiting
        found = [*self._starts(), *self._archives(tolerate, with_waiting)]
        if unfinished > tolerate * (unfinished + counts["done"] + counts["gone"]):
            found += [*self._failed(counts["failed"]), *self._refused(counts["refused"])]
            found += [self._still_waiting(waiting)] if waiting else []
        if with_waiting and not waiting and any(map(self._has_pages_to_reread, self._stored.sources)):
            message = "Stored pages are still to be read again for their links."
            found.append(Problem(message, (), GO_ON, Cause.WAITING))
        return found

    def _is_at_page_limit(self, source_id: int) -> bool:
        return is_at_page_limit(self._stored.sources[source_id].source, self._by_source.get(source_id, {}))

    def _has_pages_to_reread(self, source_id: int) -> bool:
        if self._stored.sources[source_id].source.kind == "warc" or self._is_at_page_limit(source_id):
            return False
        return rereads.is_unfinished(self._db, source_id)

    def _waiting_in(self, source_id: int) -> int:
        if self._is_at_page_limit(source_id):
            return 0
        counts = self._by_source[source_id]
        beyond_limit = overview.queued_waiting_for(self._db, source_id, Code.PAGE_LIMIT)
        return counts["queued"] + counts["running"] - beyond_limit

    def _examples(self, states: tuple[TaskState, ...], condition: str = "TRUE") -> tuple[str, ...]:
        condition += f" AND reason_code IS DISTINCT FROM '{Code.SET_ASIDE}'"
        found = overview.examples(self._db, self._stored.id, states, MOST_EXAMPLES, condition)
        return tuple(f"{url}  {reason or state}" for url, state, reason in found)

    def _starts(self) -> Iterator[Problem]:
        if examples := self._examples((TaskState.GONE,), HAS_GUESSED_URL):
            advice = "Name the list's encoding with --urls-encoding, and run it again."
            yield Problem(
                "A URL that depends on a guessed code page was not found.", examples, advice, Cause.START
            )
        is_start = f"role = 'start' AND page = 0 AND coalesce(reason_code, '') NOT IN {_REPORTED_ELSEWHERE}"
        if examples := self._examples(WITHOUT_PAGE, is_start):
            advice = "Check the address. `mannerly inspect URL` shows what the site allows."
            yield Problem("A start URL gave nothing.", examples, advice, Cause.START)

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
            yield Problem(
                f"{counted(flawed, 'WARC file')} could not be read whole.", examples, advice, Cause.ARCHIVE
            )
        if unread and with_waiting:
            yield Problem(f"{counted(unread, 'WARC file')} still to be read.", (), GO_ON, Cause.WAITING)

    def _failed(self, failed: int) -> Iterator[Problem]:
        db, job_id = self._db, self._stored.id
        by_code = overview.failures_by_code(db, job_id) if failed else {}
        apart = [Code.TOO_LARGE, *([Code.TWIN] if twins.groups(db, job_id, 1) else [])]
        if too_large := by_code.get(Code.TOO_LARGE):
            examples = self._examples((TaskState.FAILED,), f"reason_code = '{Code.TOO_LARGE}'")
            advice = "Run it again with a larger --max-size, or leave them out with --exclude."
            yield Problem(f"{counted(too_large, 'URL')} failed for size.", examples, advice, Cause.FAILED)
        if others := failed - sum(by_code.get(code, 0) for code in apart):
            codes = ", ".join(f"'{code}'" for code in apart)
            examples = self._examples((TaskState.FAILED,), f"coalesce(reason_code, '') NOT IN ({codes})")
            advice = f"To try again: {self._retry('failed')}"
            if by_code.get(Code.ODD_PAGE):
                advice += (
                    f" If a listing's first page has changed for good, run {accept_command(self._stored)}."
                )
            yield Problem(f"{counted(others, 'URL')} failed.", examples, advice, Cause.FAILED)

    def _refused(self, refused: int) -> Iterator[Problem]:
        if refused:
            advice = f"Once the site allows it: {self._retry('refused')}"
            if exclude := self._exclude():
                advice = f"If you do not need them, add {exclude}. {advice}"
            examples = self._examples((TaskState.REFUSED,))
            yield Problem(f"{counted(refused, 'URL')} refused by the site.", examples, advice, Cause.REFUSED)

    def _retry(self, state: str) -> str:
        job = shlex.quote(self._stored.job.name)
        return f"`mannerly retry --{state} --job {job}`, then the same crawl command."

    def _exclude(self) -> str | None:
        """The flag that leaves out the refused URLs, if they lie in one folder that holds no start."""
        found = overview.examples(self._db, self._stored.id, (TaskState.REFUSED,), _SAMPLE)
        starts = [
            urls.path(start) for source in self._stored.job.source for start in source.start if "://" in start
        ]
        folders = Counter(_widest_folder(urls.path(row[0]), starts) for row in found)
        folder = next(iter(folders)) if len(folders) == 1 and len(found) > 1 else None
        return folder and f"--exclude {shlex.quote(folder + '*')}"

    def _still_waiting(self, waiting: int) -> Problem:
        now = self._db.now()
        found = budget_statuses(self._db, self._stored, now, with_work=True, most=1000)
        found = [budget for budget in found if budget.waits_for != Code.PAGE_LIMIT]
        advice = GO_ON
        if paused := [budget.name for budget in found if budget.state is BudgetState.PAUSED]:
            unpause = f"`mannerly unpause {shlex.quote(paused[0])}`"
            advice = f"Ask the site, and once it allows it: {unpause}."
            if exclude := self._exclude():
                advice = f"Only one folder was refused. Run {unpause}, and crawl again with {exclude}."
        elif found and all(budget.until and budget.is_stuck for budget in found):
            soonest = min(budget.until or now for budget in found)
            when = f"in {spoken_duration(soonest - now)}, after {iso_time(soonest)[:19]}Z"
            advice = f"Run the same command again {when}."
        examples = tuple(
            f"{budget.name}  {budget.state}: {budget.reason}" for budget in found[:MOST_EXAMPLES]
        )
        return Problem(f"{counted(waiting, 'URL')} still waiting.", examples, advice, Cause.WAITING)


def is_at_page_limit(source: Source, counts: dict[str, int]) -> bool:
    """`counts` are the source's own."""
    return source.max_pages is not None and counts.get("pages", 0) >= source.max_pages


def _widest_folder(path: str, starts: list[str]) -> str | None:
    folders = (path[: at + 1] for at, character in enumerate(path) if character == "/" and at)
    return next((one for one in folders if not any(start.startswith(one) for start in starts)), None)
