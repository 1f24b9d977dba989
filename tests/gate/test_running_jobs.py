"""Several commands and clients on one store."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mannerly
from mannerly.store.sqlite import Sqlite
from support.commands import wait_for
from support.sites import page, text


@pytest.fixture
def under_way(site, cli):
    """`under_way(job)` runs it until /p/0 is in flight. Calling what that returns lets it end."""
    go_on = threading.Event()
    site.spread(5)
    site["/p/0"] = lambda _: go_on.wait(60) and page("Slow")
    with ThreadPoolExecutor() as pool:

        def start(job, **keys):
            outcome = pool.submit(mannerly.crawl, job, **keys)
            wait_for(lambda: site.visits("/p/0"))
            return lambda: go_on.set() or outcome.result()

        yield start
        go_on.set()


def test_another_definition_is_refused_with_what_differs(site, cli, under_way, either_store):
    finish = under_way(site.url, rate="50/s")
    ran = cli("crawl", site.url, "--rate", "50/s", "--max-pages", "3")
    assert ran.code == 2
    assert "max_pages (unset there, 3 here)" in " ".join(ran.err.split())
    with pytest.raises(mannerly.UsageError, match="the links function"):
        mannerly.crawl(site.url, rate="50/s", links=lambda page: [])
    assert finish().rows == 6
    assert cli("crawl", site.url, "--rate", "50/s", "--max-pages", "3").code == 0


def test_the_same_definition_joins(site, under_way):
    finish = under_way(site.url, rate="50/s")
    assert not mannerly.crawl(site.url, rate="50/s", max_time=0.1).complete
    assert finish().complete
    assert len(site.pages) == 6


def test_another_job_may_not_loosen_its_limits_by_naming_a_budget(site, under_way):
    finish = under_way(site.url, rate="50/s")
    budget = {"quick": {"hosts": [site.host], "per_host": 8}}
    with pytest.raises(mannerly.UsageError, match="would loosen the limits"):
        mannerly.crawl(mannerly.Job(name="other", budget=budget, source=[{"start": site.url}]))
    assert finish().complete


def test_a_renamed_source_leaves_no_limits_behind(site, cli):
    site.spread(5)
    source = {"start": site.url, "rate": "unlimited"}
    assert not mannerly.crawl(
        mannerly.Job(name="job", source=[source | {"name": "a", "quota": "3/day"}])
    ).complete
    assert mannerly.crawl(mannerly.Job(name="job", source=[source | {"name": "b"}])).complete


def test_a_limit_that_a_client_imposes_is_named(site, cli):
    site.spread(5)

    async def beside_a_client():
        async with mannerly.Client(rate="unlimited", quota="3/day") as client:
            await client.get(site.url)
            return await mannerly.acrawl(site.url, rate="unlimited")

    [problem] = asyncio.run(beside_a_client()).problems
    assert "quota 3/day is spent, under the limits of a client that is open on this store" in str(problem)


@pytest.mark.parametrize("rate", ["unlimited", "40/s"])
def test_a_clients_request_costs_two_transactions(site, cli, monkeypatch, rate):
    site.otherwise, count, transaction = text("ok"), [0], Sqlite.transaction

    def counted(db, **options):
        count[0] += 1
        return transaction(db, **options)

    async def one_by_one():
        async with mannerly.Client(rate=rate) as client:
            await client.get(site.url)
            monkeypatch.setattr("mannerly.gate.lease.Lease.is_due", False)
            monkeypatch.setattr(Sqlite, "transaction", counted)
            for number in range(40):
                await client.get(f"{site.url}/{number}")
            return count[0]

    assert asyncio.run(one_by_one()) <= 2 * 40
