"""`mannerly.crawl(links=function)`."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import mannerly
from support.sites import Reply, json, page


def crawl(site, links, start="/", **keys):
    return mannerly.crawl(site.url + start, rate="unlimited", links=links, **keys)


def test_only_the_chosen_links_are_taken_and_they_still_pass_the_gate(site):
    site.robots("Disallow: /private")
    site["/list/"] = page("List", "/list/plain", body='<a rel="next" href="/list/2">More</a>')
    site["/elsewhere"] = site["/list/near"] = page("Chosen")
    chosen = ["/elsewhere", "near#top", "near", None, "/private", "mailto:a@b.c", "http://other.localhost/"]
    summary = crawl(site, lambda page: chosen if page.first("title") == "List" else None, "/list/")
    assert sorted(site.targets) == ["/elsewhere", "/list/", "/list/near"]
    assert (summary.complete, summary.tasks["denied"]) == (True, 1)


def test_a_listing_can_be_followed_until_its_content_says_enough(site):
    for number in range(1, 9):
        older = f'<time>{2027 - number}</time><a rel="next" href="/{number + 1}">Older</a>'
        site[f"/{number}"] = page("TurnInput", body=older)

    def recent(page):
        if int(page.first("time")) > 2024:
            yield page.first("a[rel=next]::attr(href)")

    assert crawl(site, recent, "/1").complete
    assert site.targets == ["/1", "/2", "/3"]


def test_follow_next_and_depth_hold_beside_it(site):
    site["/"] = page("One", "/not", body='<p><a href="/item">Item</a></p><a class="more" href="/two">2</a>')
    site.otherwise = page("One more")
    crawl(site, lambda page: page.url + "x", follow="p a", next=".more", depth=1)
    assert sorted(site.targets) == ["/", "/item", "/two", "/twox", "/x"]


def test_an_apis_items_lead_to_their_details(site):
    site["/items"] = json({"ids": [7, 9]})
    site.otherwise = json({})
    crawl(site, lambda page: [f"/item/{one}" for one in page.json().get("ids", ())], "/items", kind="api")
    assert site.targets == ["/items", "/item/7", "/item/9"]


def test_its_error_is_raised_as_it_is_and_a_mended_one_costs_no_second_fetch(site, either_store):
    everything = site.spread(3)

    def broken(page):
        return {}["price"] if page.url.endswith("/p/0") else page.all("a::attr(href)")

    with pytest.raises(KeyError, match="price") as caught:
        crawl(site, broken)
    assert f"{site.url}/p/0" in caught.value.__notes__[0]
    assert caught.traceback[-1].name == "broken"

    site["/extra"] = page("Extra")
    seen = {}

    def mended(page):
        seen[page.url] = page.status, page.fetched_at.isoformat()[:19]
        return "/extra" if page.url.endswith("/p/0") else page.all("a::attr(href)")

    assert crawl(site, mended).complete
    assert sorted(site.targets) == ["/", "/extra", "/p/0", "/p/1", "/p/2"]
    assert set(seen) == everything | {f"{site.url}/extra"}
    first = next(mannerly.rows())
    assert seen[first["url"]] == (200, first["fetched_at"][:19])


def test_without_the_function_the_stored_pages_give_their_usual_links(site):
    site.spread(2)
    assert crawl(site, lambda page: "/p/1").rows == 2
    assert crawl(site, None).rows == 3
    assert site.targets == ["/", "/p/1", "/p/0"]


def test_what_is_no_url_is_named(site):
    site.spread(1)
    with pytest.raises(mannerly.UsageError, match="gave Element where a URL belongs"):
        crawl(site, lambda page: page.css("a"))


@pytest.mark.parametrize(
    ("links", "keys", "words"),
    [
        (print, {"workers": 2}, "only in the process"),
        (print, {"cluster": "tcp://127.0.0.1:1"}, "only in the process"),
        ("a.item", {}, "use follow"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_sent(site, links, keys, words):
    with pytest.raises(mannerly.UsageError, match=words):
        crawl(site, links, **keys)
    assert not site.log


def test_a_slow_function_holds_neither_the_store_nor_the_host(site, crawl):
    site.spread(3)
    entered, go_on = threading.Event(), threading.Event()

    def slow(page):
        entered.set()
        go_on.wait(60)
        return page.all("a::attr(href)")

    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(crawl, site.url, name="slow", links=slow)
        assert entered.wait(60)
        assert crawl(site.url, name="other").rows == 4
        go_on.set()
        assert outcome.result().rows == 4


def test_a_function_that_hangs_is_left_behind_and_the_next_run_reads_its_page(site, crawl):
    site.spread(3)
    never = threading.Event()
    assert not crawl(site.url, links=lambda _: never.wait(60) and [], max_time=1).complete
    never.set()
    assert crawl(site.url, links=lambda page: page.all("a::attr(href)")).rows == 4
    assert site.targets.count("/") == 1


def test_it_sees_the_headers_as_they_came(site, crawl):
    site["/"], seen = page("Home", headers={"Set-Cookie": "a=1"}), []
    crawl(site.url, links=lambda page: seen.append(page.headers.get("Set-Cookie")))
    assert seen == ["a=1"]


def test_a_function_that_remembers_its_links_loses_none_when_starts_move_meanwhile(new_site):
    sites, asked = [new_site() for _ in range(6)], []
    for number, one in enumerate(sites):
        one["/a/"] = Reply(status=302, headers={"Location": "/b/"}, delay=number * 0.1)
        one["/b/"], one["/b/1"] = page("b", "/b/1"), page("1")

    def once(seen):
        asked.append(seen.url)
        time.sleep(0.15)
        return seen.all("a::attr(href)") if asked.count(seen.url) == 1 else []

    summary = mannerly.crawl([one.url + "/a/" for one in sites], rate="unlimited", links=once)
    assert (summary.rows, summary.complete, len(asked)) == (12, True, 12)
