import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mannerly
from mannerly.store import open_store
from mannerly.store.bodies import Body
from mannerly.units import iso_time
from support.commands import wait_for
from support.sites import Reply, page, text, throttle

NOON = 1_700_000_000 // 86400 * 86400 + 12 * 3600
UNLIMITED = {"rate": ["inf", 1.0]}


class Log:
    """The log of a real crawl, to be rewritten. robots.txt was read at noon, and then six pages."""

    def __init__(self, db, cli):
        self.db, self._cli = db, cli
        self._robots_request, *self._pages = db.column("SELECT id FROM request ORDER BY id")
        db.run("UPDATE policy SET fetched_at = $1", NOON)
        db.run("UPDATE request SET sent_at = $1, elapsed_ms = 100", NOON)
        db.run("UPDATE worker SET began_at = $1", NOON)

    def rewrite(self, seconds, limits=UNLIMITED):
        self.db.run("UPDATE request SET limits = $1", json.dumps(limits))
        times = [(request, NOON + second) for request, second in zip(self._pages, seconds, strict=True)]
        self.db.each("UPDATE request SET sent_at = $2 WHERE id = $1", times)

    def set(self, page, column, value):
        self.db.run(f"UPDATE request SET {column} = $2 WHERE id = $1", self._pages[page], value)

    def answer(self, pages, status, outcome):
        for number in pages:
            self.set(number, "status", status)
            self.set(number, "outcome", outcome)

    def add_pause(self, began, ended=None):
        self.db.run(
            "INSERT INTO pause (budget_id, began_at, ended_at, reason) VALUES ($1, $2, $3, 'a challenge')",
            *(self.db.value("SELECT id FROM budget"), NOON + began, ended and NOON + ended),
        )

    def add_takedown(self, pattern, second):
        sql = "INSERT INTO takedown (pattern, reason, made_at) VALUES ($1, 'asked', $2)"
        self.db.run(sql, pattern, NOON + second)

    def add_worker(self):
        """Returns the id of a second worker, which ran beside the first."""
        columns = "job_id, job, name, user_agent, machine, pid, born, began_at, seen_at, ended_at"
        self.db.run(f"INSERT INTO worker ({columns}) SELECT {columns} FROM worker")
        return self.db.value("SELECT max(id) FROM worker")

    def move(self, pages):
        """Put these pages in another budget."""
        self.db.run("INSERT INTO budget (name, state) SELECT 'other', state FROM budget")
        for number in pages:
            self.set(number, "budget_id", self.db.value("SELECT max(id) FROM budget"))

    def add_robots(self, line, second):
        body = Body.of(f"User-agent: *\n{line}".encode())
        self.db.run("INSERT INTO body VALUES ($1, $2, $3)", *body)
        self.db.run(
            """INSERT INTO policy (origin_id, kind, url, fetched_at, status, digest)
               SELECT origin_id, kind, url, $1, status, $2 FROM policy""",
            *(NOON + second, body.digest),
        )

    def violations(self, *flags):
        """Each one's kind, and the number of its page."""
        ran = self._cli("audit", "--check", "--json", *flags)
        urls = self.db.column("SELECT url FROM request WHERE id <> $1 ORDER BY id", self._robots_request)
        found = [(one["kind"], urls.index(one["url"])) for one in ran.json["violations"]]
        assert ran.code == (3 if found else 0)
        return found


@pytest.fixture
def log(site, cli):
    site.robots("Disallow: /private")
    site.spread(5)
    mannerly.crawl(site.url, rate="unlimited")
    with open_store() as db:
        made = Log(db, cli)
        made.rewrite([10, 20, 30, 40, 50, 60])
        yield made


