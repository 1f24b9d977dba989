"""Pagers that nobody named, signs of more, and listings that end oddly."""

import pytest

from support.sites import Reply, json, page, redirect

pytestmark = pytest.mark.usefixtures("quick_retries")

EACH = ("--depth", 0, "--each", "li", "--field", "v=li")
ALL = [f"{number}{letter}" for number in (1, 2, 3) for letter in "ab"]


def lots(number, under=""):
    return page("Lots", body=f"<h1>Lots</h1><ul><li>{number}a<li>{number}b</ul>{under}")


def older(number):
    return f'<nav><a class="older" href="/lots?page={number}">Older posts</a></nav>'


@pytest.fixture
def start(site):
    for number in (1, 2, 3):
        site[f"/lots?page={number}"] = lots(number, older(number + 1) * (number < 3))
    return f"{site.url}/lots?page=1"


@pytest.fixture
def api(site, crawl):
    def run(paginate="", *args, code=0):
        keys = f'kind = "api"\nstart = "{site.url}/items"\nextract.each = "$.items[*]"\n'
        return crawl(*args, source=keys + (paginate and f"paginate = {{ {paginate} }}"), code=code)

    return run


def batch(*ids, **keys):
    return json({"items": [{"id": one} for one in ids], **keys})


def test_a_pager_is_found_and_named_and_none_takes_it_back(start, crawl):
    ran = crawl(start, *EACH)
    assert ran.column("v") == ALL
    assert 'pager found: next = "a.older"' in ran.err
    assert crawl(start, *EACH, "--next", "none").column("v") == ["1a", "1b"]
    assert crawl(start, *EACH).column("v") == ALL


def test_a_next_that_misses_the_pager_is_told(start, crawl):
    assert 'set next = "a.older"' in crawl(start, *EACH, "--next", "a.nxt", code=3).err


@pytest.mark.parametrize("sign", ["<button>Load more</button>", "<p>Showing 1–2 of 57 results</p>"])
def test_a_sign_of_more_is_told_until_one_page_is_asked_for(site, crawl, sign):
    site["/"] = lots(1, sign)
    assert "more items than could be reached" in crawl(site.url, *EACH, code=3).err
    crawl(site.url, *EACH, "--next", "none")


def test_a_page_that_shows_all_is_complete_though_only_some_are_taken(site, crawl):
    site["/"] = lots(1, "<p>Showing all 12 results</p>")
    crawl(site.url, *EACH)


@pytest.mark.parametrize(
    "odd", [page("Maintenance", body="<h1>Back soon</h1>"), json({"ok": False})], ids=["html", "json"]
)
def test_an_odd_later_page_keeps_its_rows_and_a_later_revisit_mends_it(either_store, site, start, crawl, odd):
    crawl(start, *EACH)
    site["/lots?page=2"] = odd
    assert crawl(start, *EACH, "--revisit", "0s", code=3).column("v") == ALL
    site["/lots?page=2"] = lots(2, older(3))
    assert crawl(start, *EACH, "--revisit", "0s").column("v") == ALL


@pytest.mark.parametrize(
    "last", [page("Lots", body="<h1>Lots</h1><p>Nothing more.</p>"), Reply("")], ids=["alike", "blank"]
)
def test_an_empty_page_ends_the_listing(site, start, crawl, last):
    site["/lots?page=3"], site["/lots?page=4"] = lots(3, older(4)), last
    assert crawl(start, *EACH).column("v") == ALL


def test_a_later_page_that_redirects_to_a_known_page_cuts_the_listing(site, start, crawl):
    site["/"], site["/lots?page=3"] = lots(9), redirect("/")
    assert "redirects out of the listing" in crawl(site.url, start, *EACH, code=3).err


def test_a_listing_that_has_shrunk_is_complete(either_store, site, start, crawl):
    crawl(start, *EACH)
    site["/lots?page=1"] = lots(1)
    site["/lots?page=2"] = site["/lots?page=3"] = Reply(status=404)
    assert crawl(start, *EACH, "--revisit", "0s").column("v") == ["1a", "1b"]


def test_a_pager_that_vanishes_is_told_until_it_is_accepted(either_store, site, start, crawl, cli):
    crawl(start, *EACH)
    site["/lots?page=1"] = lots(1)
    assert "now ends before" in crawl(start, *EACH, "--revisit", "0s", code=3).err
    assert cli("accept").code == 0
    assert crawl(start, *EACH).column("v") == ["1a", "1b"]
    site["/lots?page=1"] = lots(1, older(2))
    assert crawl(start, *EACH, "--revisit", "0s").column("v") == ALL


def test_a_takedown_cuts_a_listing_until_it_is_accepted(either_store, site, start, crawl, cli):
    crawl(start, *EACH, "--next", "none")
    cli("takedown", f"{site.url}/lots?page=2", "--reason", "asked")
    assert "cut short" in crawl(start, *EACH, code=3).err
    cli("accept")
    crawl(start, *EACH)


