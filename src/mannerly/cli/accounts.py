"""The table that accounts for every URL of a job, in the summary and in `status`."""

from collections import Counter

from mannerly.model import TaskState
from mannerly.rules.reasons import Note
from mannerly.status.task_problems import is_at_page_limit
from mannerly.store import Database, archives, losses, overview
from mannerly.store.jobs import StoredJob
from mannerly.text import counted

MOST_REASONS = 3
MOST_PAGERS = 100_000


def accounts(db: Database, stored: StoredJob) -> list[tuple[int, str, str]]:
    """A count, a state and the reasons, for each state that has tasks. Then links, listings and records."""
    counts = overview.counts(db, stored.id)
    lines = [
        (counts[state], state.value, _reasons(db, stored, state, counts))
        for state in TaskState
        if counts[state]
    ]
    if counts["outside"]:
        lines.append((counts["outside"], "link" if counts["outside"] == 1 else "links", "out of scope"))
    if counts["throttled"]:
        lines.append((counts["throttled"], "throttled", f"of {counted(counts['requests'], 'request')}"))
    lines += [
        (group.size, "listing" if group.size == 1 else "listings", f"ended: {group.label}")
        for group in overview.endings(db, stored.id)
    ]
    pagers = Counter(key for _, key in losses.noted(db, stored.id, Note.PAGER, MOST_PAGERS))
    lines += [
        (count, "pager" if count == 1 else "pagers", f"found: {key}")
        for key, count in pagers.most_common(MOST_REASONS)
    ]
    if read := archives.total(db, stored.id):
        files = f"from {counted(read.files, 'WARC file')}"
        outside = f"; {read.outside:,} out of scope" if read.outside else ""
        lines.append((read.records, "record" if read.records == 1 else "records", files + outside))
    return lines


def _reasons(db: Database, stored: StoredJob, state: TaskState, counts: dict[str, int]) -> str:
    if state is TaskState.DONE:
        opted_out = len(losses.noted(db, stored.id, Note.OPT_OUT, counts["done"]))
        others = counts["done"] - counts["pages"] - opted_out
        parts = [f"{opted_out:,} left out for opting out of {stored.job.purpose}"] if opted_out else []
        parts += [f"{others:,} with no rows, such as a redirect or sitemap"] if others > 0 else []
        return ", and ".join(
            [counted(counts["pages"], "page"), *parts] if parts and counts["pages"] else parts
        )
    if state in (TaskState.QUEUED, TaskState.RUNNING):
        return (
            "max_pages is reached" if state is TaskState.QUEUED and _waits_at_page_limit(db, stored) else ""
        )
    groups = overview.reasons(db, stored.id, state, MOST_REASONS)
    if len(groups) == 1:
        return groups[0].label
    rest = counts[state] - sum(group.size for group in groups)
    return "\n".join(
        [f"{group.label} ({group.size:,})" for group in groups] + [f"other reasons ({rest:,})"] * (rest > 0)
    )


def _waits_at_page_limit(db: Database, stored: StoredJob) -> bool:
    """Whether every queued URL belongs to a source that has its `max_pages`."""
    return all(
        is_at_page_limit(stored.sources[source_id].source, counts)
        for source_id, counts in overview.counts_by_source(db, stored.id).items()
        if counts.get("queued") and source_id in stored.sources
    )