class TestPlantedViolations:
    def test_a_disallowed_path(self, either_store, log, site, cli):
        assert log.violations() == []
        log.set(2, "url", f"{site.url}/private/x")
        assert log.violations() == [("robots", 2)]
        assert "robots.txt line 2: Disallow: /private" in cli("audit", "--check").out
        log.set(2, "permission", "a written grant")
        assert log.violations() == []

    def test_a_page_before_robots_txt(self, log):
        log.set(0, "robots_id", None)
        assert log.violations() == [("robots", 0)]

    def test_a_file_that_had_been_replaced(self, log):
        log.rewrite([10, 20, 30, 40, 50, 200])
        log.add_robots("Disallow: /", second=45)
        assert log.violations() == [("robots", 5)]

    def test_a_stale_file(self, log):
        log.rewrite([10, 20, 30, 40, 86_000, 87_000])
        assert log.violations() == [("stale-robots", 5)]

    def test_a_crawl_delay_that_the_gate_overlooked(self, log):
        log.rewrite([1, 3, 5, 6.9, 9, 11])
        log.add_robots("Crawl-delay: 2", second=0)
        log.db.run("UPDATE request SET robots_id = (SELECT max(id) FROM policy)")
        assert log.violations() == [("crawl-delay", 0), ("crawl-delay", 3)]

    def test_a_short_gap(self, log):
        log.rewrite([1, 2, 2.99, 3.99, 5, 6], limits={})
        assert log.violations() == [("rate", 2)]

    def test_a_burst_too_many(self, log):
        log.rewrite([9, 9, 9, 9.5, 10.5, 11.5], limits={"burst": 3})
        assert log.violations() == [("rate", 3)]

    def test_a_quota_in_any_window(self, log):
        log.rewrite([1, 9, 9, 11, 12, 19], limits=UNLIMITED | {"quotas": [["3.0", 10]]})
        assert log.violations() == [("quota", 4)]

    def test_a_retry_after_cut_short(self, log):
        log.set(1, "hold", 20.0)
        assert log.violations() == [("retry-after", 2)]

    def test_more_requests_during_a_wait_than_were_in_flight(self, log):
        log.rewrite([1, 1.05, 1.2, 1.25, 1.3, 31], limits=UNLIMITED | {"per_host": 3})
        log.set(0, "hold", 30.0)
        assert log.violations() == [("retry-after", 4)]

    def test_a_request_outside_the_hours(self, log):
        log.rewrite(
            [1, 2, 3, 3599, 3610, 3700], limits=UNLIMITED | {"hours": [[21 * 60, 22 * 60, "Asia/Seoul"]]}
        )
        assert log.violations() == [("hours", 5)]

    def test_a_visit_time_that_the_gate_overlooked(self, log):
        log.rewrite([1, 2, 3, 3599, 3610, 3700])
        log.add_robots("Visit-time: 2300-1300", second=0)
        log.db.run("UPDATE request SET robots_id = (SELECT max(id) FROM policy)")
        assert log.violations() == [("hours", 5)]

    def test_more_than_are_listed_are_still_counted(self, log, cli, monkeypatch):
        monkeypatch.setattr(sys.modules["mannerly.replay.check"], "MOST_VIOLATIONS", 2)
        log.set(0, "hold", 99.0)
        assert log.violations() == [("retry-after", 1), ("retry-after", 2)]
        assert "5 violations" in cli("audit", "--check").out

    def test_requests_before_the_chosen_time_count_against_those_in_it(self, log):
        log.set(0, "hold", 25.0)
        assert log.violations("--since", iso_time(NOON + 25)) == [("retry-after", 2)]
        assert log.violations("--until", iso_time(NOON + 25)) == [("retry-after", 1)]

    def test_what_never_left_and_a_clock_set_back_are_none(self, log):
        log.rewrite([10, 10, 20, 5, 6, 7], limits={})
        log.set(1, "outcome", "not-sent")
        assert log.violations() == []


MANY = UNLIMITED | {"per_host": 8}


class TestInFlight:
    def test_requests_that_overlap_under_a_crawl_delay(self, log):
        log.rewrite([2, 4, 6, 8, 10, 12], limits=MANY | {"delay": 2})
        assert log.violations() == []
        log.set(2, "elapsed_ms", 3000)
        assert log.violations() == [("crawl-delay", 3)]

    def test_a_crawl_delay_binds_a_job_that_has_no_pace(self, log):
        log.rewrite([2, 2.01, 4.01, 6.01, 8.01, 10.01], limits=MANY)
        log.add_robots("Crawl-delay: 2", second=0)
        log.db.run("UPDATE request SET robots_id = (SELECT max(id) FROM policy)")
        assert log.violations() == [("crawl-delay", 1)]

    def test_more_than_per_host(self, log):
        log.rewrite([0.11, 0.12, 0.13, 0.14, 0.15, 0.16])
        assert {kind for kind, _ in log.violations()} == {"per-host"}
        log.rewrite([0.11, 0.12, 0.13, 0.14, 0.15, 0.16], limits=MANY)
        assert log.violations() == []

    def test_a_slow_handshake_is_no_overlap(self, log):
        log.rewrite([2, 8, 10, 12, 14, 16], limits=MANY | {"delay": 2})
        log.set(1, "elapsed_ms", 4100)
        assert log.violations() == []

    def test_one_small_step_of_the_clock_is_none(self, log):
        log.rewrite([0.1, 0.2, 0.22, 0.32, 0.42, 0.52])
        assert log.violations() == []

    def test_a_request_that_was_lost_or_taken_over_is_none(self, log):
        log.rewrite([2, 4, 6, 30, 32, 34], limits=MANY | {"delay": 2})
        log.answer([0], None, "lost")
        log.set(0, "elapsed_ms", 20_000)
        log.set(2, "elapsed_ms", 40_000)
        log.set(2, "worker_id", frozen := log.add_worker())
        log.db.run("UPDATE worker SET ended_at = $2 WHERE id = $1", frozen, NOON + 29)
        assert log.violations() == []


