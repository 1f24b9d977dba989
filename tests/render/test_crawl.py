"""A crawl that renders, with a real gate, store and browser."""

import sys

import psutil
import pytest

import mannerly
from support.apps import CARDS, SHOW, app, load, script
from support.commands import wait_for
from support.servers import Tinyproxy
from support.sites import HANG, Reply, gaps, json, page, redirect, throttle

pytestmark = pytest.mark.usefixtures("chromium")
ONE_BROWSER = {"render": True, "concurrency": 1}
FLAGS = ("--render", "--rate", "unlimited", "--each", ".card", "--field", "name=.card")


def names():
    return sorted(row["name"] for row in mannerly.rows())


def shop(site, count, **headers):
    """One shell at every URL, which would be twins without their scripts."""
    site["/app.js"] = script(
        f"{SHOW}fetch('/api' + location.pathname).then(r => r.json()).then(show)", **headers
    )
    for n in range(count):
        site[f"/p/{n}"] = page(
            "App", body='<div id="app"></div><script src="/app.js"></script>', headers={"ETag": '"1"'}
        )
        site[f"/api/p/{n}"] = json([f"Tea {n}"])
    return [f"{site.url}/p/{n}" for n in range(count)]


def test_a_shell_asks_for_render_and_then_every_request_is_paced_and_audited(cli, crawl, site, either_store):
    site.robots("Crawl-delay: 0.02")
    starts = shop(site, 10, Cache_Control="max-age=600")
    site["/api/p/1"] = [throttle("0"), Reply(status=503), json(["Tea 1"])]
    assert "--render" in "".join(map(str, crawl(starts, **CARDS).problems))

    assert crawl(starts, **ONE_BROWSER, **CARDS).complete
    assert names() == [f"Tea {n}" for n in range(10)]
    assert min(gaps(site.log)) > 0.015
    assert len(cli("audit", "--json").lines) == len(site.log)
    assert cli("audit", "--check").code == 0

    sent = len(site.log)
    assert crawl(starts, **ONE_BROWSER, fields={"name": "#app"}).complete
    assert len(site.log) == sent
    assert len(site.visits("/app.js")) == 1


def test_a_revisit_asks_for_data_again_and_for_a_script_as_its_headers_say(crawl, site):
    starts = shop(site, 2, Cache_Control="max-age=600")
    site["/p/0"] = app(load("/api/p/0"), '<script src="/checked.js"></script>')
    site["/checked.js"] = [script("", ETag='"a"', Cache_Control="no-cache"), Reply(status=304)]
    crawl(starts, **ONE_BROWSER, **CARDS)
    site["/api/p/0"], site["/api/p/1"] = json(["New"]), Reply("x" * 2000)

    summary = crawl(starts, **ONE_BROWSER, **CARDS, revisit=0, max_size="1kB")
    assert names() == ["New", "Tea 1"]  # a page that is not whole never replaces an earlier one
    assert "/api/p/1" in str(summary.problems[0])
    assert len(site.visits("/app.js")) == 1
    assert site.visits("/checked.js")[1].headers["If-None-Match"] == '"a"'


def test_hash_routes_are_pages_and_auto_renders_only_shells(crawl, site):
    code = """const at = Number(location.hash.split('=')[1] ?? 1); show(['Tea ' + at]);
              if (at < 3) app.innerHTML += `<a href="#/teas?page=${at + 1}">Next</a>`"""
    site["/shop"], site["/shop/"] = redirect("/shop/"), app(code)
    site["/plain"] = page(
        "Plain", body="<h1>Plain</h1><p class=card>Plain</p><script src=/never.js></script>"
    )
    starts = [f"{site.url}/shop#/teas?page=1", f"{site.url}/plain"]
    assert crawl(starts, render="auto", concurrency=1, depth=0, **CARDS).complete
    found = {row["name"]: row["url"].removeprefix(site.url) for row in mannerly.rows()}
    assert found == {"Plain": "/plain"} | {f"Tea {n}": f"/shop/#/teas?page={n}" for n in (1, 2, 3)}
    assert set(site.targets) == {"/shop", "/shop/", "/plain"}


