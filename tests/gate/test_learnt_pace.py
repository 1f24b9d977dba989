"""Paces that nobody set, end to end, judged from the site's log."""

import pytest

from support.sites import Reply, gaps, page, throttle

SLACK = 0.15
"""A busy site may stamp a request this late, which shortens the gap after it."""


def test_a_learnt_pace_outlasts_the_run_and_binds_another_job(site, crawl, either_store):
    site.spread(0)
    site["/"] = [throttle("0"), page("Served")]
    assert crawl(site.url, name="first").complete
    site.log.clear()
    site["/a/"], site["/a/1"] = page("A", "/a/1"), page("One")
    assert crawl(site.url + "/a/", name="second").rows == 2
    assert gaps(site.pages)[0] >= 0.5 - SLACK


def test_503s_that_come_again_slow_the_pace_and_cost_no_page(site, crawl):
    site.spread(3)
    for path in ("/p/0", "/p/1"):
        site[path] = [Reply(status=503), page("Served")]
    summary = crawl(site.url)
    assert (summary.complete, summary.rows) == (True, 4)
    assert min(gaps(site.pages[2:5])) >= 0.5 - SLACK


@pytest.mark.usefixtures("quick_retries")
def test_one_url_that_always_answers_503_teaches_no_pace(site, crawl, monkeypatch):
    monkeypatch.setattr("mannerly.rules.budget.OVERLOAD_REST", 3600)
    site.spread(3)
    site["/p/0"] = Reply(status=503)
    summary = crawl(site.url)
    assert (summary.rows, summary.tasks["failed"], len(site.visits("/p/0"))) == (3, 1, 6)


def test_on_the_default_pace_a_host_that_slows_down_gets_longer_gaps(site, crawl):
    site.spread(1)
    site["/"] = page("Slow", "/p/0", delay=1)
    assert crawl(site.url, rate=None).complete
    assert gaps(site.pages)[0] >= 2 - SLACK


def test_hosts_on_one_address_share_its_ceiling(site, crawl, either_store):
    site.spread(0)
    starts = [f"http://host{number}.localhost:{site.port}/" for number in range(3)]
    assert crawl(starts, rate=None, address_rate="2/s").rows == 3
    assert len(site.log) == 6
    assert site.log[-1].at - site.log[0].at >= 5 / 2 - 0.5  # the first may leave late


def test_the_ceiling_of_an_address_outlasts_the_run_and_holds_no_other_address(site, new_site, crawl):
    other = new_site()
    starts = [f"http://host{number}.localhost:{site.port}/" for number in range(3)] + [other.url]
    for _ in range(2):
        assert not crawl(starts, rate=None, address_rate="1/h", max_wait="2s").complete
    assert (len(site.log), len(other.log)) == (1, 1)


def test_a_rate_that_the_job_sets_is_not_held_by_the_address(site, crawl):
    site.spread(2)
    assert crawl(site.url, address_rate="1/h").rows == 3