class TestRetryAfter:
    def test_only_workers_that_share_a_store_are_logged_seconds_late(self, log):
        log.rewrite([1, 1.05, 2, 40, 50, 60], limits=MANY)
        log.set(0, "hold", 30.0)
        assert log.violations() == [("retry-after", 2)]
        log.add_worker()
        assert log.violations() == []

    def test_the_pace_shows_that_a_request_was_admitted_after_the_response(self, log):
        log.rewrite([1, 2, 40, 50, 60, 70], limits={"per_host": 8})
        log.set(0, "hold", 30.0)
        log.add_worker()
        assert log.violations() == [("retry-after", 1)]

    def test_the_wait_counts_from_a_slow_response(self, log):
        log.rewrite([1, 5.5, 20, 30, 40, 50], limits={})
        log.set(0, "elapsed_ms", 4000)
        log.set(0, "hold", 2.0)
        assert log.violations() == [("retry-after", 1)]

    def test_a_clock_set_back_passes_through_the_wait_again(self, log):
        log.rewrite([100, 20, 60, 110, 120, 140])
        log.set(0, "hold", 30.0)
        assert log.violations() == []


class TestPauses:
    def test_a_challenge_until_a_person_lifts_it(self, either_store, log):
        log.answer([1], 403, "challenged")
        assert log.violations() == [("paused", number) for number in (2, 3, 4, 5)]
        log.add_pause(20.1, 35)
        assert log.violations() == [("paused", 2)]

    def test_an_earlier_lifting_does_not_count(self, log):
        log.add_pause(1, 2)
        log.answer([4], 403, "challenged")
        assert log.violations() == [("paused", 5)]

    def test_three_refusals_in_a_row(self, log):
        log.answer([0, 2, 3], 403, "refused")
        assert log.violations() == []
        log.answer([4], 401, "refused")
        assert log.violations() == [("paused", 5)]

    def test_refusals_that_may_have_ended_in_another_order(self, log):
        log.rewrite([1, 1.01, 1.02, 1.03, 2, 3], limits=MANY)
        log.answer([1, 2, 3], 403, "refused")
        assert log.violations() == []

    def test_a_policy_file_that_is_refused_is_only_missing(self, log):
        log.answer([0, 1, 2], 403, "refused")
        log.set(1, "charged_to", None)
        assert log.violations() == []

    def test_ten_throttles_in_a_row(self, site, cli):
        site.spread(10)
        mannerly.crawl(site.url, rate="unlimited")
        with open_store() as db:
            log = Log(db, cli)
            log.rewrite(range(1, 12))
            log.answer(range(1, 10), 429, "throttled")
            assert log.violations() == []
            log.answer([0], 429, "throttled")
            assert log.violations() == [("paused", 10)]

    def test_a_pause_that_only_the_store_records(self, log):
        log.rewrite([1, 2, 3, 4, 5, 6], limits={})
        log.add_pause(2.5, 4.5)
        assert log.violations() == [("paused", 2), ("paused", 3)]

    def test_a_host_takes_its_pause_along(self, log):
        log.answer([2], 403, "challenged")
        log.move([3, 4, 5])
        log.add_pause(30.1, 45)
        assert log.violations() == [("paused", 3)]

    def test_nothing_is_known_of_pauses_before_the_migration(self, log):
        log.answer([1], 403, "challenged")
        log.db.run("UPDATE mannerly SET migrated_at = $1", NOON + 25)
        assert log.violations() == []


class TestTakedowns:
    def test_only_pages_that_were_admitted_after_it(self, either_store, log, site):
        log.rewrite([1, 2, 3, 9, 10, 11], limits={})
        log.set(3, "elapsed_ms", 5100)  # it was connecting
        log.set(4, "charged_to", None)
        log.add_takedown(f"{site.host}/*", second=5)
        assert log.violations() == [("takedown", 5)]

    @pytest.mark.parametrize(
        ("pattern", "path", "is_covered"),
        [
            ("/茶", "/%E8%8C%B6", True),
            ("/a", "/a/b", False),
            ("/a[1]/*", "/a[1]/b?c", True),
            ("/find?q=*", "/find?q=tea", True),
            ("/*tea*", "/a?utm_source=tea", False),
        ],
    )
    def test_what_a_pattern_covers(self, log, site, pattern, path, is_covered):
        log.set(5, "url", site.url + path)
        log.add_takedown(site.host + pattern, second=1)
        assert log.violations() == [("takedown", 5)] * is_covered

    def test_one_that_was_made_after_the_clock_was_set_back(self, log, site):
        log.rewrite([100, 200, 300, 400, 500, 150])
        log.set(5, "charged_to", None)
        log.add_takedown(f"{site.host}/*", second=140)
        assert log.violations() == []


