"""Feeds as a way in."""

import pytest

from support.sites import Reply, json, page, redirect

ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>똠</title><link href="../post"/></entry></feed>'
)


@pytest.mark.parametrize(
    "feed",
    [
        Reply("\n <rss><channel><item><link> /post </link></item><item><title>No link</item></rss>"),
        Reply(b'<?xml version="1.0" encoding="EUC-KR"?>' + ATOM.encode("cp949"), type="text/xml"),
        json({"version": "https://jsonfeed.org/version/1.1", "items": [{"id": "1", "url": "/post"}, 7]}),
    ],
    ids=["rss-as-html", "atom", "json"],
)
def test_a_feed_gives_its_entries_and_no_more(site, crawl, feed):
    site["/blog/feed"], site["/post"] = feed, page("Post", "/blog/other")
    assert crawl(site.url + "/blog/feed").targets == ["/post"]
    assert len(site.pages) == 2


def test_entries_may_be_anywhere_but_on_a_private_host_that_is_not_named(site, new_site, crawl, why, rss):
    other = new_site()
    site["/feed"], site["/out"] = rss("/post", "/out"), redirect(other.url + "/story")
    site["/post"] = other["/story"] = page("UrlStatus")
    assert crawl(site.url + "/feed").targets == ["/post"]
    assert "a private address" in why(other.url + "/story")


def test_an_entry_that_is_a_feed_leads_no_further(site, crawl, rss):
    site["/feed"], site["/comments"], site["/post"] = rss("/post", "/comments"), rss("/no"), page("Post")
    crawl(site.url + "/feed")
    assert site.targets == ["/feed", "/post", "/comments"]


def test_a_feed_that_is_linked_gives_links_like_any_page(site, crawl, rss):
    site["/blog/"], site["/blog/feed"] = page("Blog", "feed"), rss("/blog/post", "/outside")
    site["/blog/post"], site["/blog/more"] = page("Post", "more"), page("More")
    assert crawl(site.url + "/blog/").targets == ["/blog/", "/blog/more", "/blog/post"]


def test_a_revisit_adds_the_new_entries_and_keeps_those_that_left_the_feed(site, either_store, crawl, rss):
    site["/feed"], site.otherwise = [rss("/2", "/1"), rss("/3", "/2")], page("Post")
    crawl(site.url + "/feed")
    assert crawl(site.url + "/feed", "--revisit", "30d").targets == ["/1", "/2", "/3"]
    assert site.targets == ["/feed", "/2", "/1", "/feed", "/3"]
    assert crawl(site.url + "/feed", "--exclude", "/2").targets == ["/1", "/3"]
