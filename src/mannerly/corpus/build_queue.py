"""Refine pages on a pool, except those whose outcome the checkpoint has."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mannerly.corpus.checkpoint import Checkpoint
from mannerly.corpus.outcomes import Exclusion, Outcome, Reason
from mannerly.corpus.records import RawPage, RecordBuilder
from mannerly.pool.ordered import DIED, batched, in_order
from mannerly.pool.workers import Pool

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    pages: dict[bytes, RawPage]
    """By their keys in the checkpoint, like the outcomes."""
    known: dict[bytes, Outcome]


class BuildQueue:
    def __init__(self, builder: RecordBuilder, pool: Pool, checkpoint: Checkpoint) -> None:
        self._builder, self._pool, self._checkpoint = builder, pool, checkpoint
        self.reused = 0
        """Pages whose outcome an earlier build had left."""

    def outcomes(self, pages: Iterable[RawPage]) -> Iterator[tuple[RawPage, Outcome]]:
        """In the pages' order."""
        batches = map(self._look_up, batched(pages, lambda raw: len(raw.page.packed or b"")))
        for batch, refined in in_order(self._pool, self._builder, batches, _left_out):
            fresh = dict(zip((key for key in batch.pages if key not in batch.known), refined, strict=True))
            self._checkpoint.keep(fresh.items())
            outcomes = batch.known | fresh
            yield from ((raw, outcomes[key]) for key, raw in batch.pages.items())

    def _look_up(self, batch: list[RawPage]) -> tuple[_Batch, list[RawPage]]:
        """The batch, and those of its pages that are still to be refined."""
        pages = {self._checkpoint.key(raw): raw for raw in batch}
        known = {key: outcome for key in pages if (outcome := self._checkpoint.get(key))}
        self.reused += len(known)
        return _Batch(pages, known), [raw for key, raw in pages.items() if key not in known]


def _left_out(raw: RawPage) -> Outcome:
    log.warning("%s is left out: %s.", raw.page.url, DIED)
    return Exclusion(raw.page.url, Reason.QUALITY, DIED)
