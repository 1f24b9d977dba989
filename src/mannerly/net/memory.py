"""A bound on the bytes of bodies that a worker holds between the socket and the store.

Bodies grow freely until together they fill the limit. After that, one goes on only with a claim on all
that it may still need, out of a second allowance of the same size. A body with a claim never waits again,
so there is no deadlock, and several have one at a time, so a stalled one does not hold up the rest.

Use it from the event loop's thread only.
"""

import asyncio
import time

LIMIT = 96 * 2**20
SMALL_BODY = 256 * 1024
"""A body up to this size is read without waiting."""
MIN_CLAIMS = 2
"""Granted even if they exceed the allowance."""
OUT_OF_MEMORY = "This machine ran out of memory. Lower --concurrency or max_size, and run the job again."


class MemoryLimit:
    def __init__(self, limit: int = LIMIT) -> None:
        self._limit = limit
        self._unclaimed = 0
        self._claims: dict[Reservation, int] = {}
        self._waiting: dict[Reservation, tuple[int, asyncio.Event]] = {}  # in order of arrival

    @property
    def held(self) -> int:
        return self._unclaimed + sum(claimant.size for claimant in self._claims)

    def reserve(self) -> "Reservation":
        return Reservation(self)

    def _has_room(self, reservation: "Reservation") -> bool:
        return self._unclaimed < self._limit or reservation in self._claims

    async def _wait(self, reservation: "Reservation", most: int) -> None:
        woken = asyncio.Event()
        self._waiting[reservation] = most, woken
        try:
            while not self._has_room(reservation):  # another may take the room before this one wakes
                woken.clear()
                self._wake()
                await woken.wait()
        finally:
            self._waiting.pop(reservation, None)
            self._wake()

    def _resize(self, reservation: "Reservation", size: int, *, final: bool) -> None:
        if reservation not in self._claims:
            self._unclaimed += size - reservation.size
        elif final and size:
            self._claims[reservation] = size
        elif final:
            del self._claims[reservation]
        reservation.size = size
        if final:
            self._wake()

    def _wake(self) -> None:
        """Only the first in line, which wakes the next as it leaves."""
        while self._waiting:
            first, (most, woken) = next(iter(self._waiting.items()))
            if self._unclaimed < self._limit:
                woken.set()
                return
            if len(self._claims) >= MIN_CLAIMS and sum(self._claims.values()) + most > self._limit:
                return
            del self._waiting[first]
            self._claims[first] = most
            self._unclaimed -= first.size
            woken.set()


class Reservation:
    """One response's share."""

    __slots__ = ("_limit", "size", "waited")

    def __init__(self, limit: MemoryLimit) -> None:
        self._limit = limit
        self.size = 0
        self.waited = 0.0
        """Seconds spent waiting for room, which are not the site's."""

    async def wait_for_room(self, most: int) -> None:
        """For a body that will not outgrow `most`. Call `grow_to` before awaiting anything else."""
        if not self._limit._has_room(self):
            started = time.monotonic()
            await self._limit._wait(self, most)
            self.waited += time.monotonic() - started

    def grow_to(self, size: int) -> None:
        self._limit._resize(self, size, final=False)

    def finish(self, size: int) -> None:
        """The body is read. Give back all but its size."""
        self._limit._resize(self, size, final=True)

    def release(self) -> None:
        """Give it back. Doing so again changes nothing."""
        self.finish(0)
