"""One pass over a job's pages, in the order in which they were found. Each is kept or excluded."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from mannerly.corpus.build_queue import BuildQueue
from mannerly.corpus.contamination import Benchmarks
from mannerly.corpus.duplicates import DuplicateIndex
from mannerly.corpus.manifest import Tally
from mannerly.corpus.outcomes import UNCHECKED, Candidate, CorpusRecord, Exclusion, Outcome, Reason
from mannerly.corpus.permissions import Permissions
from mannerly.corpus.records import RawPage, Terms
from mannerly.export.lines import json_line
from mannerly.export.rows import SourceRows
from mannerly.job import Source
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.rules import rights
from mannerly.rules.robots.patterns import target_of
from mannerly.store import Database, opt_outs, overview, pages, takedowns
from mannerly.store.deliveries import Held
from mannerly.store.jobs import StoredJob


class Selection:
    def __init__(
        self,
        db: Database,
        purpose: Purpose,
        permissions: Permissions,
        index: DuplicateIndex,
        erased: DuplicateIndex,
        benchmarks: Benchmarks,
        excluded: BinaryIO,
        progress: Callable[[int], None],
    ) -> None:
        self.tally, self.held = Tally(), Held()
        self._db, self._purpose, self._permissions, self._index = db, purpose, permissions, index
        self._benchmarks, self._excluded, self._progress = benchmarks, excluded, progress
        self._takedowns, self._erased = takedowns.in_force(db), erased
        self.erased_texts = takedowns.fingerprints(db)
        """Those that this pass knows of."""
        for number, fingerprint in self.erased_texts:
            erased.add(str(number), fingerprint)

    def documents(self, stored: StoredJob, build_queue: BuildQueue) -> Iterator[CorpusRecord]:
        for source_id, entry in stored.sources.items():
            for url, reason in overview.removed(self._db, source_id):
                self._exclude(Exclusion(url, Reason.TAKEDOWN, reason))
            for url, opt_out in opt_outs.of_pages(self._db, source_id):
                self._exclude(Exclusion(url, Reason.OPT_OUT, opt_out))
            for raw, refined in build_queue.outcomes(self._pages(source_id, entry.source)):
                self._progress(self.tally.pages)
                outcome = self._decide(entry.source, refined)
                if isinstance(outcome, Exclusion):
                    self._exclude(outcome)
                else:
                    self.tally.keep(outcome)
                    self.held.add(raw.page.task_id)
                    yield outcome.document

    def _pages(self, source_id: int, source: Source) -> Iterator[RawPage]:
        """Those that cannot be excluded without reading them."""
        rows = SourceRows(source, "markdown")
        terms = Terms(source.name, source.license, source.allows, rows.text_options)
        wants, refused = rows.wants, overview.refused_since(self._db, source_id)
        feed_terms = opt_outs.feed_terms(self._db, "source_id", source_id)
        for page in pages.of_source(self._db, source_id, with_bodies=True):
            if takedown := self._takedowns.covering(page.url):
                self._exclude(Exclusion(page.url, Reason.TAKEDOWN, str(takedown)))
            elif refusal := refused.get(page.task_id):
                self._exclude(Exclusion(page.url, Reason.OPT_OUT, f"a revisit was refused: {refusal}"))
            elif (said := feed_terms.get(page.task_id)) and self._purpose in said.rules_out:
                self._exclude(Exclusion(page.url, Reason.OPT_OUT, str(said)))
            elif not wants(page.url):
                self._exclude(Exclusion(page.url, Reason.QUALITY, "the job's match or exclude leaves it out"))
            else:
                yield RawPage(page, terms, self._permissions.policy(source, page))

    def _decide(self, source: Source, outcome: Outcome) -> Outcome:
        """The judgements that one page alone cannot settle."""
        if isinstance(outcome, Exclusion):
            return outcome
        return (
            self._as_erased(outcome)
            or self._by_rsl_files(source, outcome)
            or self._as_benchmark(outcome)
            or self._as_copy(outcome)
            or outcome
        )

    def _as_erased(self, candidate: Candidate) -> Exclusion | None:
        if self.erased_texts and (match := self._erased.find(bytes.fromhex(candidate.unmasked))):
            detail = f"a near copy of a page that takedown {match.id} erased"
            return Exclusion(candidate.document["url"], Reason.TAKEDOWN, detail)
        return None

    def _by_rsl_files(self, source: Source, candidate: Candidate) -> Exclusion | None:
        """What the files say joins the document's signals."""
        url, signals = candidate.document["url"], candidate.document["signals"]
        for file in candidate.rsl_files:
            if rsl := self._permissions.rsl(source, file):
                said = rsl.signals(target_of(url), "RSL file")
                if not (verdict := rights.judge(self._purpose, said)).allowed:
                    return Exclusion(url, Reason.OPT_OUT, str(verdict))
                signals += map(str, said)
            else:
                signals.append(
                    f"{UNCHECKED}an RSL file was never read ({self._permissions.why_unread(source)})"
                )
        signals[:] = dict.fromkeys(signals)
        return None

    def _as_benchmark(self, candidate: Candidate) -> Exclusion | None:
        overlap = self._benchmarks.overlap(candidate.document["text"])
        return Exclusion(candidate.document["url"], Reason.CONTAMINATION, overlap) if overlap else None

    def _as_copy(self, candidate: Candidate) -> Exclusion | None:
        url = candidate.document["url"]
        identity = urls.identity(url)
        if identity in self._index:
            return Exclusion(url, Reason.DUPLICATE, "an earlier source has this URL too")
        if match := self._index.first_seen(identity, bytes.fromhex(candidate.fingerprint)):
            return Exclusion(
                url, Reason.DUPLICATE, f"a {'copy' if match.exact else 'near copy'} of {match.id}"
            )
        return None

    def _exclude(self, exclusion: Exclusion) -> None:
        self.tally.exclude(exclusion)
        self._excluded.write(json_line(exclusion._asdict()))
