"""Listings of pages, and each way in which they end."""

import pytest

from mannerly.rules import listing
from support.sites import Reply, page, redirect

EACH = ("--each", "li", "--field", "name=a")


def listing_page(items, following=None, menu=""):
    rows = "".join(f'<li><a href="/item/{item}">{item}</a>' for item in items)
    onward = f'<a class="more" rel="next" href="{following}">next</a>' if following else ""
    return page("List", body=f"<nav>{menu}</nav><ul>{rows}</ul>{onward}")


@pytest.fixture
def shop(site):
    """Two pages of a listing. The third is the test's."""
    site["/list/1"], site["/list/2"] = listing_page("ab", "2"), listing_page("cd", "3")
    site.otherwise = page("Item")
    return site


@pytest.mark.parametrize(
    ("third", "names", "ending"),
    [
        (listing_page("e"), "abcde", "no next link"),
        (listing_page("e", "1"), "abcde", "a loop"),
        (listing_page("e", "2"), "abcde", "a loop"),
        (listing_page("e", "3"), "abcde", "a loop"),
        (redirect("1"), "abcd", "a loop"),
        (listing_page("ab", "4"), "abcd", "a loop"),
        (listing_page("", "4"), "abcd", "an empty page"),
        (listing_page("dc", "4"), "abcd", "the same items as the page before"),
        (listing_page("e", "4.jpg"), "abcde", "the next page is out of scope"),
    ],
    ids=["last", "to-head", "back", "itself", "redirect", "starts-over", "empty", "repeat", "picture"],
)
def test_a_listing_ends_with_its_reason(shop, crawl, third, names, ending):
    shop["/list/3"] = third
    done = crawl(shop.url + "/list/1", *EACH)
    assert done.column("name") == list(names)
    assert f"1 listing ended: {ending}" in done.err
    assert shop.targets == ["/list/1", "/list/2", "/list/3"]


@pytest.mark.parametrize(("status", "cause"), [(404, "HTTP 404"), (403, "HTTP 403"), (None, "robots.txt")])
def test_an_error_or_robots_cuts_a_listing_short(shop, crawl, status, cause):
    if status:
        shop["/list/3"] = Reply(status=status)
    else:
        shop.robots("Disallow: /list/3")
    done = crawl(shop.url + "/list/1", *EACH, code=3)
    assert done.column("name") == list("abcd")
    assert cause in done.err.partition(f"A listing was cut short. {shop.url}/list/3")[2]


def test_the_default_limit_is_a_shortfall_that_max_pages_lifts(shop, either_store, crawl, monkeypatch):
    monkeypatch.setattr(listing, "DEFAULT_PAGE_LIMIT", 2)
    shop["/list/3"] = listing_page("e")
    assert "the default page limit" in crawl(shop.url + "/list/1", *EACH, code=3).err
    assert crawl(shop.url + "/list/1", *EACH, "--max-pages", 100).column("name") == list("abcde")
    assert len(shop.pages) == 3


@pytest.mark.parametrize(
    "first",
    [
        page("1", head='<link rel="NEXT prefetch" href="?p=2">'),
        page("1", headers={"Link": '<?p=0>; rel="prev", <?p=2>; rel="next"'}),
    ],
    ids=["link", "header"],
)
def test_rel_next_is_found_outside_the_body(site, crawl, first):
    site["/"], site["/?p=2"] = first, page("2")
    assert crawl(site.url).column("title") == ["1", "2"]


def test_next_replaces_rel_next_and_may_leave_the_folder(site, crawl):
    site["/a/1"] = page(
        "1", head='<link rel=next href="/wrong">', body='<p><a rel=nofollow href="/b/2">2</a>'
    )
    site["/b/2"] = page("2")
    assert crawl(site.url + "/a/1", "--next", "p").targets == ["/a/1", "/b/2"]


def test_follow_takes_the_items_of_every_page(shop, crawl):
    shop["/list/3"] = listing_page("e")
    shop["/item/a"] = page("A post", head='<link rel="next" href="/another-post">')
    done = crawl(shop.url + "/list/1", "--follow", "ul a", "--match", "/item/*")
    assert done.targets == [f"/item/{name}" for name in "abcde"]
    assert "1 listing ended: no next link" in done.err
    assert "an empty page" not in done.err


def test_follow_may_match_nothing_but_the_next_link(shop, crawl):
    shop["/list/3"] = listing_page("e")
    assert crawl(shop.url + "/list/1", "--follow", "a.more").targets == ["/list/1", "/list/2", "/list/3"]


def test_a_menu_that_follow_matches_on_every_page_is_no_repeat(site, crawl):
    menu = '<a href="/tea">Tea</a><a href="/cups">Cups</a>'
    site["/tea"], site["/tea?p=2"] = listing_page("ab", "?p=2", menu), listing_page("cd", menu=menu)
    site["/cups"] = listing_page("e", menu=menu)
    assert crawl(site.url + "/tea", "--follow", "nav a", *EACH).column("name") == list("abcde")


def test_a_start_page_needs_no_match_of_each(shop, crawl):
    shop["/"], shop["/list/3"] = page("Home", head='<link rel="next" href="/list/1">'), listing_page("e")
    assert crawl(shop.url, *EACH).column("name") == list("abcde")


def test_a_follow_that_matches_nothing_is_reported(shop, crawl):
    assert "`follow` matched nothing" in crawl(shop.url + "/list/1", "--follow", "ol a", code=3).err


def test_numbered_links_beside_next_fetch_no_page_twice(site, either_store, crawl):
    menu = "".join(f'<a href="/list/{number}">{number}</a>' for number in range(1, 9))
    for number in range(1, 9):
        site[f"/list/{number}"] = listing_page([number], number < 8 and str(number + 1), menu)
    assert crawl(site.url + "/list/1", *EACH, "--per-host", 4).column("name") == list("12345678")
    assert len(site.pages) == 8


@pytest.mark.parametrize(("status", "code"), [(404, 0), (403, 3)])
def test_a_manuals_missing_next_chapter_is_only_a_broken_link(site, crawl, status, code):
    site["/"] = Reply('<a rel="next" href="/changelog">Next</a>')
    site["/changelog"] = Reply(status=status)
    assert crawl(site.url, code=code).targets == ["/"]
