"""Which links are taken."""

import pytest

from support.sites import Reply, page, redirect


@pytest.fixture
def anything(site):
    site.otherwise = page("ListingPage")
    return site


def test_the_start_folder_is_the_scope_and_the_rest_is_counted(anything, new_site, crawl):
    site, other = anything, new_site()
    site["/docs/index.html"] = page("Docs", "a", "deep/b", "../blog/", "/docs-old/", other.url + "/docs/")
    done = crawl(site.url + "/docs/index.html")
    assert done.targets == ["/docs/a", "/docs/deep/b", "/docs/index.html"]
    assert "3 links out of scope" in done.err
    assert other.log == []


def test_follow_leads_anywhere_on_the_host_and_no_further(anything, new_site, crawl):
    site, other = anything, new_site()
    links = f'<ul><a rel=nofollow href="/item/1">1</a><a href="{other.url}/item/2">2</a></ul>'
    site["/list/"] = page("List", "/list/about", body=links)
    assert crawl(site.url + "/list/", "--follow", "ul a").targets == ["/item/1", "/list/"]
    assert other.log == []


def test_hosts_adds_whole_hosts(site, new_site, crawl):
    other = new_site()
    site["/docs/"], other["/far/away"] = page("Docs", other.url + "/far/away"), page("Far")
    assert crawl(site.url + "/docs/", "--hosts", other.host).targets == ["/docs/", "/far/away"]


def test_include_replaces_the_folder_and_exclude_wins(anything, crawl):
    anything["/docs/"] = page("Docs", "/docs/a", "/api/b", "/api/b?print=1", "/api/café")
    done = crawl(
        anything.url + "/docs/", "--include", "/api/*", "--exclude", "*print=*", "--exclude", "*/café"
    )
    assert done.targets == ["/api/b", "/docs/"]


def test_nofollow_is_obeyed_on_a_link_in_a_tag_and_in_a_header(anything, crawl):
    anything["/"] = page("Home", "/tag", "/header", body='<a rel="ugc nofollow" href="/no-1">x</a>')
    anything["/tag"] = page("Tag", "/no-2", head='<meta name="robots" content="nofollow">')
    anything["/header"] = page("Header", "/no-3", headers={"X-Robots-Tag": "nofollow"})
    assert crawl(anything.url).targets == ["/", "/header", "/tag"]


def test_downloads_are_skipped_by_name_or_by_type_unless_asked_for(site, crawl):
    site["/"] = page("Home", "/a.PDF", "/photo.jpg", "/get?id=1")
    site["/a.PDF"] = site["/get"] = Reply(b"%PDF-1.7", type="application/pdf")
    assert crawl(site.url).targets == ["/"]
    assert site.targets == ["/", "/get?id=1"]
    assert crawl(site.url, "--types", "application/pdf").targets == ["/", "/a.PDF", "/get?id=1"]


def test_depth_is_that_of_the_shortest_way_whichever_is_found_first(site, either_store, crawl):
    site["/"] = page("Home", "/slow", "/long")
    site["/slow"] = [Reply(status=503), page("Slow", "/meeting")]
    site["/long"], site["/way"] = page("Long", "/way"), page("Way", "/meeting")
    site["/meeting"], site["/edge"] = page("Meeting", "/edge"), page("Edge", "/beyond")
    assert crawl(site.url, "--depth", 3).targets == ["/", "/edge", "/long", "/meeting", "/slow", "/way"]
    assert len(site.visits("/meeting")) == 1


def test_a_manuals_next_chapter_keeps_to_the_folder_and_the_depth(site, crawl):
    for chapter, following in [("1", "2"), ("2", "3"), ("3", "../other/1")]:
        site[f"/guide/{chapter}"] = page(chapter, head=f'<link rel="next" href="{following}">')
    assert crawl(site.url + "/guide/1", "--depth", 1).targets == ["/guide/1", "/guide/2"]
    assert crawl(site.url + "/guide/1").targets == ["/guide/1", "/guide/2", "/guide/3"]


def test_urls_are_sent_as_written_and_told_apart_with_care(anything, crawl):
    distinct = ["/a", "/A", "/a/", "/q?k=a%2Fb%26c", "/q?a=1&b=2", "/q?b=2&a=1", "/x%231"]
    anything["/"] = page(
        "Home", *distinct, "/a#top", "/a?utm_source=x", "/%61", " /a\n", "mailto:a@b.example"
    )
    crawl(anything.url)
    assert sorted(anything.targets) == sorted(["/", *distinct])


def test_one_href_leads_to_different_pages_from_different_places(anything, crawl):
    anything["/"] = page("Home", "/a/", "/b/", "/b/c", "/based")
    anything["/a/"] = anything["/b/"] = anything["/b/c"] = page("Same", "x", "?v=1")
    anything["/based"] = page("Based", "x", head='<base href="/elsewhere/">')
    assert set(crawl(anything.url).targets) >= {"/a/x", "/b/x", "/elsewhere/x", "/b/?v=1", "/b/c?v=1"}


def test_broken_markup_and_frames_keep_their_links(anything, crawl):
    anything["/"] = Reply(
        b"<table><a href=/1>x<td><b><a href='/2'></table></html>\0<A HREF=/3><map><area href=/4></map>"
        b"<iframe src=/5></iframe><!-- <a href=/no> --><script>'<a href=/no>'</script>"
    )
    assert crawl(anything.url).targets == ["/", "/1", "/2", "/3", "/4", "/5"]


def test_a_private_host_is_reached_only_if_the_job_spells_it_out(site, new_site, crawl, why):
    other = new_site()
    site.robots(f"Sitemap: {other.url}/sitemap.xml")
    site["/"], site["/hop"] = page("Home", other.url + "/link", "/hop"), redirect(other.url + "/hop")
    other.otherwise = page("Inside")
    assert crawl(site.url, "--hosts", "*").targets == ["/"]
    assert other.log == []
    assert "a private address" in why(other.url + "/link")
    assert crawl(site.url, "--hosts", other.host).targets == ["/", "/hop", "/link"]


def test_several_starts_put_each_of_their_folders_in_scope(anything, crawl):
    inside, outside = ["/b/1", "/b/c/1", "/b/d", "/f/1"], ["/a", "/b", "/b-2/", "/c/1", "/g"]
    anything["/f/"] = page("F", *inside, *outside)
    starts = ["/b/c/", "/f/", "/b/"]
    assert crawl(*(anything.url + start for start in starts)).targets == sorted(starts + inside)