def test_bare_table_rows_are_rows(site, crawl):
    site["/"] = page("Lots", body='<table><tr><td>a</table><a class="m" href="/?from=1">on</a>')
    site["/?from=1"] = Reply("\n<tr><td>b</td></tr>")
    assert crawl(site.url, "--next", "a.m", "--each", "tr", "--field", "v=td").column("v") == ["a", "b"]


def test_an_apis_next_url_is_found_and_followed_past_an_empty_page(site, api):
    site["/items"] = batch(1, next="/items?after=x")
    site["/items?after=x"], site["/items?after=y"] = batch(next="/items?after=y"), batch(2, next=None)
    ran = api()
    assert ran.column("id") == [1, 2]
    assert 'paginate = { by = "next", path = "$.next" }' in ran.err


def test_the_paginate_that_is_advised_gets_the_rest(site, api):
    site["/items"], site["/items?cursor=abc"] = (
        batch(1, cursor="abc", has_more=True),
        batch(2, has_more=False),
    )
    advised = api(code=3).err.partition("try paginate = { ")[2].partition(" }")[0]
    assert api(advised).column("id") == [1, 2]


def test_a_total_in_a_header_must_be_reached(site, api):
    site["/items"] = json({"items": [{"id": 1}]}, headers={"X-Total-Count": "3"})
    site["/items?page=1"] = site["/items?page=2"] = json({"items": [{"id": 1}]})
    assert "paginate" in api(code=3).err
    assert "2 items short" in api('by = "page", param = "page"', code=3).err


@pytest.mark.parametrize("first", [0, 1])
def test_pages_may_count_from_0_or_1(site, api, first):
    def numbered(visit):
        at = 2 * (int(visit.query.get("p", first)) - first)
        return json({"items": [{"id": one, "views": len(site.log)} for one in range(5)[at : at + 2]]})

    site["/items"] = numbered
    assert api('by = "page", param = "p"').column("id") == [0, 1, 2, 3, 4]


def test_one_scroll_token_gives_every_batch(either_store, site, api):
    site["/items"] = batch(1, token="t")
    site["/items?t=t"] = [batch(2, token="t"), batch(3, token="t"), batch(token="t")]
    assert api('by = "cursor", path = "$.token", param = "t"').column("id") == [1, 2, 3]


def test_empty_pages_without_end_have_a_bound(site, api):
    site["/items"] = lambda _: batch(cursor=f"c{len(site.log)}")
    assert "too many empty pages" in api('by = "cursor", path = "$.cursor", param = "c"', code=3).err
    assert len(site.pages) == 20


@pytest.mark.parametrize(("said", "code"), [("Internal error", 3), ("No more results", 0)])
def test_a_message_in_place_of_items_is_an_error_unless_it_tells_of_the_end(site, api, said, code):
    site["/items"], site["/items?after=x"] = batch(1, next="/items?after=x"), json({"message": said})
    assert api(code=code).column("id") == [1]


def test_a_feed_is_followed_by_its_next_link(site, crawl):
    atom = '<feed xmlns="http://www.w3.org/2005/Atom">{}<entry><link href="/{}"/></entry></feed>'.format
    site["/feed"] = Reply(atom('<link rel="next" href="/feed?p=2"/>', "a"), type="application/atom+xml")
    site["/feed?p=2"] = Reply(atom("", "b"), type="application/atom+xml")
    site["/a"], site["/b"] = page("A"), page("B")
    assert crawl(f"{site.url}/feed", "--next", "none").targets == ["/a"]
    assert crawl(f"{site.url}/feed").targets == ["/a", "/b"]


def test_a_missing_part_of_an_index_is_told_while_the_index_lists_it(either_store, site, crawl, sitemap):
    site["/sitemap.xml"], site["/1.xml"] = sitemap("/1.xml", "/2.xml", index=True), sitemap("/a")
    site["/a"], start = page("A"), f"{site.url}/sitemap.xml"
    assert "/2.xml HTTP 404" in crawl(start, code=3).err
    crawl(start, "--revisit", "0s", code=3)
    site["/sitemap.xml"] = sitemap("/1.xml", index=True)
    crawl(start, "--revisit", "0s")


@pytest.mark.parametrize(
    "reply", [Reply(status=404), Reply(status=403), page("Home")], ids=["404", "403", "html"]
)
def test_a_stale_sitemap_line_is_only_worth_a_look(site, crawl, reply):
    site.robots(f"Sitemap: {site.url}/map.xml")
    site["/"], site["/map.xml"] = page("Start"), reply
    assert f"Worth a look: {site.url}/map.xml" in crawl(site.url).err
