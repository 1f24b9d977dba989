"""Refine pages on a pool and give the outcomes back in order, with only a few batches in memory."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from mannerly.corpus.checkpoint import Checkpoint
from mannerly.corpus.outcomes import Exclusion, Outcome, Reason
from mannerly.corpus.pool import Pool
from mannerly.corpus.records import Raw, RecordBuilder
from mannerly.errors import MachineError

BATCH_PAGES = 32
BATCH_BYTES = 1_000_000
"""Of packed bodies."""
BATCHES_PER_WORKER = 4
TRIES_ALONE = 2

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    pages: dict[bytes, Raw]
    """By their keys in the checkpoint, like the outcomes."""
    outcomes: dict[bytes, Outcome]
    pending: list[bytes]
    future: Future[list[Outcome]] | None


class BuildQueue:
    def __init__(self, builder: RecordBuilder, pool: Pool, checkpoint: Checkpoint) -> None:
        self._builder, self._pool, self._checkpoint = builder, pool, checkpoint
        self.reused = 0
        """Pages whose outcome an earlier build had left."""

    def outcomes(self, pages: Iterable[Raw]) -> Iterator[tuple[Raw, Outcome]]:
        under_way: deque[_Batch] = deque()
        for batch in _batches(pages):
            under_way.append(self._start(batch))
            if len(under_way) > BATCHES_PER_WORKER * self._pool.size or self._is_ready(under_way[0]):
                yield from self._finish(under_way.popleft())
        while under_way:
            yield from self._finish(under_way.popleft())

    def _start(self, batch: list[Raw]) -> _Batch:
        pages = {self._checkpoint.key(raw): raw for raw in batch}
        known = {key: outcome for key in pages if (outcome := self._checkpoint.get(key))}
        pending = [key for key in pages if key not in known]
        self.reused += len(known)
        return _Batch(
            pages, known, pending, self._submit([pages[key] for key in pending]) if pending else None
        )

    def _is_ready(self, batch: _Batch) -> bool:
        return batch.future is None or batch.future.done()

    def _finish(self, batch: _Batch) -> Iterator[tuple[Raw, Outcome]]:
        try:
            refined = batch.future.result() if batch.future else []
        except self._pool.death:
            refined = [self._alone(batch.pages[key]) for key in batch.pending]
        fresh = dict(zip(batch.pending, refined, strict=True))
        self._checkpoint.keep(fresh.items())
        outcomes = batch.outcomes | fresh
        return ((raw, outcomes[key]) for key, raw in batch.pages.items())

    def _alone(self, raw: Raw) -> Outcome:
        """No page may wedge the build, and none may be blamed for what ails the machine."""
        for _ in range(TRIES_ALONE):
            with suppress(self._pool.death):
                return self._submit([raw]).result()[0]
        try:
            self._submit([]).result()
        except self._pool.death:
            raise MachineError(
                "Workers keep dying. Check their memory, or give fewer --workers; the same command resumes."
            ) from None
        log.warning("%s is left out: each worker that read it died.", raw.page.url)
        return Exclusion(raw.page.url, Reason.QUALITY, "each worker that read it died")

    def _submit(self, batch: list[Raw]) -> Future[list[Outcome]]:
        return self._pool.submit(partial(self._builder, batch))


def _batches(pages: Iterable[Raw]) -> Iterator[list[Raw]]:
    batch, size = list[Raw](), 0
    for raw in pages:
        batch.append(raw)
        size += len(raw.page.packed or b"")
        if len(batch) == BATCH_PAGES or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
