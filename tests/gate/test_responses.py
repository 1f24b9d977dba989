"""What each kind of answer does to its task and to its host."""

import pytest

import mannerly
from support.sites import DROP, HANG, Reply, cut, json, page, redirect, throttle

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.mark.parametrize(
    ("reply", "state", "requests"),
    [
        (Reply(status=404), "gone", 1),
        (Reply(status=410), "gone", 1),
        (Reply(status=400), "gone", 1),
        (Reply(status=405), "gone", 1),
        (Reply(status=414), "gone", 1),
        (Reply(status=406), "refused", 1),
        (Reply(status=422), "refused", 1),
        (Reply(status=202), "failed", 5),
        (Reply(status=401), "refused", 1),
        (Reply(status=403), "refused", 1),
        (Reply(status=451), "refused", 1),
        (Reply(status=408), "failed", 5),
        (Reply(status=500), "failed", 5),
        (Reply(status=206), "failed", 5),
        (Reply(status=304), "failed", 5),
        (DROP, "failed", 6),  # once more, after its host has been checked
        (cut(b"<title>Half"), "failed", 5),
        (Reply(b"x" * 2000), "failed", 1),
    ],
)
def test_an_answer_without_a_page(site, crawl, reply, state, requests):
    site.spread(1)
    site["/p/0"] = reply
    summary = crawl(site.url, max_size="1KB")
    assert (summary.tasks[state], summary.rows, len(site.visits("/p/0"))) == (1, 1, requests)
    assert summary.complete == (state == "gone")


@pytest.mark.parametrize(("status", "state"), [(400, "failed"), (405, "failed"), (406, "refused")])
def test_only_a_page_that_is_not_found_loses_its_row(site, crawl, status, state):
    site.spread(1)
    crawl(site.url)
    site["/p/0"] = Reply(status=status)
    summary = crawl(site.url, revisit="0s")
    assert (summary.tasks[state], summary.rows, summary.complete) == (1, 2, False)


def test_a_bad_request_for_a_start_is_a_failure(site, crawl):
    site["/"] = Reply(status=400)
    assert crawl(site.url).tasks["failed"] == 1


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=420),
        Reply(status=430),
        json({"message": "API rate limit exceeded."}, status=403),
        json({"error": {"code": "maxlag"}}, headers={"Retry-After": 0}),
        Reply('<?xml version="1.0"?><api><error code="maxlag"/></api>', headers={"Retry-After": 0}),
    ],
)
def test_a_throttle_in_other_words(site, crawl, path, reply):
    site["/"] = page("Home")
    site[path] = [reply, page("Home")]
    summary = crawl(site.url)
    assert (summary.throttled, summary.complete, len(site.visits(path))) == (1, True, 2)


def test_retry_after_on_a_page_holds_the_budget_and_keeps_the_page(site, crawl):
    site.spread(1)
    site["/"] = page("Home", "/p/0", headers={"Retry-After": 600})
    summary = crawl(site.url, max_wait="1s")
    assert (summary.rows, summary.tasks["queued"], site.targets) == (1, 1, ["/"])


def test_a_passing_fault_costs_no_page_and_goes_to_the_back(site, crawl):
    site.spread(2)
    site["/p/0"] = [Reply(status=502), DROP, HANG, page("At last")]
    assert crawl(site.url, timeout="1s").complete
    assert site.targets[:3] == ["/", "/p/0", "/p/1"]
    assert "At last" in [row["title"] for row in mannerly.rows()]


def test_failed_tasks_come_back_only_by_retry(site, crawl, cli):
    site.spread(2)
    site["/p/0"] = [Reply(status=500)] * 5 + [page("Mended")]
    site["/p/1"] = [Reply(status=403), page("Opened")]
    crawl(site.url)
    assert crawl(site.url).rows == 1
    assert "Queued 1 URL" in cli("retry", "--failed").err
    assert crawl(site.url).rows == 2
    cli("retry", "--refused")
    assert crawl(site.url).complete


