"""One chaos run. The seed fixes the sites and the faults; the machine's timing still differs each time."""

import random
import time
from contextlib import ExitStack

from fleet.chaos.faults import Fleet
from fleet.chaos.judge import Evidence
from fleet.chaos.web import Web
from packs.looking import titles

import mannerly
from support.commands import Process
from support.servers import Microsocks, Postgres, Tinyproxy

BRIEF_FAULTS = (
    ("kill", 0.0, 2.0),
    ("freeze", 1.0, 4.0),
    ("restart_database", 1.5, 3.0),
    ("kill_exit", 1.0, 4.0),
    ("crash_database", 1.5, 3.0),
)
"""Each with the least and the most seconds that it lasts."""
ALL_FAULTS = (
    *BRIEF_FAULTS,
    ("kill", 0.0, 2.0),
    ("freeze", 22.0, 35.0),  # beyond a lease
    ("kill_bucket", 2.0, 10.0),
    ("kill_takedown", 1.0, 5.0),
)

LAST_FAULT_AT = 0.85
"""The share of the pages."""
STALL = 300.0
"""Seconds without a request that count as a deadlock. A busy machine takes long to start a worker."""


def schedule(kinds, count, chance):
    """Every kind strikes once before any strikes again."""
    rounds = [fault for _ in range(count) for fault in chance.sample(kinds, len(kinds))]
    return [(name, chance.uniform(least, most)) for name, least, most in rounds[:count]]


def chaos(folder, *, seed, hosts, pages_each, workers, faults, kinds, bucket=None):
    """Returns the evidence, and the faults that struck. Without a `bucket`, the bodies go to a folder."""
    chance = random.Random(seed)
    planned = schedule(kinds, faults, chance)
    with ExitStack() as stack:
        web = stack.enter_context(Web(hosts, pages_each, seed))
        postgres = stack.enter_context(Postgres())
        exits = [stack.enter_context(kind()) for kind in (Microsocks, Microsocks, Tinyproxy)]
        pool = [f'[[egress]]\nname = "exit-{n}"\nproxy = "{one.url}"' for n, one in enumerate(exits)]
        (folder / "job.toml").write_text("\n".join([web.job(), *pool]))
        store = postgres.new_database()
        with Process(
            "bodies", "s3://crawl/chaos" if bucket else folder / "bodies", "--store", store
        ) as setup:
            assert setup.finish().code == 0
        with Fleet(folder, postgres, store, exits, bucket, web, workers, chance) as fleet:
            struck = _torment(fleet, web, planned)
        if not postgres.ready():
            postgres.start()
        if deadlocks := postgres.output.count("deadlock detected"):
            fleet.mishaps.append(f"deadlock: PostgreSQL had to break {deadlocks}")
        (folder / "postgres.log").write_text(postgres.output)
        (folder / "sites.log").write_text("".join(f"{hit}\n" for hit in web.hits))
        with Process("audit", "--store", store) as audit:
            (folder / "audit.jsonl").write_text((said := audit.finish()).out)
        rows = list(mannerly.rows(store=store))
    files = (
        bucket.files("chaos") if bucket else {one.name: one.read_bytes() for one in folder.glob("bodies/*")}
    )
    packed = titles(content for name, content in files.items() if name.endswith(".pack"))
    facts = web.hits, web.kinds, web.urls, rows, said.lines, packed
    return Evidence(*facts, fleet.erased, fleet.outages, fleet.mishaps), struck


def _torment(fleet, web, planned):
    """Faults are spaced by pages served, so that a slow machine gets them all too."""
    struck, began = 0, time.time()
    pages_apart = LAST_FAULT_AT * len(web.urls) / max(len(planned), 1)
    while not fleet.is_over:
        time.sleep(0.05)
        fleet.tend()
        if struck < len(planned) and len(web.served) >= (struck + 1) * pages_apart:
            name, seconds = planned[struck]
            struck += getattr(fleet, name)(seconds)
        if time.time() - (web.hits[-1].at if web.hits else began) > STALL:
            fleet.mishaps.append(f"stall: no request for {STALL:.0f} s")
            break
    return planned[:struck]
