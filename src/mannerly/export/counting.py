"""Count a job's rows by reading only the pages that have changed since they were last counted."""

from collections import Counter, deque
from dataclasses import fields

from mannerly.export.differences import fingerprint
from mannerly.export.rows import Rows
from mannerly.export.source_rows import SourceRows
from mannerly.export.tally import Tally
from mannerly.store import Database, overview, pages, tallies
from mannerly.store.jobs import StoredSource
from mannerly.store.tallies import Saved
from mannerly.version import __version__

MOST_CHANGES = 100_000
"""With more, or with over half of the pages, it is cheaper to count afresh."""


def count(rows: Rows) -> None:
    """As `rows.tally()`, and what it finds is kept for the next time."""
    db, stored = rows.db, rows.stored
    mark, by_source = tallies.mark(db, stored.id), overview.counts_by_source(db, stored.id)
    for source_id, maker in rows.sources.items():
        entry, held = stored.sources[source_id], by_source.get(source_id, {}).get("pages", 0)
        rules = fingerprint(
            entry.source.model_dump(mode="json", include={"extract", "exclude", "name"}),
            entry.revision,
            __version__,
        ).hex()
        saved = tallies.load(db, source_id)
        if saved and saved.rules == rules and (tally := _brought_up_to_date(db, entry, saved, held)):
            maker.tally = tally
        else:
            rows.tally_source(source_id)
        rows.count += maker.tally.rows
        if mark is not None and mark == tallies.mark(db, stored.id):
            kept = {one.name: getattr(maker.tally, one.name) for one in fields(Tally)}
            tallies.save(db, source_id, Saved(rules, mark, held, kept))


def _brought_up_to_date(db: Database, entry: StoredSource, saved: Saved, held: int) -> Tally | None:
    """None unless the new captures explain every difference."""
    before = Tally(**saved.tally)
    before.filled, before.problems = Counter(before.filled), Counter(before.problems)
    most = min(MOST_CHANGES, held // 2)
    changed = tallies.changed(db, entry.id, saved.mark, most + 1)
    old, new = [one for one, _ in changed if one], [one for _, one in changed if one]
    if len(changed) > most or saved.pages - len(old) + len(new) != held:
        return None
    if not changed:
        return before
    if before.problems or not SourceRows(entry.source).is_by_page:
        return None
    dropped, added = _tally_of(db, entry, old), _tally_of(db, entry, new)
    return before.plus(dropped, -1).plus(added) if dropped and added and not added.problems else None


def _tally_of(db: Database, entry: StoredSource, capture_ids: list[int]) -> Tally | None:
    """None if any has been erased."""
    maker, read = SourceRows(entry.source), 0
    for page in pages.of_captures(db, capture_ids, with_bodies=maker.needs_bodies):
        deque(maker.of(page), maxlen=0)
        read += 1
    return maker.tally if read == len(capture_ids) else None
