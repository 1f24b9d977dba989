"""How fast a site is asked, judged from its log."""

import time
from email.utils import formatdate

import pytest

import mannerly
from mannerly.net.http.connection import HttpConnection
from mannerly.practice import Shop
from support.sites import gaps, page, throttle

SLACK = 0.03
"""The site stamps a request a little after it left, and not always equally so."""


def test_the_shop_at_its_limit_takes_28_requests_and_no_refusal(crawl):
    with Shop() as shop:
        summary = crawl(shop.start_url, follow="ul.products a", match="/product/*", rate="5/s")
    assert (summary.complete, summary.rows, summary.throttled) == (True, 23, 0)
    assert [visit.status for visit in shop.log] == [200] * 29


def test_the_shop_is_complete_although_the_rate_is_too_high(crawl):
    with Shop() as shop:
        summary = crawl(shop.start_url, follow="ul.products a", match="/product/*", rate="50/s", per_host=4)
    assert (summary.complete, summary.rows) == (True, 23)
    assert 0 < summary.throttled == sum(visit.status == 429 for visit in shop.log)


def test_the_default_is_one_request_a_second(site, crawl):
    site.spread(1)
    crawl(site.url, rate=None)
    assert len(site.log) == 3
    assert min(gaps(site.log)) >= 1 - SLACK


@pytest.mark.parametrize("per_host", [1, 3])
def test_a_stall_just_before_the_write_does_not_shorten_the_next_gap(site, crawl, monkeypatch, per_host):
    expect_response, stalls = HttpConnection.expect_response, iter([0, 0, 0.3])

    def stall(connection):
        time.sleep(next(stalls, 0))
        expect_response(connection)

    monkeypatch.setattr(HttpConnection, "expect_response", stall)
    site.spread(2)
    crawl(site.url, rate="5/s", per_host=per_host)
    assert len(site.log) == 4
    assert min(gaps(site.log)) >= 0.2 - SLACK


def test_a_burst_goes_at_once_and_the_rest_at_the_rate(site, crawl):
    site.spread(5)
    crawl(site.url, rate="1/min", burst=4, max_wait="1s")
    assert len(site.log) == 4


@pytest.mark.parametrize("per_host", [None, 3])
def test_requests_in_flight_are_bounded(site, crawl, per_host):
    site.spread(7)
    for number in range(7):
        site[f"/p/{number}"] = page("Slow", delay=0.3)
    crawl(site.url, per_host=per_host)
    times = [visit.at for visit in site.pages[1:]]
    assert max(sum(at <= other < at + 0.29 for other in times) for at in times) == (per_host or 1)


def test_two_ports_of_a_host_share_its_pace(site, new_site, crawl):
    other = new_site("127.0.0.1")
    site.spread(1), other.spread(1)
    crawl([site.url, other.url], rate="5/s")
    assert len(site.log + other.log) == 6
    assert min(gaps(site.log + other.log)) >= 0.2 - SLACK


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_the_whole_host(site, crawl, status, as_date):
    site.spread(3)
    refusal = throttle(formatdate(1_000_001, usegmt=True) if as_date else "1", status)
    refusal.headers["Date"] = formatdate(1_000_000, usegmt=True)  # the site's clock is far off
    site["/p/0"] = [refusal, page("Served")]
    assert crawl(site.url).complete
    assert site.targets == ["/", "/p/0", "/p/1", "/p/2", "/p/0"]
    assert gaps(site.pages)[1] >= 1


def test_a_long_retry_after_ends_the_run_and_outlasts_a_restart_and_an_unpause(site, crawl, cli):
    site.spread(2)
    site["/p/0"] = throttle("3600")
    [problem] = crawl(site.url).problems
    assert "Retry-After: 3600" in str(problem)
    cli("unpause", "127.0.0.1")
    assert not crawl(site.url).complete
    assert site.targets == ["/", "/p/0"]


def test_a_host_that_backs_off_delays_no_other(site, new_site, crawl):
    other = new_site()
    urls = other.spread(5)
    site["/"] = throttle("3600")
    crawl([site.url, other.url])
    assert {row["url"] for row in mannerly.rows()} == urls


def test_a_quota_is_exact_and_is_not_renewed_by_a_restart(site, crawl, cli):
    site.spread(9)
    for _ in range(2):
        assert not crawl(site.url, quota="4/day", per_host=8).complete
    assert len(site.pages) == 4
    assert cli("status", "--json").json["budgets"][0]["state"] == "out-of-quota"


def test_a_quota_holds_in_every_window(site, crawl):
    site.spread(6)
    assert crawl(site.url, quota="3/1s").complete
    assert min(gaps(site.pages, apart=3)) >= 1 - SLACK


def test_nothing_is_sent_outside_the_allowed_hours(site, crawl):
    start, end = (time.strftime("%H:%M", time.gmtime(time.time() + hours * 3600)) for hours in (3, 4))
    assert not crawl(site.url, hours=f"{start}-{end} UTC").complete
    assert not site.log


@pytest.mark.parametrize("per_host", [1, 8])
def test_max_pages_is_exact_and_raising_it_goes_on(site, crawl, per_host):
    site.spread(12)
    summary = crawl(site.url, max_pages=5, per_host=per_host)
    assert (summary.complete, summary.rows, len(site.pages)) == (True, 5, 5)
    assert crawl(site.url, max_pages=7, per_host=per_host).rows == len(site.pages) == 7


def test_max_time_ends_a_run_that_has_more_to_do(site, crawl):
    site.spread(100)
    summary = crawl(site.url, rate="2/s", max_time="1s")
    assert not summary.complete
    assert len(site.log) <= 3


def test_hosts_on_one_address_share_a_ceiling(site, crawl):
    site.spread(0)
    starts = [f"http://host{number}.localhost:{site.port}/" for number in range(3)]
    assert crawl(starts, rate=None, address_rate="3/s").rows == 3
    assert min(gaps(site.log)) >= 1 / 3 - 0.15
