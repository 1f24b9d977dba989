"""`report --host`, judged by the site's own log."""

import hashlib
import re
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from selectolax.lexbor import LexborHTMLParser

from mannerly.report.host_stats import HostStats
from mannerly.rules.verdict import Result
from mannerly.store.audit import Line
from support.sites import Reply, json, page, text, throttle

ROBOTS = "User-agent: *\nDisallow: /private\nCrawl-delay: 0.1\n# <b>ours</b>"


def report(cli, tmp_path, *args):
    assert cli("report", "-o", "report.html", *args).code == 0
    return LexborHTMLParser((tmp_path / "report.html").read_text("utf-8"))


def rows(document, section):
    return [[cell.text() for cell in row.css("td")] for row in document.css(f"#{section} tbody tr")]


def number(words):
    return float(re.match(r"[\d.]+", words)[0])


def test_the_figures_are_those_of_the_sites_own_log(either_store, site, cli, tmp_path):
    site.spread(6)
    site["/robots.txt"] = text(ROBOTS)
    site["/p/2"] = [throttle(1), page("At last")]
    site["/p/4"] = Reply(status=404)
    cli("crawl", site.url, "--rate", "unlimited", "--contact", "me@example.org", "--agent", "shelf")
    document = report(cli, tmp_path, "--host", site.url)

    logged = rows(document, "log")
    assert [(url, number(answer)) for _, url, answer, _ in logged] == [
        (site.url + visit.target, visit.status) for visit in site.log
    ]
    # The site sees a request between its departure and its answer, however busy this machine is.
    slack = max(number(took) * (1 if took.endswith("ms") else 1100) for *_, took in logged) / 1000 + 0.005
    times = [visit.at for visit in site.log]
    told = [datetime.fromisoformat(sent).replace(tzinfo=UTC).timestamp() for sent, *_ in logged]
    assert told == pytest.approx(times, abs=slack, rel=0)

    def peak(seconds):
        return max(sum(first <= at < first + seconds for at in times) for first in times)

    figures = {one.css_first("dt").text(): one.css_first("dd").text() for one in document.css(".figures div")}
    assert figures["Requests"] == str(len(site.log)) == "9"
    assert number(figures["Smallest gap"]) == pytest.approx(min(b - a for a, b in pairwise(times)), abs=slack)
    assert number(figures["Smallest gap"]) >= 0.1
    assert peak(1 - slack) <= number(figures["Peak rate"]) <= peak(1 + slack)
    assert figures["Asked to slow down"] == "1 time"

    [(_, url, status, asked, waited, on_their_way)] = rows(document, "waits")
    refusal = [visit.status for visit in site.log].index(429)
    assert (url, status, asked, on_their_way) == (f"{site.url}/p/2", "429", "1 s", "0")
    assert number(waited) == pytest.approx(times[refusal + 1] - times[refusal], abs=slack)
    assert number(waited) >= 1

    [(file, digest, _, readings, under_it)] = rows(document, "robots")
    assert (file, digest) == (f"{site.url}/robots.txt", hashlib.sha256(ROBOTS.encode()).hexdigest()[:16])
    assert (readings, under_it) == ("1", str(len(site.pages)))
    assert document.css_first("#robots pre").text() == ROBOTS
    assert [one.text() for one in document.css("#who dd")] == [
        site.log[0].headers["User-Agent"],
        "me@example.org",
    ]
    assert "No violation in 9 requests" in document.css_first("#check").text()


def test_the_lines_that_it_gives_for_opting_out_do_keep_us_out(site, cli, tmp_path):
    site.spread(1)
    cli("crawl", site.url, "--rate", "unlimited", "--agent", "shelf")
    site["/robots.txt"] = text(report(cli, tmp_path, "--host", site.host).css_first("#opt-out pre").text())
    site.log.clear()
    cli("crawl", site.url, "--agent", "shelf", "--store", "later.db")
    assert [visit.target for visit in site.log] == ["/robots.txt"]


def test_it_covers_every_job_and_names_no_other_host_nor_this_machine(site, new_site, cli, tmp_path):
    other = new_site()
    site.otherwise = other.otherwise = page("Any")
    cli("crawl", f"{site.url}/a", other.url, "--name", "first-job", "--rate", "unlimited")
    cli("crawl", f"{site.url}/b", "--name", "second-job", "--rate", "unlimited")
    document = report(cli, tmp_path, "--host", site.host)
    assert [url for _, url, *_ in rows(document, "log")] == [site.url + visit.target for visit in site.log]
    worker = cli("audit").lines[0]["worker"]
    for private in (other.host, worker, str(tmp_path), "first-job"):
        assert private not in document.html
    assert len(rows(report(cli, tmp_path, "--host", site.host, "--job", "second-job"), "log")) == 1


def test_it_says_that_robots_txt_does_not_end_requests_under_a_permission(site, cli, tmp_path):
    site["/orders"] = json([])
    (tmp_path / "job.toml").write_text(
        f'source = [{{ kind = "api", start = ["{site.url}/orders"], permission = "Terms, section 2" }}]'
    )
    cli("crawl", "job.toml")
    document = report(cli, tmp_path, "--host", site.host)
    assert "1 request went out under a written permission: Terms, section 2" in document.text()
    assert "do not read robots.txt" in document.css_first("#opt-out").text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_robots_txt_is_quoted_in_its_own_encoding(site, cli, tmp_path, encoding):
    site.spread(0)
    robots = "# Règles générales pour les robots\nUser-agent: *\nDisallow: /cart"
    site["/robots.txt"] = Reply(robots.encode(encoding))
    cli("crawl", site.url, "--rate", "unlimited")
    assert robots in report(cli, tmp_path, "--host", site.host).text()


def test_a_host_that_was_sent_nothing_is_an_error(site, cli):
    site.spread(0)
    cli("crawl", site.url, "--rate", "unlimited")
    ran = cli("report", "--host", "www.other.example")
    assert (ran.code, ran.out) == (2, "")
    assert "No request went to other.example" in ran.err


def line(at, outcome="done", elapsed_ms=10):
    fields = {"at": at, "outcome": outcome, "elapsed_ms": elapsed_ms}
    return Line(**dict.fromkeys(Line._fields) | fields)


def test_gaps_and_peaks_follow_the_order_of_sending_and_ignore_what_never_left():
    stats = HostStats.of([line(10), line(11), line(10.75), line(10.8, Result.NOT_SENT), line(69.9), line(70)])
    assert stats.smallest_gap == pytest.approx(0.1)
    assert (len(stats.times), stats.peak(1), stats.peak(60)) == (5, 2, 4)


def test_requests_that_left_before_a_429_came_back_are_told_apart_from_the_next():
    stats = HostStats.of([line(0, "throttled", 500), line(0.2), line(0.4), line(3), line(4, "throttled")])
    assert [(wait.in_flight, wait.next_after) for wait in stats.waits()] == [(2, 3), (0, None)]
