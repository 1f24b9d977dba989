"""Endless spaces are cut with a reason, and large ones are finished."""

import calendar
from datetime import date

import pytest

import mannerly
from support.sites import page

YEAR = date.today().year


def month_page(visit, *, rel="", events=False):
    year, month = map(int, visit.query["month"].split("-"))
    earlier, later = (
        f"?month={at // 12}-{at % 12 + 1:02}" for at in (12 * year + month - 2, 12 * year + month)
    )
    links = [earlier] if events and (year, month) > (YEAR - 5, 1) else []
    body = f"<h1>{calendar.month_name[month]} {year}</h1>"
    if events:
        return page("Archive", *links, f"/outside/{year}{month}", body=body)
    return page("Events", earlier, body=f'{body}<a rel="{rel}" href="{later}">Later</a>')


def test_a_path_that_grows_is_cut(site, crawl):
    site.otherwise = lambda visit: page(visit.path, "static/js/")
    assert "its path repeats a segment" in crawl(site.url).err
    assert len(site.pages) == 4


@pytest.mark.parametrize("rel", ["", "next"])
def test_an_empty_calendar_is_cut(site, crawl, rel):
    site["/events/"] = lambda visit: month_page(visit, rel=rel)
    assert "a calendar goes on" in crawl(f"{site.url}/events/?month={YEAR}-06").err
    assert len(site.pages) < 80


def test_an_archive_with_something_in_each_month_is_finished(site, crawl):
    site["/events/"] = lambda visit: month_page(visit, events=True)
    assert len(crawl(f"{site.url}/events/?month={YEAR}-01").rows) == 61


def test_a_calendars_days_do_not_free_its_months(site, crawl):
    def view(visit):
        at = int(visit.query["at"])
        month = f"/events/?at={at + 1}&month=1900-01"
        if "day" in visit.query:
            return page("Day", month, "/events/about")
        return page("Month", month, f"/events/?at={at}&day=1900-01-01") if at < 60 else page("Too far")

    site["/events/"] = view
    assert "a calendar goes on" in crawl(f"{site.url}/events/?at=0&month=1900-01").err
    assert not [visit for visit in site.pages if visit.query.get("at") == "60"]


def facets(visit, names="abcdef"):
    mark = "&" if visit.query else "?"
    return page("Shop", *(f"{visit.target}{mark}{name}=1" for name in names if name not in visit.query))


def test_a_url_skipped_as_a_trap_is_fetched_once_a_plain_link_leads_to_it(site, crawl, either_store):
    offer = "/shop?a=1&b=1&c=1"
    site["/shop"] = lambda visit: facets(visit, "abc")
    site["/"] = page("Home", "/shop", "/1")
    for step in range(1, 6):
        site[f"/{step}"] = page("On the way", f"/{step + 1}" if step < 5 else offer)
    assert [target for target in crawl(site.url).targets if target.count("=") > 2] == [offer]
    assert mannerly.crawl(site.url, rate="unlimited").tasks["skipped"] == 5


def test_facets_are_cut_after_two_filters(site, crawl):
    site["/"] = facets
    assert "more than 2 filters" in crawl(site.url).err
    assert len(site.pages) == 1 + 6 + 6 * 5


def test_a_site_with_every_page_under_one_path_is_no_facet(site, crawl):
    way = ["/", "/?board=1", "/?board=1&topic=5", "/?user=kim", "/?user=kim&tab=posts", "/?a=7&b=8&c=9"]
    for here, following in zip(way, [*way[1:], "/"], strict=True):
        site[here] = page(here, following)
    assert crawl(site.url).targets == sorted(way)


def test_a_long_listing_is_finished(site, crawl):
    def numbered(visit):
        number = int(visit.query["page"])
        return page(str(number), f"?sort=new&size=9&page={min(number + 1, 200)}")

    site["/"] = numbered
    assert len(crawl(site.url + "/?sort=new&size=9&page=1").rows) == 200
