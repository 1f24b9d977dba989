"""A real spider, in a process of its own, since Twisted's reactor starts only once."""

import json
import sys
from pathlib import Path

import pytest
from scrapy.settings import Settings

from mannerly.adapters import ScrapyAddon
from mannerly.errors import UsageError
from support.sites import Reply, page, redirect, throttle

SPIDER = """
import json, sys, scrapy, scrapy.crawler

class Spider(scrapy.Spider):
    name = "old"

    async def start(self):
        yield scrapy.Request(sys.argv[1])

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a")
        if response.css("form"):
            yield response.follow("/search", method="POST", body="q=tea")
            yield response.follow("/proxied", meta={"proxy": sys.argv[1]})

process = scrapy.crawler.CrawlerProcess(json.loads(sys.argv[2]))
process.crawl(Spider)
process.start()
"""
SETTINGS = {
    "ADDONS": {"mannerly.adapters.ScrapyAddon": 0},
    "MANNERLY": {"rate": "unlimited", "agent": "shelf"},
    "FEEDS": {"items.jl": {"format": "jl"}},
    "COOKIES_ENABLED": False,  # or Scrapy may download a list of public suffixes
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


def scrape(spawn, url, **settings):
    ran = spawn(url, json.dumps(SETTINGS | settings), command=[sys.executable, "-c", SPIDER]).finish()
    return sorted(json.loads(line)["title"] for line in Path("items.jl").read_text().splitlines()), ran.err


@pytest.mark.parametrize("reactor", ["asyncioreactor.AsyncioSelectorReactor", "selectreactor.SelectReactor"])
def test_every_request_of_a_spider_passes_the_gate(site, new_site, spawn, cli, reactor):
    private = new_site()
    site.robots("Disallow: /cart")
    site["/"] = page("Home", "/cart", "/to-cart", "/moved", "/busy", private.url, body="<form></form>")
    site["/to-cart"], site["/moved"] = redirect("/cart/2"), redirect("/tea")
    site["/tea"], site["/busy"], site["/search"] = page("Thé"), [throttle(0), page("Busy")], page("Found")
    titles, log = scrape(spawn, site.url, TWISTED_REACTOR=f"twisted.internet.{reactor}")
    assert titles == ["Busy", "Found", "Home", "Thé"], log
    assert not {"/cart", "/cart/2", "/proxied"} & set(site.targets)
    assert (private.log, site.visits("/search")[0].body) == ([], b"q=tea")
    assert {visit.headers["User-Agent"].partition("/")[0] for visit in site.log} == {"shelf"}
    assert len(cli("audit", "--host", site.host).lines) == len(site.log)
    assert "no response to 3 requests: 3 denied" in log
    assert "The gate chooses the proxy" in log


def test_scrapys_own_retries_do_not_go_round_a_pause(site, spawn):
    site["/"] = Reply(status=403, headers={"cf-mitigated": "challenge"})
    titles, log = scrape(spawn, site.url, RETRY_ENABLED=True, RETRY_HTTP_CODES=[403])
    assert (titles, len(site.pages)) == ([], 1)
    assert "mannerly unpause" in log


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"MANNERLY": {"rates": "1/s"}}, 'Did you mean "rate"'),
        ({"DOWNLOAD_HANDLERS": {"https": "other.Handler"}}, "out of DOWNLOAD_HANDLERS"),
    ],
)
def test_bad_settings_stop_the_spider_before_it_starts(settings, advice):
    with pytest.raises(UsageError, match=advice):
        ScrapyAddon().update_settings(Settings(settings))