def test_a_listing_that_goes_on_says_how_and_a_spent_button_is_no_alarm(crawl, site):
    more = "let at = 0; const more = () => at < 6 && show([at++, at++]); more();"
    site["/scroll"] = app(f"{more} onscroll = more")
    site["/click"] = app(more, "<button onclick=more()>Load more</button>")
    starts = [f"{site.url}/scroll", f"{site.url}/click"]
    [problem] = crawl(starts, **ONE_BROWSER, **CARDS).problems
    assert ("scroll = true" in str(problem), "render.click" in str(problem)) == (True, True)
    assert crawl(starts, render={"click": "button", "scroll": True}, concurrency=1, **CARDS).complete
    assert len(names()) == 12


def test_a_denial_matters_only_to_a_page_that_then_shows_nothing(crawl, site):
    site.robots("Disallow: /api")
    site["/a"], site["/b"] = app("show(['a']);" + load("/api/track")), app(load("/api/b"))
    [problem] = crawl([f"{site.url}/a", f"{site.url}/b"], **ONE_BROWSER, **CARDS).problems
    assert [one.split()[:2] for one in problem.examples] == [[f"{site.url}/b", f"{site.url}/api/b:"]]
    assert sorted(site.targets) == ["/a", "/b"]


def test_a_page_gets_no_private_host_or_secret_that_is_not_its_own(
    crawl, site, new_site, tmp_path, monkeypatch
):
    listed, cdn, unnamed = new_site(), new_site(), new_site()
    monkeypatch.setenv("KEY", "a-secret-key")
    cdn.robots("Disallow: /ads")
    cdn["/lib.js"], site["/api"] = script("show(['cdn'])"), json(["own"])
    others = f"{listed.url}/x", f"{unnamed.url}/x", f"{cdn.url}/ads"
    library = f"<script defer src={cdn.url}/lib.js></script>"
    site["/"] = app("".join(map(load, ["/api", *others])), library, headers={"Set-Cookie": "visit=1"})
    listed["/"], listed["/api"] = app(load("/api") + load(f"{site.url}/theirs")), json(["listed"])
    (tmp_path / "urls.txt").write_text(listed.url)
    keys = {"urls": "urls.txt", "hosts": [cdn.host], "headers": {"X-Key": "${KEY}"}}

    assert crawl(site.url, **keys, **ONE_BROWSER, **CARDS).complete
    assert names() == ["cdn", "listed", "own"]
    assert (sorted(listed.targets), cdn.targets, unnamed.log) == (["/", "/api"], ["/lib.js"], [])
    sent = {one.path: (one.headers["X-Key"], one.headers["Cookie"]) for one in site.pages + cdn.pages}
    assert (sent["/api"], sent["/theirs"], sent["/lib.js"]) == (
        ("a-secret-key", "visit=1"),
        (None, None),
        (None, None),
    )


def test_a_stranger_that_is_shut_holds_up_no_page_and_a_takedown_names_one_route(cli, crawl, site, new_site):
    (shut := new_site())["/robots.txt"] = Reply(status=403)
    site["/"] = app("show([location.hash]);" + load(f"{shut.url}/ads"))
    assert crawl([f"{site.url}/#/a", f"{site.url}/#/b"], hosts=[shut.host], **ONE_BROWSER, **CARDS).complete
    assert len(shut.log) == 1
    assert cli("takedown", f"{site.url}/#/a", "--reason", "asked").code == 0
    assert names() == ["#/b"]