def assert_clean(cli, *sites):
    assert cli("audit", "--check", "--json").json == {
        "requests": sum(len(site.log) for site in sites),
        "violations": [],
    }


class TestHonestRuns:
    def test_bursts_quotas_and_throttles_with_many_in_flight(self, site, cli, either_store):
        site.spread(30)
        site["/p/9"] = [throttle(1), page("later")]
        mannerly.crawl(site.url, rate="60/s", burst=5, per_host=4, quota="12/0.3s")
        assert_clean(cli, site)

    def test_a_robots_txt_that_changes(self, site, cli):
        site.spread(12)
        site["/robots.txt"] = [text(""), text("User-agent: *\nDisallow: /p/\nAllow: /p/1\nCrawl-delay: 0.05")]
        mannerly.crawl(site.url, rate="unlimited", per_host=4, max_pages=5)
        with open_store() as db:
            db.run("UPDATE policy SET fetched_at = fetched_at - 7 * 3600")
        mannerly.crawl(site.url, rate="unlimited", per_host=4)
        assert len(site.visits("/robots.txt")) == 2
        assert_clean(cli, site)

    def test_hosts_that_join_and_leave_a_named_budget(self, new_site, cli):
        sites = new_site(), new_site()
        starts = [site.url for site in sites]
        for site in sites:
            site.spread(3)
        shared = {"both": {"hosts": [site.host for site in sites], "rate": "40/s", "quota": "4/0.3s"}}
        for budget in ({}, shared, {}):
            mannerly.crawl(starts, rate="50/s", quota="4/0.2s", budget=budget, revisit="0s")
        assert {line["budget"] for line in cli("audit").lines} == {"both", *(site.host for site in sites)}
        assert_clean(cli, *sites)

    def test_two_jobs_that_disagree(self, site, cli):
        site.spread(12)
        open_store(create=True).close()
        with ThreadPoolExecutor() as pool:
            fast = pool.submit(mannerly.crawl, site.url, name="fast", rate="100/s", burst=4, per_host=3)
            mannerly.crawl(site.url, name="slow", rate="30/s")
            fast.result()
        assert_clean(cli, site)

    @pytest.mark.parametrize("per_host", [1, 4])
    @pytest.mark.parametrize("wall", [Reply(status=403), Reply(headers={"cf-mitigated": "challenge"})])
    def test_a_pause_that_a_person_lifts(self, site, cli, wall, per_host):
        site.spread(30)
        for number in range(3, 25):
            site[f"/p/{number}"] = wall
        for _ in range(3):
            assert cli("crawl", site.url, "--rate", "unlimited", "--per-host", per_host).code == 3
            assert cli("unpause", site.host).code == 0
        assert_clean(cli, site)

    def test_a_takedown_while_a_request_is_in_flight(self, site, cli, spawn):
        site.spread(8)
        release = threading.Event()
        site["/p/2"] = lambda visit: release.wait(60) and page("slow")
        crawl = spawn("crawl", site.url, "--rate", "unlimited")
        wait_for(lambda: site.visits("/p/2"))
        assert cli("takedown", site.host, "--reason", "asked").code == 0
        release.set()
        crawl.finish()
        assert_clean(cli, site)

    def test_several_workers_and_a_kill(self, site, cli, spawn):
        site.spread(20)
        release = threading.Event()
        site["/p/5"] = lambda visit: release.wait(60) and page("slow")
        flags = [site.url, "--rate", "40/s", "--quota", "10/0.4s"]
        first = spawn("crawl", *flags)
        wait_for(lambda: site.visits("/p/5"))
        first.kill()
        first.wait()
        release.set()
        assert spawn("crawl", *flags, "--workers", 2).finish().code == 0
        assert "lost" in {line["outcome"] for line in cli("audit").lines}
        assert_clean(cli, site)


def test_the_log_is_filtered_by_host_time_and_job(new_site, cli, either_store):
    first, second = new_site(), new_site()
    for name, site in {"a": first, "b": second}.items():
        site.spread(1)
        mannerly.crawl(site.url, name=name, rate="50/s")
    lines = cli("audit").lines
    assert cli("audit", "--host", second.url).lines == cli("audit", "--job", "b").lines == lines[3:]
    assert cli("audit", "--since", lines[1]["at"], "--until", lines[4]["at"]).lines == lines[1:4]
    assert cli("audit", "--check", "--json", "--host", first.host).json["requests"] == 3
    assert {cli("audit", "--check", flag, "typo").code for flag in ("--host", "--job", "--since")} == {2}
    assert cli("audit", "--check", "--since", "1h", "--until", "2h").code == 2
