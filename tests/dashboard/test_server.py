"""The dashboard, over HTTP."""

import re
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
import pytest

from mannerly.store import open_store
from support.servers import Postgres, free_port
from support.sites import Reply, page, throttle


@pytest.fixture
def shop(site):
    site.robots("Disallow: /cart")
    site["/"] = page("Home", "/a", "/cart", "/missing")
    site["/a"] = page("A")
    return site


def test_the_command_listens_on_loopback_alone_and_prints_where(shop, crawl, spawn):
    crawl(shop.url)
    server = spawn("serve", "--port", 0)
    url = server.stdout.readline().strip()
    with urlopen(url) as response:
        assert b"<h1>shop</h1>" in response.read()
    listening = [one.laddr for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(url).port)]


def test_bad_usage_names_its_cause(shop, crawl, cli):
    def refusal(*args):
        ran = cli("serve", *args)
        assert ran.code == 2
        return ran.err

    assert "mannerly crawl" in refusal()
    crawl(shop.url)
    assert "Choose another --port" in refusal("--port", shop.port)
    assert "from 0 to 65535" in refusal("--port", 65536)
    assert "It has: shop" in refusal("--job", "shoq")


def test_it_answers_only_to_this_machines_names(shop, crawl, serve):
    crawl(shop.url)
    dashboard = serve()
    for path in ("/", "/metrics"):
        for host in ("127.0.0.1", "localhost:9000", "LOCALHOST", "[::1]:8765"):
            assert dashboard.get(path, host=host).status == 200
        for host in (
            "other.example",
            "localhost.other.example",
            "127.0.0.1.other.example:80",
            "a@localhost",
            "",
        ):
            answer = dashboard.get(path, host=host)
            assert answer.status == 403
            assert "shop" not in answer.text


def test_a_request_that_is_malformed_is_refused_without_a_traceback(shop, crawl, serve, caplog):
    crawl(shop.url)
    assert serve().get(host="localhost" * 1000).status == 400
    assert [record for record in caplog.records if record.exc_info] == []


def test_it_changes_nothing_and_asks_nothing_of_the_site(either_store, shop, crawl, serve):
    def contents():
        with open_store() as db:
            return {table: db.rows(f"SELECT * FROM {table}") for table in db.tables()}

    crawl(shop.url)
    before, asked, dashboard = contents(), len(shop.log), serve()
    for query in ({}, {"why": f"{shop.url}/a"}, {"why": f"{shop.url}/new"}, {"why": "127"}, {"span": "1h"}):
        assert dashboard.get(**query).status == 200
    assert dashboard.get("/metrics").status == 200
    assert [dashboard.get(method=method).status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert (contents(), len(shop.log)) == (before, asked)


def test_no_answer_may_be_framed_sniffed_or_cached(shop, crawl, serve):
    crawl(shop.url)
    dashboard = serve()
    for answer in (
        dashboard.get(),
        dashboard.get("/metrics"),
        dashboard.get("/none"),
        dashboard.get(host="a"),
    ):
        assert re.match(
            "default-src 'none'.*frame-ancestors 'none'", answer.headers["Content-Security-Policy"]
        )
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Cache-Control"] == "no-store"


def test_budgets_that_are_held_up_come_first_with_their_reason_and_wait(
    either_store, site, new_site, crawl, serve, monkeypatch
):
    slow, walled = new_site(), new_site()
    site.spread(1)
    slow["/"], walled["/"] = throttle(7200), Reply(status=402)
    crawl(site.url, slow.url, walled.url)
    dashboard = serve()
    answer = dashboard.get()
    assert answer.texts("#budgets td:first-child") == [walled.host, slow.host, site.host]
    assert answer.texts("#budgets .badge") == ["paused", "backing-off", "ready"]
    assert answer.texts("#budgets [data-label=reason]")[0] == "payment required"
    assert re.fullmatch(
        r"for a person,1[12]\d(\.\d)? min,", ",".join(answer.texts("#budgets [data-label=wait]"))
    )
    assert f"mannerly unpause {walled.host}" in answer.texts("#attention .command")

    monkeypatch.setattr("mannerly.report.fleet.MOST_BUDGETS", 2)
    assert dashboard.get().texts("#budgets .aside")[0].startswith("And 1 more.")
    assert dashboard.get(why=site.host).texts("#answer td:first-child") == [site.host]


def test_an_exit_that_is_down_is_named(shop, cli, serve, tmp_path):
    (tmp_path / "job.toml").write_text(f"""
        egress = [{{ name = "eu-1", proxy = "http://127.0.0.1:{free_port()}", region = "eu" }}]
        source = [{{ start = ["{shop.url}"] }}]""")
    cli("crawl", "job.toml", "--max-wait", "0s")
    dashboard = serve()
    name, health, region, _ = dashboard.get().texts("#exits td")
    assert (name, health.split()[0], region) == ("eu-1", "down", "eu")
    assert 'mannerly_exit_up{job_name="job",exit="eu-1"} 0\n' in dashboard.get("/metrics").text


def test_the_search_answers_why(either_store, shop, crawl, serve):
    crawl(shop.url)
    dashboard = serve()

    def why(query):
        answer = dashboard.get(why=query)
        assert answer.status == 200
        return " ".join(answer.texts("#answer :is(dd, td, .prose)"))

    assert re.search(f"denied .*Disallow: /cart.* {shop.url}/ ", why(f"{shop.url}/cart"))
    assert dashboard.get(why=f"{shop.url}/a").texts("#answer dt")[-3:] == [
        "For any purpose",
        "Licence",
        "Not read",
    ]
    assert "404, gone" in why(f" {shop.url}/missing#top ")
    assert "no link to it has been taken" in why(f"{shop.url}/new")
    assert "out of scope" in why("https://other.example/")
    for odd in ("two words", "\0", "http://[", "ftp://a.example/", "'; --", "%", "한" * 8000, "/" * 8000):
        assert why(odd)


def test_each_job_has_its_page_unless_one_was_chosen(shop, crawl, serve):
    crawl(shop.url, name="a & b")
    crawl(f"{shop.url}/a", name="later")
    dashboard, of_one = serve(), serve("a & b")
    assert dashboard.get().texts("h1, #jobs a") == ["a & b", "later", "later"]
    assert dashboard.get(job="a & b").texts("h1") == ["a & b"]
    assert of_one.get(job="later").texts("h1, #jobs a") == ["a & b"]
    assert "later" not in of_one.get("/metrics").text
    unknown = dashboard.get(job="latter")
    assert unknown.status == 404
    assert "It has: later" in unknown.text


def test_it_outlasts_a_restart_of_the_database(shop, crawl, serve, running, monkeypatch):
    postgres = running(Postgres())
    monkeypatch.setenv("MANNERLY_STORE", postgres.new_database())
    crawl(shop.url)
    dashboard = serve()
    postgres.stop()
    for answer in (dashboard.get(), dashboard.get("/metrics")):
        assert answer.status == 503
        assert "out of reach" in answer.text
    postgres.start()
    assert dashboard.get().texts("h1") == ["shop"]


def test_forgetting_drops_the_pages_and_keeps_the_requests(either_store, shop, crawl, serve, cli):
    crawl(shop.url)
    dashboard = serve()
    assert dashboard.get().texts(".figures dd")[0] == "2"
    assert cli("forget", "--job", "shop").code == 0
    answer = dashboard.get()
    assert answer.texts(".figures dd")[2:4] == ["0", f"from {len(shop.log)} requests"]
    assert answer.texts("figcaption")[0].endswith(f" {len(shop.log)} in all")
