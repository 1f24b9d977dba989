"""robots.txt, judged from the site's log."""

import gzip
import time
from datetime import UTC, datetime, timedelta

import pytest

from support.sites import DROP, Reply, gaps, page, redirect, text

RULES = "User-agent: *\nDisallow: /p/1\n"


def test_it_is_read_first_and_once_and_a_denied_page_is_never_asked_for(site, crawl):
    site.spread(3)
    site.robots("Disallow: /p/1")
    summary = crawl(site.url)
    assert [visit.target for visit in site.log] == ["/robots.txt", "/", "/p/0", "/p/2"]
    assert summary.complete
    assert summary.tasks["denied"] == 1


def test_our_own_group_replaces_the_general_one(site, crawl):
    site.spread(2)
    site["/robots.txt"] = text("User-agent: *\nDisallow: /p/0\n\nUser-agent: TeaBot\nDisallow: /p/1\n")
    crawl(site.url, agent="teabot")
    assert site.targets == ["/", "/p/0"]


@pytest.mark.parametrize(
    ("body", "is_flagged"),
    [
        pytest.param(gzip.compress(RULES.encode(), mtime=0), True, id="stray gzip"),
        pytest.param(f"<html><body><pre>{RULES}</pre></body></html>".encode(), True, id="in HTML"),
        pytest.param(f"# 请勿抓取\n{RULES}".encode("gbk"), None, id="GBK comment"),
        pytest.param(RULES.encode("utf-8-sig"), None, id="BOM"),
        pytest.param(RULES.encode(), False, id="clean"),
    ],
)
def test_a_damaged_file_is_repaired_and_obeyed(site, crawl, cli, body, is_flagged):
    site.spread(2)
    site["/robots.txt"] = text(body)
    crawl(site.url)
    assert site.targets == ["/", "/p/0"]
    flagged = [review["subject"] for review in cli("status", "--json").json["review"]]
    assert is_flagged is None or flagged == [f"{site.url}/robots.txt"] * is_flagged


def test_a_denied_start_makes_the_run_incomplete_and_names_the_line(site, crawl):
    site.robots("Disallow: /")
    [problem] = crawl(site.url).problems
    assert "line 2: Disallow: /" in str(problem)
    assert not site.pages


@pytest.mark.parametrize("line", ["Crawl-delay: 0.3", "Request-rate: 10/3s"])
def test_the_sites_pace_beats_the_jobs_and_holds_after_the_file_itself(site, crawl, line):
    site.spread(2)
    site.robots(line)
    crawl(site.url, per_host=4, burst=10, rate="100/s")
    assert len(site.log) == 4
    assert min(gaps(site.log)) >= 0.28


def test_pages_wait_for_the_visit_time(site, crawl):
    site.spread(1)
    start, end = (datetime.now(UTC) + timedelta(hours=hours) for hours in (3, 4))
    site.robots(f"Visit-time: {start:%H%M}-{end:%H%M}")
    [problem] = crawl(site.url).problems
    assert not site.pages
    assert "Run the same command again in" in problem.advice


@pytest.mark.parametrize(("missing", "targets"), [("allow", ["/"]), ("deny", [])])
def test_a_missing_file_means_what_the_job_says(site, crawl, missing, targets):
    site.spread(0)
    summary = crawl(site.url, robots={"missing": missing})
    assert site.targets == targets
    assert summary.complete == bool(targets)


@pytest.mark.parametrize(("forbidden", "targets"), [("pause", []), ("missing", ["/"])])
def test_a_forbidden_file_means_what_the_job_says(site, crawl, forbidden, targets):
    site.spread(0)
    site["/robots.txt"] = Reply(status=403)
    crawl(site.url, robots={"forbidden": forbidden})
    assert site.targets == targets
    assert len(site.visits("/robots.txt")) == 1


def test_a_challenge_in_its_place_pauses_the_host(site, crawl, cli):
    site["/robots.txt"] = Reply("Just a moment", headers={"cf-mitigated": "challenge"})
    assert not crawl(site.url).complete
    assert not site.pages
    assert cli("status", "--json").json["budgets"][0]["state"] == "paused"


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize("outage", [Reply(status=503), DROP], ids=["503", "dropped"])
def test_nothing_is_sent_while_it_is_unknown_and_a_later_run_asks_again(site, crawl, outage):
    site.spread(1)
    site["/robots.txt"] = [outage] * 5 + [text("")]
    [problem] = crawl(site.url).problems
    assert [visit.target for visit in site.log] == ["/robots.txt"] * 5
    assert "robots.txt could not be read" in str(problem)
    assert crawl(site.url).complete


def test_its_redirect_is_followed_and_the_rules_stay_with_the_origin_that_was_asked(site, crawl):
    site.spread(2)
    site["/robots.txt"], site["/moved.txt"] = redirect("/moved.txt", 301), text(RULES)
    crawl(site.url)
    assert site.targets == ["/moved.txt", "/", "/p/0"]


def test_after_five_redirects_it_counts_as_missing_and_is_flagged(site, crawl, cli):
    site.spread(0)
    site["/robots.txt"] = lambda visit: redirect(f"/robots.txt?n={int(visit.query.get('n', 0)) + 1}")
    assert crawl(site.url).complete
    assert len(site.visits("/robots.txt")) == 6
    assert "redirects" in cli("status", "--json").json["review"][0]["reason"]


def test_a_changed_file_stops_what_is_queued_already(site, crawl):
    site.spread(3)
    site["/robots.txt"] = [text(""), text("User-agent: *\nDisallow: /p/\n")]
    site["/p/0"] = page("Slow", delay=2.1)
    summary = crawl(site.url, robots={"refresh": "2s"})
    assert "/p/2" not in site.targets
    assert summary.tasks["denied"] >= 2


def test_a_changed_file_frees_what_it_denied(site, crawl):
    site.spread(2)
    site["/robots.txt"] = [text(RULES), text("")]
    crawl(site.url)
    time.sleep(1)
    crawl(site.url, robots={"refresh": "1s"}, revisit="0s")
    assert "/p/1" in site.targets


def test_a_redirect_to_a_denied_page_is_not_followed(site, crawl):
    site.spread(2)
    site.robots("Disallow: /private")
    site["/p/0"] = redirect("/private")
    assert crawl(site.url).tasks["denied"] == 1
    assert "/private" not in site.targets
