"""Redirects, by status and by meta refresh."""

import pytest

from support.sites import Reply, page, redirect


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_the_target_is_fetched_once_and_gives_the_row(site, crawl, status):
    site["/"], site["/new"] = page("Home", "/old", "/older", "/new"), page("New")
    site["/old"], site["/older"] = redirect("new#part", status), redirect("/old", status)
    assert crawl(site.url).targets == ["/", "/new"]
    assert len(site.pages) == 4


def test_a_start_that_redirects_moves_the_folder(site, either_store, crawl):
    site["/latest"], site["/3.1"] = redirect("/3.1"), redirect("/3.1/")
    site["/3.1/"], site["/3.1/a"] = page("Docs", "a", "/2.0/"), page("A")
    assert crawl(site.url + "/latest").targets == ["/3.1/", "/3.1/a"]


def test_the_folder_moves_back_when_the_start_stops_redirecting(site, either_store, crawl):
    site["/"], site["/sale/"] = [redirect("/sale/"), page("Home", "/shop")], page("Sale", "/terms")
    site.otherwise = page("Other")
    crawl(site.url)
    assert crawl(site.url, "--revisit", "0s").targets == ["/", "/shop", "/terms"]


def test_a_start_that_leaves_its_host_says_what_to_add(site, new_site, crawl):
    other = new_site()
    site["/"], other["/"], other["/a"] = redirect(other.url), page("Moved", "/a"), page("A")
    assert f'hosts = ["{other.host}"]' in crawl(site.url, code=3).err
    assert other.log == []
    assert crawl(site.url, "--hosts", other.host).targets == ["/", "/a"]
    assert len(site.pages) == 1


def test_a_target_is_held_to_the_scope_and_to_robots(site, crawl):
    site.robots("Disallow: /docs/secret")
    site["/docs/"] = page("Docs", "out", "in")
    site["/docs/out"], site["/docs/in"] = redirect("/login"), redirect("/docs/secret")
    crawl(site.url + "/docs/")
    assert site.targets == ["/docs/", "/docs/out", "/docs/in"]


def test_raw_bytes_in_location_are_escaped_as_they_came(site, crawl):
    site["/"], site.otherwise = page("Home", "/utf8", "/latin"), page("Found")
    site["/utf8"], site["/latin"] = redirect("/café au lait"), redirect("/caf\udce9")
    assert crawl(site.url).targets == ["/", "/caf%C3%A9%20au%20lait", "/caf%E9"]


@pytest.mark.parametrize(
    ("hops", "reason"),
    [
        (lambda visit: redirect("/1"), "a redirect loop"),
        (lambda visit: redirect("/2" if visit.path == "/1" else "/1"), "a redirect loop"),
        (lambda visit: redirect("/1", headers={"Set-Cookie": "again=1"}), "a redirect loop"),
        (lambda visit: redirect(f"/{int(visit.path[1:]) + 1}"), "more than 20 redirects"),
    ],
    ids=["itself", "two", "cookie", "endless"],
)
def test_redirects_that_never_arrive_fail(site, crawl, hops, reason):
    site.robots()
    site["/"], site.otherwise = page("Home", "/1"), hops
    assert reason in crawl(site.url, code=3).err
    assert len(site.pages) <= 22


def test_a_detour_for_a_cookie_is_no_loop_however_often_it_is_revisited(site, either_store, crawl):
    site["/"] = lambda visit: page("Home") if visit.headers["Cookie"] else redirect("/consent")
    site["/consent"] = redirect("/", headers={"Set-Cookie": "seen=1"})
    for _ in range(5):
        assert crawl(site.url, "--revisit", "0s").targets == ["/"]


def test_a_redirect_that_only_drops_a_tracking_tag_arrives(site, crawl):
    site["/"] = page("Home", "/a?utm_source=home")
    site["/a"] = lambda visit: redirect("/a") if visit.query else page("A")
    assert crawl(site.url).targets == ["/", "/a"]


def test_only_an_immediate_refresh_for_everyone_is_a_redirect(site, crawl):
    site["/"], site.otherwise = page("Home", "/now", "/later", "/scripted", "/reloads"), page("Target")
    site["/now"] = Reply("<meta http-equiv=Refresh content='0;URL=/target'>")
    site["/later"] = Reply("<meta http-equiv=refresh content='600;url=/logout'>")
    site["/scripted"] = Reply("<noscript><meta http-equiv=refresh content='0;url=/no-js'></noscript>")
    site["/reloads"] = Reply("<meta http-equiv=refresh content='0;url=/reloads'>")
    assert crawl(site.url).targets == ["/", "/later", "/reloads", "/scripted", "/target"]