@pytest.mark.parametrize("closing", ["quota", "challenge"])
def test_a_page_waits_in_the_queue_when_its_site_closes(crawl, site, closing):
    site["/"] = app(load("/api"))
    site["/api"] = Reply("<script>fetch('/proof')</script>", 403, {"cf-mitigated": "challenge"})
    summary = crawl(site.url, **ONE_BROWSER, quota="1/day" if closing == "quota" else None)
    assert "waiting" in [problem.code for problem in summary.problems]
    assert site.targets == (["/"] if closing == "quota" else ["/", "/api"])


def test_a_script_that_never_ends_costs_one_page(crawl, site):
    site["/"] = app("for (;;);")
    assert "ran for more than 2 s" in str(crawl(site.url, **ONE_BROWSER, timeout="2s").problems[0])


def test_a_kill_loses_nothing_and_leaves_no_browser(cli, spawn, site):
    site["/"], site["/api"] = app(load("/api")), [HANG, json(["a"])]
    crawler = spawn("crawl", site.url, *FLAGS)
    wait_for(lambda: site.visits("/api"))
    browser = psutil.Process(crawler.pid).children(recursive=True)
    crawler.kill()
    wait_for(lambda: not any(map(is_alive, browser)))
    crawler.finish()

    assert cli("crawl", site.url, *FLAGS).code == 0
    assert names() == ["a"]
    assert [line["outcome"] for line in cli("audit", "--json").lines[1:]] == ["done", "lost", "done", "done"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_share_one_budget_and_leave_by_the_proxy(cli, site, running, tmp_path):
    site.robots("Crawl-delay: 0.02")
    proxy = running(Tinyproxy())
    job = f'egress = [{{ name = "one", proxy = "{proxy.url}" }}]\n[[source]]\nstart = {shop(site, 6)}'
    (tmp_path / "job.toml").write_text(job)
    assert cli("crawl", "job.toml", *FLAGS, "--workers", 2, "--concurrency", 1).code == 0
    assert len(names()) == 6
    assert all("tinyproxy" in visit.headers["Via"] for visit in site.log)
    assert cli("audit", "--check").code == 0


@pytest.mark.parametrize(
    ("program", "code", "words"), [("missing", 2, "apt install"), ("false", 1, "did not start")]
)
def test_without_a_browser_nothing_is_sent(cli, site, monkeypatch, program, code, words):
    monkeypatch.setenv("MANNERLY_BROWSER", program)
    ran = cli("crawl", site.url, "--render")
    assert (ran.code, words in ran.err, site.log) == (code, True, [])


def test_a_plain_crawl_imports_nothing_of_it(spawn, site):
    site["/"] = page("Home", body="<h1>Home</h1>")
    ran = spawn(
        "crawl",
        site.url,
        "--rate",
        "unlimited",
        command=(sys.executable, "-X", "importtime", "-m", "mannerly"),
    ).finish()
    assert "mannerly.crawler.worker" in ran.err
    assert "mannerly.render" not in ran.err


@pytest.mark.parametrize("how", [{"scroll": True}, {"click": ".renamed"}])
def test_a_button_that_was_never_clicked_is_an_alarm(crawl, site, how):
    site["/"] = app("show(['a', 'b'])", "<button onclick=\"show(['c'])\">Load more</button>")
    [problem] = crawl(site.url, render=how, concurrency=1, **CARDS).problems
    assert "render.click" in str(problem)


def test_scripts_read_and_change_the_cookies_of_earlier_responses(crawl, site):
    site["/"] = redirect("/next", headers={"Set-Cookie": "csrf=7; Path=/"})
    site["/next"] = redirect("/last", headers={"Set-Cookie": "id=1; Path=/; HttpOnly"})
    code = "show([document.cookie]); document.cookie = 'csrf=8; path=/';" + load("/api")
    site["/last"], site["/api"] = app(code), lambda visit: json([visit.headers["Cookie"]])
    crawl(site.url, **ONE_BROWSER, **CARDS)
    assert names() == ["csrf=7", "csrf=8; id=1"]