def test_tolerate_forgives_a_share_of_the_tasks(site, crawl):
    site.spread(9)
    site["/p/0"] = Reply(status=403)
    assert not crawl(site.url, tolerate="5%").complete
    assert crawl(site.url, tolerate="10%").complete


def test_three_refusals_in_a_row_pause_the_host(site, crawl):
    site["/"] = page("Home", *(f"/{number}" for number in range(9)))
    site.otherwise, site["/robots.txt"] = Reply(status=403), Reply(status=404)
    summary = crawl(site.url)
    assert len(site.pages) == 4
    assert "mannerly unpause 127.0.0.1" in summary.problems[-1].advice


@pytest.mark.parametrize(
    "wall", [Reply("Wait", headers={"cf-mitigated": "challenge"}), Reply(status=402)], ids=["header", "402"]
)
def test_a_challenge_is_not_stored_and_stops_the_host_until_a_person_lifts_it(site, crawl, cli, wall):
    site.spread(2)
    site["/p/0"] = [wall, page("Real")]
    for _ in range(2):
        assert crawl(site.url).rows == 1
    assert site.targets == ["/", "/p/0"]
    assert cli("unpause", site.url).code == 0
    assert crawl(site.url).rows == 3


def test_an_outage_backs_the_host_off_and_spares_the_queue(site, crawl, monkeypatch):
    monkeypatch.setattr("mannerly.rules.budget.FIRST_BACKOFF", 600)
    site["/"] = page("Home", *(f"/{number}" for number in range(30)))
    site.otherwise, site["/robots.txt"] = Reply(status=503), Reply(status=404)
    summary = crawl(site.url)
    assert (len(site.pages), summary.tasks["queued"]) == (4, 30)


def test_many_urls_with_one_body_make_the_run_incomplete(site, cli):
    site["/"] = page("Home", *(f"/{number}" for number in range(12)))
    site.otherwise, site["/robots.txt"] = page("Access denied"), Reply(status=404)
    assert cli("crawl", site.url, "--rate", "unlimited").code == 3
    [problem] = cli("status", "--json").json["problems"]
    assert "12 URLs with the same body" in problem["examples"][0]


def test_a_bad_certificate_fails_at_once(new_site, crawl, monkeypatch):
    site = new_site(tls=True)
    monkeypatch.delenv("SSL_CERT_FILE")
    summary = crawl(site.url)
    assert (summary.tasks["failed"], summary.requests, site.log) == (1, 1, [])
    assert "certificate" in str(summary.problems[0])


def test_a_site_with_tls_is_collected(new_site, crawl):
    site = new_site(tls=True)
    urls = site.spread(2)
    crawl(site.url)
    assert {row["url"] for row in mannerly.rows()} == urls


def test_every_request_is_in_the_audit_log_under_our_own_name(site, crawl, cli):
    site.spread(3)
    site.robots("Disallow: /cart")
    site["/p/0"], site["/p/1"] = redirect("/p/2"), [DROP, throttle("0"), page("Served")]
    crawl(site.url, contact="me@example.org", agent="teabot")
    lines = cli("audit").lines
    assert [(line["url"], line["status"]) for line in lines] == [
        (site.url + visit.target, visit.status) for visit in site.log
    ]
    [agent] = {line["user_agent"] for line in lines} | {visit.headers["User-Agent"] for visit in site.log}
    assert agent.startswith("teabot")
    assert "me@example.org" in agent
    assert all(line["robots_sha256"] for line in lines[1:])


def test_a_page_that_cannot_be_stored_takes_no_other_with_it(site, crawl, monkeypatch):
    from mannerly.store import captures

    def row_unless_poisoned(one, now, row=captures._capture_row):
        if one.parsed.title == "/p/3":
            raise OverflowError
        return row(one, now)

    monkeypatch.setattr(captures, "_capture_row", row_unless_poisoned)
    site.spread(8)
    summary = crawl(site.url, per_host=8)
    assert (summary.rows, summary.tasks["failed"], len(site.pages)) == (8, 1, 9)
