"""Sitemaps as a way in."""

import gzip

import pytest

from support.sites import Reply, page, redirect, text


@pytest.fixture
def site(site):
    """Every page links on, so a row for /onward shows that links were taken."""
    site.otherwise = page("Page", "/onward")
    return site


def test_those_in_robots_are_read_for_a_whole_host(site, either_store, crawl, sitemap):
    site.robots("Disallow: /no", f"Sitemap: {site.url}/index.xml", "Sitemap: /relative")
    site["/index.xml"] = sitemap("/index.xml", "/empty", "/a.xml.gz", "/b.txt", "/missing", index=True)
    site["/empty"], site["/missing"], site["/relative"] = Reply(""), Reply(status=404), sitemap("/4")
    site["/a.xml.gz"] = Reply(gzip.compress(sitemap("/1", "/no").body.encode()), type="application/x-gzip")
    site["/b.txt"] = text(f"\ufeff{site.url}/2?a=1&b=2\r\nnonsense\r\n{site.url}/3")
    done = crawl(site.url, code=3)
    assert done.targets == ["/", "/1", "/2?a=1&b=2", "/3", "/4", "/onward"]
    assert "/missing HTTP 404" in done.err
    assert len(site.visits("/index.xml")) == 1


@pytest.mark.parametrize("how", [("/docs/",), ("/", "--follow", "a"), ("/", "--depth", 0)])
def test_they_are_not_read_for_less(site, crawl, how):
    site.robots(f"Sitemap: {site.url}/sitemap.xml")
    crawl(site.url + how[0], *how[1:])
    assert site.visits("/sitemap.xml") == []


def test_one_that_a_page_links_to_as_well_is_still_a_sitemap(site, crawl):
    site.robots(f"Sitemap: {site.url}/all.txt")
    site["/"], site["/all.txt"] = page("Home", "/all.txt"), text(f"{site.url}/1")
    assert crawl(site.url).targets == ["/", "/1", "/onward"]


def test_as_the_start_it_gives_its_entries_in_any_folder_and_no_more(site, new_site, crawl, sitemap):
    other = new_site()
    site["/maps/old"], site["/maps/all"] = redirect("/maps/all"), sitemap("/maps/a", index=True)
    site["/maps/a"] = sitemap("/shop/1", "/moved", other.url + "/2", "/maps/posing-as-a-page")
    site["/moved"], site["/maps/posing-as-a-page"] = redirect("/blog/2"), sitemap("/3")
    assert crawl(site.url + "/maps/old").targets == ["/3", "/blog/2", "/shop/1"]
    assert other.log == []


def test_a_text_of_urls_as_the_start_is_a_sitemap_by_any_name(site, crawl):
    site["/pages"], site["/notes"] = text(f"{site.url}/1\n\n{site.url}/2\n"), text(f"{site.url}/3 is good")
    assert crawl(site.url + "/pages", site.url + "/notes").targets == ["/1", "/2", "/notes"]


def test_include_chooses_among_the_entries(site, crawl, sitemap):
    site["/sitemap.xml"], site["/part.xml"] = sitemap("/part.xml", index=True), sitemap("/shop/1", "/blog/1")
    assert crawl(site.url + "/sitemap.xml", "--include", "/shop/*").targets == ["/shop/1"]


def test_an_entry_that_is_also_linked_leads_on(site, either_store, crawl, sitemap):
    site["/sitemap.xml"], site["/"], site["/a"] = sitemap("/b"), page("Home", "/a"), page("A", "/b")
    assert crawl(site.url + "/sitemap.xml", site.url).targets == ["/", "/a", "/b", "/onward"]
    assert len(site.visits("/b")) == 1


def test_a_cut_file_gives_what_it_has_and_says_so(site, crawl, sitemap):
    packed = gzip.compress(sitemap("/1", "/2").body.encode())
    site["/sitemap.xml.gz"] = Reply(packed[:-8], type="application/gzip")
    done = crawl(site.url + "/sitemap.xml.gz", code=3)
    assert done.targets == ["/1", "/2"]
    assert "cut short" in done.err


def test_no_entity_is_fetched_and_a_flaw_costs_one_entry(site, crawl, sitemap):
    doctype = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{site.url}/entity">]>'
    site["/sitemap.xml"] = Reply(doctype + sitemap("/1", "/&x;", "http://[", "/2").body, type="text/xml")
    crawl(site.url + "/sitemap.xml", code=3)
    assert site.targets == ["/sitemap.xml", "/1", "/2"]


def test_indexes_without_end_are_cut(site, crawl, sitemap):
    site.robots("Sitemap: /map?n=1")
    site["/map"] = lambda visit: sitemap(f"/map?n={int(visit.query['n']) + 1}", index=True)
    assert "sitemap indexes nest" in crawl(site.url).err
    assert len(site.visits("/map")) == 6


def test_a_sitemap_may_be_larger_than_a_page(site, crawl, sitemap):
    site["/sitemap.xml"] = Reply(sitemap("/1").body + " " * 5000, type="text/xml")
    assert crawl(site.url + "/sitemap.xml", "--max-size", "1KB").targets == ["/1"]
