"""Learnt revisit intervals against daily visits, in a seeded simulation.

Run `python benchmarks/freshness.py` for the figures in docs/performance.md. It exits 1 if the learnt
intervals are less fresh, or take more than half the requests.
"""

import math
import random
import sys
from bisect import bisect_right

from mannerly.job.upkeep import Revisit
from mannerly.rules.schedule import History, after_visit, interval
from mannerly.units import DAY

PAGES, STATIC_SHARE, SPAN = 3000, 0.4, 365 * DAY


def changes_of_a_page(dice):
    """The times of its changes. A page that changes at all does so between daily and yearly."""
    times = []
    if dice.random() >= STATIC_SHARE:
        rate = math.exp(dice.uniform(math.log(1 / 365), 0)) / DAY
        while (at := (times[-1] if times else 0) + dice.expovariate(rate)) < SPAN:
            times.append(at)
    return times


def visit(changes, bounds):
    """The requests that a page takes, and the seconds in which the stored copy is out of date."""
    now, history, requests, stale = 1.0, History(), 0, 0.0
    while now < SPAN:
        seen = bisect_right(changes, now)
        history = after_visit(history, str(seen), now)
        now, requests = min(now + interval(history, bounds), SPAN), requests + 1
        stale += max(now - changes[seen], 0) if seen < len(changes) else 0
    return requests, stale


def measure(pages, **bounds):
    requests, stale = map(sum, zip(*(visit(changes, Revisit(**bounds)) for changes in pages), strict=True))
    return requests / len(pages) / (SPAN / DAY), 1 - stale / len(pages) / SPAN


if __name__ == "__main__":
    dice = random.Random(1)
    site = [changes_of_a_page(dice) for _ in range(PAGES)]
    daily, learnt = measure(site, min="1d", max="1d"), measure(site, min="1h", max="30d")
    for name, (requests, fresh) in (("daily", daily), ("learnt, 1h to 30d", learnt)):
        print(f"{name:20}{requests:.3f} requests a page a day, {fresh:.2%} fresh")
    sys.exit(learnt[0] > daily[0] / 2 or learnt[1] < daily[1])
