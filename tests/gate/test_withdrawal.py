"""What happens to a request whose connection comes up after the terms have changed."""

import asyncio
import itertools

import pytest

import mannerly
from mannerly.net.resolver import Resolver
from support.sites import Reply, page, text


@pytest.fixture
def slow_connections(monkeypatch):
    """`slow_connections(until)` holds each connection but the first until that is true, and a moment more."""

    def hold(until):
        addresses, numbers = Resolver.addresses, itertools.count()

        async def held(*args):
            if next(numbers) and not until():
                while not until():
                    await asyncio.sleep(0.01)
                await asyncio.sleep(1)
            return await addresses(*args)

        monkeypatch.setattr(Resolver, "addresses", held)

    return hold


def test_a_pause_after_refusals_calls_it_back(site, crawl, slow_connections):
    site["/"] = page("Home", *(f"/p/{number}" for number in range(8)))
    site.otherwise, site["/robots.txt"] = Reply(status=403), text("")
    slow_connections(lambda: len(site.pages) >= 4)
    summary = crawl(f"http://shop.localhost:{site.port}/", per_host=3)
    assert "unpause" in str(summary.problems[-1])
    assert len(site.pages) == 4


def test_a_new_robots_txt_calls_back_what_it_denies(site, cli, slow_connections):
    site.spread(4)
    site["/robots.txt"] = lambda _: text("User-agent: *\nDisallow: /p/1" if site.visits("/p/0") else "")
    site["/p/0"] = page("Slow", delay=1.2)
    slow_connections(lambda: site.visits("/p/0") and site.log[-1].path != "/p/0")
    source = {"start": f"http://shop.localhost:{site.port}/", "rate": "unlimited", "per_host": 2}
    assert mannerly.crawl(mannerly.Job(robots={"refresh": "1s"}, source=[source])).complete
    assert sorted(site.targets) == ["/", "/p/0", "/p/2", "/p/3"]
