"""A worker's lease on its budgets. Each renewal also ends the leases of workers that have died."""

import time
from collections.abc import Mapping

from mannerly.processes import is_alive, this_process
from mannerly.store import Database, workers
from mannerly.store.jobs import StoredJob
from mannerly.store.workers import LEASE, Peer

HEARTBEAT = 2.0
SAFETY = 5.0
"""A worker stops sending this long before others may take its lease for lapsed."""
CLOCK_JUMP = 5.0
BUSY_SHARE = 1 / 3
"""The share of a core above which a worker shares out its budgets."""


class Lease:
    def __init__(self, db: Database, stored: StoredJob) -> None:
        self._db, self._stored = db, stored
        self.worker_id = 0
        self.handover_targets: list[int] = []
        """A worker's id for each budget that this one should give away."""
        self._renewed = self._renewed_by_wall = self._in_touch_since = self._cpu_time = 0.0
        self._clock_offset: float | None = None

    @property
    def is_fresh(self) -> bool:
        """By two clocks, because the monotonic one may stand still while the machine sleeps."""
        age = max(time.monotonic() - self._renewed, time.time() - self._renewed_by_wall)
        return age < LEASE - SAFETY

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._renewed >= HEARTBEAT or not self.is_fresh

    def take(self) -> None:
        self.worker_id = workers.register(self._db, self._stored, this_process())
        self._renewed = 0.0

    def renew(self, proxies: str, *, is_full: bool = False) -> float:
        """Also expire dead workers and rebalance budgets. Returns how far the store's clock has jumped."""
        began, began_by_wall = time.monotonic(), time.time()
        now, peers, is_held = workers.heartbeat(self._db, self.worker_id, proxies)
        if not is_held:
            raise LeaseLost
        low, high = now - time.monotonic(), now - began
        jump = 0.0
        if self._clock_offset is not None and not low - CLOCK_JUMP < self._clock_offset < high + CLOCK_JUMP:
            jump = low - self._clock_offset
        self._clock_offset = low
        if jump or time.monotonic() - self._renewed > 3 * HEARTBEAT:
            self._in_touch_since = time.monotonic()
        is_busy = is_full or time.thread_time() - self._cpu_time > BUSY_SHARE * (began - self._renewed)
        self._renewed, self._renewed_by_wall, self._cpu_time = began, began_by_wall, time.thread_time()
        # After an outage every lease looks lapsed, so the others get time to renew theirs.
        may_judge = time.monotonic() - self._in_touch_since > 3 * HEARTBEAT
        for peer in peers:
            if is_alive(peer.process) is False or (may_judge and abs(now - peer.seen_at) > LEASE):
                workers.expire(self._db, peer)
        self.handover_targets = self._handover_targets_among(peers, now) if is_busy else []
        return jump

    def give_back(self) -> None:
        workers.unregister(self._db, self.worker_id)

    def _handover_targets_among(self, peers: list[Peer], now: float) -> list[int]:
        awake = [
            one.id for one in peers if one.job_id == self._stored.id and now - one.seen_at < 2 * HEARTBEAT
        ]
        if not awake:
            return []
        held = workers.holdings(self._db, [self.worker_id, *awake])
        return handover_targets(held.pop(self.worker_id), held)


class LeaseLost(Exception):
    """Others took this worker for dead. What it has in flight is theirs now."""


def handover_targets(held: int, others: Mapping[int, int]) -> list[int]:
    """A worker's id for each budget to give away, so that no other is left with two fewer than the giver."""
    holdings, chosen = dict(others), list[int]()
    while holdings and holdings[idlest := min(holdings, key=holdings.__getitem__)] + 1 < held - len(chosen):
        holdings[idlest] += 1
        chosen.append(idlest)
    return chosen
