"""Run batches on a pool and give their results back in order, with only a few batches in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

from mannerly.errors import MachineError
from mannerly.pool.workers import Pool

BATCH_ITEMS = 32
BATCH_BYTES = 1_000_000
BATCHES_PER_WORKER = 4
TRIES_ALONE = 2
DIED = "each worker that read it died"

Item = TypeVar("Item")
Result = TypeVar("Result")
Tag = TypeVar("Tag")


def batched(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, size = list[Item](), 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_order(
    pool: Pool,
    work: Callable[[list[Item]], list[Result]],
    batches: Iterable[tuple[Tag, list[Item]]],
    if_fatal: Callable[[Item], Result],
) -> Iterator[tuple[Tag, list[Result]]]:
    """Each batch's tag, which is never sent to a worker, with its results.

    `if_fatal` gives the result for an item that kills every worker that takes it.
    """

    def alone(item: Item) -> Result:
        """Retry one item of a batch whose worker died. It is to blame only if an empty batch survives."""
        for _ in range(TRIES_ALONE):
            with suppress(pool.death):
                result: Result = pool.submit(partial(work, [item])).result()[0]
                return result
        try:
            pool.submit(partial(work, [])).result()
        except pool.death:
            raise MachineError(
                "Workers keep dying. Check their memory, or give fewer --workers, and run the command again."
            ) from None
        return if_fatal(item)

    def finish(tag: Tag, items: list[Item], future: Future[list[Result]] | None) -> tuple[Tag, list[Result]]:
        try:
            return tag, future.result() if future else []
        except pool.death:
            return tag, [*map(alone, items)]

    under_way: deque[tuple[Tag, list[Item], Future[list[Result]] | None]] = deque()
    for tag, items in batches:
        under_way.append((tag, items, pool.submit(partial(work, items)) if items else None))
        first = under_way[0][2]
        if len(under_way) > BATCHES_PER_WORKER * pool.size or first is None or first.done():
            yield finish(*under_way.popleft())
    while under_way:
        yield finish(*under_way.popleft())
