"""Read each WARC file of a job from its bookmark on."""

import json
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing
from hashlib import sha256

from mannerly.crawler.archives import purpose
from mannerly.crawler.archives.intake import Intake, Read, entry_of, is_in_scope
from mannerly.crawler.archives.places import READ_ERRORS, Opened, Places, in_words, is_remote
from mannerly.errors import Deferred, Denied, Paused
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.settings import Settings
from mannerly.parse import urls
from mannerly.parse.warc import read_warc
from mannerly.store import Database, archives
from mannerly.store.archives import Archive
from mannerly.store.jobs import StoredJob

BATCH_RECORDS = 500
BATCH_BYTES = 16 * 10**6
BATCH_SECONDS = 1.0

# A change to one of these changes which records are taken, so the files are read again.
_RECORD_RULES = {"hosts", "include", "exclude", "types", "max_pages_per_host"}


def read_archives(
    db: Database, store: str, stored: StoredJob, settings: Settings, is_stopped: Callable[[], bool]
) -> None:
    """Whatever goes wrong with a file is noted in the store, and the next file is read."""
    if all(source.kind != "warc" for source in stored.job.source):
        return
    plan, deadline = Plan(db, stored.id), time.monotonic() + settings.max_time

    def should_stop() -> bool:
        return is_stopped() or time.monotonic() >= deadline

    with Places(stored.job, store, settings, should_stop) as places:
        for source in plan.sources.values():
            if source.source.kind == "warc":
                _Reading(db, plan, source, places, should_stop).run()


class _Reading:
    """One pass over a source's files."""

    def __init__(
        self, db: Database, plan: Plan, source: SourcePlan, places: Places, should_stop: Callable[[], bool]
    ) -> None:
        self._db, self._source, self._places, self._should_stop = db, source, places, should_stop
        self._job, self._max_size = plan.job, plan.job.max_size
        keys = [source.source.model_dump(mode="json", include=_RECORD_RULES), self._max_size]
        self._rules = sha256(json.dumps(keys, sort_keys=True).encode()).hexdigest()[:16]
        archives.adopt_rules(db, source.id, self._rules, self._is_wanted)
        purpose.judge_again(db, plan.job, source)
        self._intake = Intake(db, plan, source)
        self._blocked_hosts: set[str] = set()

    def run(self) -> None:
        if self._intake.is_full:
            return
        for archive in self._archives():
            if self._intake.is_full or self._should_stop():
                return
            if archive.rules != self._rules:
                archive = Archive(archive.source_id, archive.place, self._rules)
            if not is_remote(archive.place) or self._is_worth_a_request(archive):
                self._read(archive)

    def _is_wanted(self, url: str, media_type: str) -> bool:
        return is_in_scope(url, self._source) and self._source.scope.wants_type(media_type)

    def _archives(self) -> list[Archive]:
        """Those that can be read. A start that leads to none stands in the store as a flawed file."""
        flaws: dict[str, str | None] = {}
        for start in self._source.source.start:
            try:
                flaws |= dict.fromkeys(self._places.files(self._source.source.name, start))
            except READ_ERRORS as error:
                flaws[start] = self._flaw(error) or "the run ended before the list was read"
        found = archives.want(self._db, self._source.id, flaws)
        for place, flaw in flaws.items():
            if flaw:
                archives.save(self._db, Archive(self._source.id, place, flaw=flaw))
        return [archive for archive in found if not flaws[archive.place]]

    def _is_worth_a_request(self, archive: Archive) -> bool:
        is_settled = archive.finished and not archive.damage  # a damaged file may have been fixed since
        return not is_settled and urls.host(archive.place) not in self._blocked_hosts

    def _read(self, archive: Archive) -> None:
        with closing(self._batches(archive)) as batches:
            for batch, is_last in batches:
                is_taken = self._intake.take(archive, batch)
                if is_taken and is_last:
                    archive.finished = True
                    archives.save(self._db, archive)
                elif self._intake.is_full:
                    return

    def _batches(self, archive: Archive) -> Generator[tuple[list[Read], bool], None, None]:
        """Each with whether the file ends there. The records before any trouble still come."""
        batch: list[Read] = []
        size, began, archive.flaw = 0, time.monotonic(), None
        name = self._source.source.name
        try:
            with self._places.open(name, archive.place, archive.read_to, archive.edition) as opened:
                for read in self._records(archive, opened):
                    batch.append(read)
                    size += len(read.entry.capture.body.packed) if read.entry and read.entry.capture else 0
                    if self._should_stop():
                        raise CancelledError
                    is_due = time.monotonic() - began >= BATCH_SECONDS
                    if is_due or len(batch) >= BATCH_RECORDS or size >= BATCH_BYTES:
                        yield batch, False
                        batch, size, began = [], 0, time.monotonic()
        except READ_ERRORS as error:
            archive.flaw = self._flaw(error)
            yield batch, False
        else:
            yield batch, True

    def _records(self, archive: Archive, opened: Opened) -> Iterator[Read]:
        if archive.finished and archive.edition == opened.edition:
            return
        archive.edition, archive.size, archive.finished = opened.edition, opened.size, False
        if not opened.offset:
            archive.read_to, archive.records, archive.outside, archive.damage = 0, 0, 0, None

        def note(damage: str) -> None:
            archive.damage = archive.damage or damage

        for record in read_warc(opened.stream, offset=opened.offset, max_size=self._max_size, on_damage=note):
            yield Read(entry_of(record, self._source, self._job), record.resume_at)

    def _flaw(self, error: BaseException) -> str | None:
        if self._should_stop():
            return None
        if isinstance(error, Paused | Deferred):
            self._blocked_hosts.add(urls.host(error.url))
        if isinstance(error, Denied) and "robots.txt" in error.reason:
            return f"{error.reason}. If its publisher invites downloads, say so in a job file's `permission`"
        return in_words(error)
