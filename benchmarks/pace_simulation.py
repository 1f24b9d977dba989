"""The learnt pace against limits that a site does not announce, on a fake clock.

Run `python benchmarks/pace_simulation.py` for the tables in docs/pace.md. Every run is seeded.
"""

import heapq
import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, product
from statistics import median

from mannerly.rules.budget import Budget, Effect, Outcome, admitted, departed, opening, settled
from mannerly.rules.limits import Limits
from mannerly.units import DAY, UNLIMITED, Rate

Limiter = Callable[[float], bool]
"""Whether a request that arrives at this time is served."""

RATES = (2, 12, 50)
SEEDS = 3
REFUSALS = {429: Effect.THROTTLED, 503: Effect.OVERLOADED}
NO_CEILING = Limits(UNLIMITED)


def fixed_window(limit: float, span: float = 1.0) -> Limiter:
    window, seen = 0, 0

    def serves(at: float) -> bool:
        nonlocal window, seen
        seen = seen + 1 if at // span == window else 1
        window = int(at // span)
        return seen <= limit

    return serves


def sliding_window(limit: float, span: float = 1.0) -> Limiter:
    served: deque[float] = deque(maxlen=int(limit))

    def serves(at: float) -> bool:
        if len(served) == served.maxlen and at - served[0] < span:
            return False
        served.append(at)
        return True

    return serves


def token_bucket(rate: float, size: float) -> Limiter:
    tokens, last = size, 0.0

    def serves(at: float) -> bool:
        nonlocal tokens, last
        tokens, last = min(size, tokens + (at - last) * rate), at
        if tokens < 1:
            return False
        tokens -= 1
        return True

    return serves


def limit_req(rate: float, burst: int) -> Limiter:
    """nginx's, with nodelay: it counts thousandths of a request, on a clock of whole milliseconds."""
    excess, last = 0, 0

    def serves(at: float) -> bool:
        nonlocal excess, last
        now = int(at * 1000)
        after = max(0, excess - int(rate * (now - last)) + 1000)
        if after > burst * 1000:
            return False
        excess, last = after, now
        return True

    return serves


def at_random(share: float, seed: int) -> Limiter:
    chance = random.Random(f"refusals {seed}")
    return lambda at: chance.random() >= share


LIMITERS: dict[str, Callable[[float], Limiter]] = {
    "Fixed window, 1 s": fixed_window,
    "Sliding window, 1 s": sliding_window,
    "Sliding window, 2 s": lambda rate: sliding_window(2 * rate, 2),
    "Token bucket, 1.7 s deep": lambda rate: token_bucket(rate, rate * 5 / 3),
    "Token bucket, 10 s deep": lambda rate: token_bucket(rate, rate * 10),
    "limit_req, burst 20": lambda rate: limit_req(rate, 20),
    "limit_req, burst 5": lambda rate: limit_req(rate, 5),
    "limit_req, burst 0": lambda rate: limit_req(rate, 0),
}


@dataclass(frozen=True)
class Run:
    served: list[float]
    refused: list[float]
    budget: Budget

    @property
    def per_second(self) -> float:
        return len(self.served) / (self.served[-1] - self.served[0])

    @property
    def share_refused(self) -> float:
        return len(self.refused) / (len(self.refused) + len(self.served))


def crawl(
    serves: Limiter,
    pages: int,
    seed: int,
    *,
    limits: Limits = NO_CEILING,
    retry_after: float | None = None,
    answer_time: float = 0.005,
    refusal: Effect = Effect.THROTTLED,
    after: Run | None = None,
) -> Run:
    """Fetch `pages` pages as a worker would, until they are served or the budget is paused.

    `after` is a run of the day before, in the same store.
    """
    chance = random.Random(seed)
    now, budget, tasks = 1_800_000_000 + 60 * chance.random(), Budget(), count()
    if after:
        now, budget = now + DAY, Budget.from_json(after.budget.to_json())
    answers: list[tuple[float, int, Outcome]] = []
    served: list[float] = []
    refused: list[float] = []
    seen_at = 0.0
    while len(served) < pages and budget.paused is None:
        opens = opening(budget, limits, now).at if len(answers) < limits.in_flight else math.inf
        if answers and answers[0][0] <= opens:
            at, _, outcome = heapq.heappop(answers)
            now = max(now, at)
            budget = settled(budget, limits, outcome, now, chance.random())
            continue
        late = 0.02 if chance.random() < 0.005 else chance.uniform(0.0003, 0.002)
        admitted_at, now = opens + late * 0.8, opens + late
        budget = departed(admitted(budget, limits, admitted_at), limits, admitted_at, now)
        unread = chance.uniform(0, 0.005 if chance.random() < 0.01 else 0.0002)
        if serves(seen_at := max(seen_at, now + unread)):
            served.append(now)
            elapsed = unread + answer_time * chance.uniform(0.8, 1.2)
            outcome = Outcome(Effect.SERVED, now, elapsed, next(tasks))
        else:
            refused.append(now)
            outcome = Outcome(refusal, now, unread + answer_time / 2, next(tasks), retry_after)
        heapq.heappush(answers, (now + outcome.elapsed, outcome.task, outcome))
    return Run(served, refused, budget)


def shares(runs: list[Run], rate: float) -> tuple[float, float]:
    """The median shares of the limit reached and of requests refused."""
    return median(run.per_second for run in runs) / rate, median(run.share_refused for run in runs)


def worst(name: str, rate: float, seeds: int = SEEDS) -> tuple[float, float]:
    """The worst shares with and without Retry-After: 1 (nginx sends none), with 1 and with 8 in flight."""
    pages, found = max(800, int(120 * rate)), []
    for wait, in_flight in product([None] if name.startswith("limit_req") else [None, 1.0], (1, 8)):
        limits, answer_time = Limits(UNLIMITED, per_host=in_flight), 0.025 if in_flight > 1 else 0.002
        runs = [
            crawl(LIMITERS[name](rate), pages, seed, limits=limits, retry_after=wait, answer_time=answer_time)
            for seed in range(seeds)
        ]
        found.append(shares(runs, rate))
    return min(reached for reached, _ in found), max(refused for _, refused in found)


def hard_cases() -> Iterator[tuple[str, float, Callable[[int], Run]]]:
    """A name, the limit, and the run for a seed."""
    yield "Fixed window, 600/min, no Retry-After", 10, lambda seed: crawl(fixed_window(600, 60), 36_000, seed)
    yield (
        "Fixed window, 600/min, Retry-After: 60",
        10,
        lambda seed: crawl(fixed_window(600, 60), 36_000, seed, retry_after=60),
    )
    yield "Fixed window, 60/min, no Retry-After", 1, lambda seed: crawl(fixed_window(60, 60), 3600, seed)
    for share in (0.001, 0.01, 0.05):
        yield f"{share:.1%} refused at random, rate 20/s", 20, partial(_with_strays, share, Effect.THROTTLED)
    yield "1.0% answered 503 at random, rate 20/s", 20, partial(_with_strays, 0.01, Effect.OVERLOADED)
    yield "Fixed window, 12/s, and 1.0% refused at random", 12, _with_strays_and_limit
    for burst in (0, 20):
        yield f"limit_req answering 503, 12/s, burst {burst}", 12, partial(_with_503, burst)
    for rate in (50, 200):
        yield f"limit_req, {rate}/s, burst 0, one in flight", rate, partial(_with_no_burst, rate)


def _with_strays(share: float, refusal: Effect, seed: int) -> Run:
    return crawl(at_random(share, seed), 10_000, seed, limits=Limits(Rate(20, 1)), refusal=refusal)


def _with_strays_and_limit(seed: int) -> Run:
    limiters = at_random(0.01, seed), fixed_window(12)
    return crawl(lambda at: all(serves(at) for serves in limiters), 10_000, seed)


def _with_no_burst(rate: int, seed: int) -> Run:
    return crawl(limit_req(rate, 0), 120 * rate, seed, answer_time=0.002)


def _with_503(burst: int, seed: int) -> Run:
    return crawl(limit_req(12, burst), 800, seed, refusal=Effect.OVERLOADED)


def short_runs(rate: int, burst: int, refusal: Effect, seeds: int = 9) -> list[tuple[float, float]]:
    """The shares for 500 pages from nginx: in a new store, and on the next day."""
    run = partial(crawl, pages=500, answer_time=0.002, refusal=refusal)
    first = [run(limit_req(rate, burst), seed=seed) for seed in range(seeds)]
    then = [run(limit_req(rate, burst), seed=seed, after=one) for seed, one in enumerate(first)]
    return [shares(first, rate), shares(then, rate)]


def main() -> None:
    print("| Limiter | " + " | ".join(f"{rate}/s" for rate in RATES) + " |")
    print("|---" * (len(RATES) + 1) + "|")
    for name in LIMITERS:
        cells = ("{:.0%}, {:.1%}".format(*worst(name, rate)) for rate in RATES)
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
    print("\n| 500 pages | First run | Next run |\n|---|---|---|")
    for (rate, burst), (status, refusal) in product([(20, 5), (50, 20), (20, 0)], REFUSALS.items()):
        cells = ("{:.0%}, {:.1%}".format(*one) for one in short_runs(rate, burst, refusal))
        print(f"| {rate}/s, burst {burst}, {status} | " + " | ".join(cells) + " |")
    print("\n| Site | Reached | Refused |\n|---|---|---|")
    for name, rate, run in hard_cases():
        print("| {} | {:.0%} | {:.1%} |".format(name, *shares(list(map(run, range(SEEDS))), rate)))


if __name__ == "__main__":
    main()
