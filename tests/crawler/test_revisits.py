"""Asking again for what the store has."""

import threading
import time

from mannerly.store import open_store
from mannerly.units import iso_time
from support.commands import wait_for
from support.sites import Reply, page, redirect

AGAIN = ("--revisit", "0s")
EACH = ("--each", "li", "--field", "name=li")
DATE = "Wed, 01 May 2024 10:00:00 GMT"


def items(names, following=None):
    head = f'<link rel="next" href="{following}">' if following else ""
    return page("List", head=head, body="".join(f"<li>{name}" for name in names))


def test_every_page_is_asked_for_once_more_on_its_conditions(site, either_store, crawl):
    site["/"] = [page("home", "/same", "/edited", "/dropped", "/moved"), page("home", "/added")]
    site["/same"] = [page("same", headers={"ETag": 'W/"1"', "Last-Modified": DATE}), Reply(status=304)]
    site["/edited"], site["/added"] = [page("before"), page("after")], page("added")
    site["/dropped"], site["/moved"] = (
        [page("dropped"), Reply(status=410)],
        [page("moved"), redirect("/same")],
    )
    crawl(site.url)
    assert crawl(site.url, *AGAIN).column("title") == ["added", "after", "home", "same"]
    assert sorted(site.targets[5:]) == ["/", "/added", "/dropped", "/edited", "/moved", "/same"]
    crawl(site.url, *AGAIN)
    conditions = [
        (one.headers["If-None-Match"], one.headers["If-Modified-Since"]) for one in site.visits("/same")
    ]
    assert conditions == [(None, None), ('W/"1"', DATE), ('W/"1"', DATE)]


def test_only_another_body_or_other_rights_make_a_new_version(site, either_store, crawl):
    site["/"] = [
        page("Home", headers={"ETag": '"1"'}),
        Reply(status=304),
        page("Home", headers={"ETag": '"2"'}),
        Reply(status=304, headers={"X-Robots-Tag": "noai"}),
        page("Edited"),
    ]
    times, versions = [], []
    for _ in range(5):
        times += crawl(site.url, *AGAIN).column("fetched_at")
        with open_store() as db:
            versions.append(db.value("SELECT count(*) FROM capture"))
    assert versions == [1, 1, 1, 2, 3]
    assert times == sorted(set(times))
    assert [one.headers["If-None-Match"] for one in site.pages] == [None, '"1"', '"1"', '"2"', '"2"']


def test_a_date_with_no_time_covers_its_whole_day(site, crawl, sitemap):
    site["/sitemap.xml"], site["/a"] = sitemap("/a"), [page("Morning"), page("Evening")]
    today = iso_time(time.time() + 60)[:10]
    crawl(site.url + "/sitemap.xml")
    site["/sitemap.xml"] = sitemap(("/a", today))
    assert crawl(site.url + "/sitemap.xml", "--revisit", "30d").column("title") == ["Evening"]


def test_younger_pages_are_left_alone(site, crawl):
    site.spread(2)
    crawl(site.url)
    crawl(site.url, "--revisit", "1h")
    assert len(site.pages) == 3


def test_a_sitemaps_date_brings_a_younger_page_forward(site, either_store, crawl, sitemap):
    site.otherwise = page("Page")
    site["/sitemap.xml"] = sitemap("/old", "/edited")
    crawl(site.url + "/sitemap.xml")
    site["/sitemap.xml"] = sitemap(("/old", "2020"), ("/edited", iso_time(time.time() + 1)), "/new")
    crawl(site.url + "/sitemap.xml", "--revisit", "30d")
    assert site.targets[3:] == ["/sitemap.xml", "/edited", "/new"]


def test_a_page_that_is_refused_now_keeps_its_row(site, crawl):
    site["/"], site["/a"] = page("Home", "/a"), [page("A"), Reply(status=403)]
    crawl(site.url)
    assert crawl(site.url, *AGAIN, code=3).targets == ["/", "/a"]


def test_what_was_gone_comes_back(site, either_store, crawl):
    site["/"], site["/a"] = [Reply(status=404), page("Home", "/a")], [Reply(status=404), page("A")]
    crawl(site.url, code=3)
    assert crawl(site.url, *AGAIN).targets == ["/"]
    assert crawl(site.url, *AGAIN).targets == ["/", "/a"]


def test_a_listing_that_moved_on_by_a_page_is_no_repeat(site, either_store, crawl):
    site["/"] = [items("cd", "/2"), items("ab", "/2")]
    site["/2"], site["/3"] = [items("ef"), items("cd", "/3")], items("ef")
    crawl(site.url, *EACH)
    site["/"] = Reply(items("ab", "/2").body, delay=0.2)  # so that page 2 is read first
    assert crawl(site.url, *EACH, *AGAIN, "--per-host", 4).column("name") == list("abcdef")
    assert len(site.pages) == 5


def test_a_listing_that_repeats_its_last_page_does_not_grow(site, crawl):
    site["/"] = lambda visit: items("cd" if visit.query else "ab", f"?p={int(visit.query.get('p', 1)) + 1}")
    for _ in range(3):
        assert crawl(site.url, *EACH, *AGAIN, "--per-host", 4).column("name") == list("abcd")
    assert len(site.pages) == 9


def test_a_job_at_its_page_limit_can_be_revisited_again_and_again(site, crawl):
    site.spread(5)
    site["/p/0"] = redirect("/p/1")
    for _ in range(3):
        assert crawl(site.url, "--max-pages", 3, *AGAIN).targets == ["/", "/p/1", "/p/2"]
    assert len(site.visits("/p/2")) == 3


def test_a_killed_revisit_resumes(site, either_store, crawl, spawn):
    everything, killed = site.spread(6), threading.Event()
    crawl(site.url)
    site["/p/3"] = lambda visit: killed.wait(60) and page("Edited")
    process = spawn("crawl", site.url, "--rate", "unlimited", *AGAIN)
    wait_for(lambda: len(site.visits("/p/3")) == 2)
    process.kill()
    process.wait()
    killed.set()
    done = crawl(site.url, *AGAIN)
    assert done.column("url") == sorted(everything)
    assert "Edited" in done.column("title")
    assert sorted(site.targets[7:]) == ["/", "/p/0", "/p/1", "/p/2", "/p/3", "/p/3", "/p/4", "/p/5"]
