"""A host, or the resolver, that is down for a while."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import mannerly
from support.commands import wait_for
from support.sites import Reply, json, page, throttle

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def dns(monkeypatch):
    """Every name is 127.0.0.1, but for those that `dns.fails` gives an error code for."""
    real = socket.getaddrinfo

    def look_up(host, *args, **keys):
        if code := look_up.fails(host.decode() if isinstance(host, bytes) else host):
            raise socket.gaierror(code, "made up")
        return real("127.0.0.1", *args, **keys)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr("mannerly.crawler.worker.OFFLINE_REST", 0.01)
    return look_up


def test_an_outage_fails_no_url(either_store, site, crawl):
    failures = iter(range(12))

    def flaky(reply):
        return lambda _: (
            Reply(status=502) if len(site.pages) > 1 and next(failures, None) is not None else reply
        )

    site["/"], site["/a"] = flaky(page("Home", "/a")), flaky(page("A"))
    assert crawl(site.url).targets == ["/", "/a"]


def test_one_url_fails_once_its_host_has_served_another(either_store, site, crawl, cli):
    site["/"], site["/a"] = page("Home", "/a"), Reply(status=502)
    assert "1 URL failed" in crawl(site.url, code=3).err
    assert site.targets == ["/", *["/a"] * 5, "/", "/a"]
    assert sum(cli("status", "--json").json["tasks"].values()) == 2


def test_a_host_that_stays_down_ends_the_run_with_a_reason(site, crawl):
    site["/"], site["/a"] = [page("Home", "/a"), Reply(status=502)], Reply(status=502)
    said = crawl(site.url, "--max-wait", "0.3s", code=3).err
    assert ("still waiting" in said, "(HTTP 502)" in said, "URL failed" in said) == (True, True, False)


def test_announced_maintenance_never_pauses(site, crawl):
    site["/"] = [*[throttle(0, 503)] * 12, page("Home")]
    assert crawl(site.url).targets == ["/"]


@pytest.mark.parametrize("code", [socket.EAI_AGAIN, socket.EAI_NONAME])
def test_a_resolver_that_is_offline_at_first_fails_nothing(site, crawl, dns, code):
    failures = iter([code] * 15)
    dns.fails, site["/"] = lambda _: next(failures, None), page("Home")
    url = site.url.replace("127.0.0.1", "shop.test")
    assert len(crawl(url, "--contact", "me@example.org").rows) == 1


def test_a_wrong_name_stays_queued_until_a_host_has_answered(site, crawl, dns, monkeypatch):
    monkeypatch.setattr("mannerly.crawler.worker.FIRST_LOOK_UP_PATIENCE", 0.1)
    dns.fails, site["/"] = lambda host: host == "typo.test" and socket.EAI_NONAME, page("Home")
    good, typo = (site.url.replace("127.0.0.1", name) for name in ("shop.test", "typo.test"))
    flags = ("--name", "j", "--contact", "me@example.org")
    assert "still waiting" in crawl(typo, *flags, code=3).err
    monkeypatch.setattr("mannerly.crawler.worker.FIRST_LOOK_UP_PATIENCE", 30)
    assert "1 URL failed" in crawl(typo, good, *flags, code=3).err

    dns.fails = lambda _: socket.EAI_NONAME
    monkeypatch.setattr("mannerly.crawler.worker.FIRST_LOOK_UP_PATIENCE", 0.1)
    assert "2 URLs still waiting" in crawl(typo, good, *flags, "--revisit", "0s", code=3).err


def test_postgres_that_comes_back_read_only_is_waited_for(site, postgres, caplog):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    cut_off = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"

    def fail_over(_):
        if len(site.pages) == 2:
            postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
            postgres.execute(cut_off)
        return page("A")

    site["/"], site["/a"] = page("Home", "/a"), fail_over
    with ThreadPoolExecutor() as pool:
        crawled = pool.submit(mannerly.crawl, site.url, store=url, rate="unlimited")
        try:
            wait_for(lambda: "can only be read" in caplog.text or crawled.done())
        finally:
            postgres.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        assert (crawled.result().complete, crawled.result().rows) == (True, 2)


@pytest.mark.parametrize("path", ["/items", "/items/1"])
def test_an_api_that_answers_in_html_for_a_night_keeps_its_rows(site, crawl, path):
    good = {"/items": json([{"id": 1}]), "/items/1": json({"name": "Jug"})}
    source = f"""kind = "api"
        start = "{site.url}/items"
        follow = {{ each = "$[*]", url = "/items/{{id}}" }}
        extract = {{ match = "/items/*", fields.name = "$.name" }}"""
    for replies, code in ((good, 0), ({path: page("Maintenance")}, 3), (good, 0)):
        for route, reply in replies.items():
            site[route] = reply
        assert crawl("--revisit", "0s", source=source, code=code).column("name") == ["Jug"]
