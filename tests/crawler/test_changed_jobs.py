"""A changed job takes effect on the stored pages, and the site is asked only for what is new."""

import pytest

from support.sites import Reply, json, page

pytestmark = pytest.mark.usefixtures("either_store")
EVERYTHING = ["/", "/a/", "/a/1", "/b/", "/b/1"]


@pytest.fixture
def site(site):
    site["/"] = page("Home", "/b/", body='<nav><a href="/a/">A</a></nav>')
    site["/a/"] = site["/b/"] = page("Part", "1", body="<h1>Part</h1>")
    site.otherwise = page("ListingPage")
    return site


@pytest.mark.parametrize(
    ("narrow", "kept"),
    [
        (("--depth", 1), ["/", "/a/", "/b/"]),
        (("--include", "/a/*"), ["/", "/a/", "/a/1"]),
        (("--exclude", "/b/*"), ["/", "/a/", "/a/1"]),
    ],
    ids=["depth", "include", "exclude"],
)
def test_the_rows_follow_the_scope_both_ways(site, crawl, narrow, kept):
    for flags, rows in [(narrow, kept), ((), EVERYTHING)] * 2:
        assert crawl(site.url, *flags).targets == rows
    assert sorted(site.targets) == EVERYTHING


def test_a_mended_follow_and_new_fields(site, crawl):
    crawl(site.url, "--follow", "menu a", code=3)
    done = crawl(site.url, "--follow", "nav a", "--match", "/a/", "--field", "name=h1")
    assert (done.column("name"), site.targets) == (["Part"], ["/", "/a/"])


def test_another_start(site, crawl):
    for start, rows in [("/a/", ["/a/", "/a/1"]), ("/b/", ["/b/", "/b/1"]), ("/", EVERYTHING)]:
        assert crawl(source=f'start = "{site.url}{start}"').targets == rows
    assert sorted(site.targets) == EVERYTHING


def test_what_is_excluded_is_no_failure_any_more_and_is_not_revisited(site, crawl, why):
    site["/b/1"] = Reply(status=403)
    crawl(site.url, code=3)
    crawl(site.url, "--exclude", "/b/*", "--revisit", "0s")
    assert sorted(site.targets[5:]) == ["/", "/a/", "/a/1"]
    assert "the job no longer asks for it" in why(site.url + "/b/")


def test_what_was_queued_under_the_old_rules_is_not_fetched(site, crawl):
    crawl(site.url, "--max-pages", 1)
    crawl(site.url, "--exclude", "/b/*")
    assert site.targets == ["/", "/a/", "/a/1"]


def test_a_page_that_the_new_rules_cannot_read_fails_until_they_are_mended(site, crawl):
    site["/a/"] = json({"items": [{"id": 1}]})
    api = f'kind = "api"\nstart = ["{site.url}/a/", "{site.url}/b/"]\n'
    assert crawl(source=api).targets == ["/a/", "/b/"]
    as_json = api + 'extract = { each = "$.items[*]", fields.id = "$.id" }'
    assert "/b/ it could not be read" in crawl(source=as_json, code=3).err
    assert crawl(source=api).targets == site.targets == ["/a/", "/b/"]


def test_a_run_that_ends_before_the_stored_pages_are_read_again_is_incomplete(site, crawl):
    crawl(site.url, "--depth", 1)
    assert "still to be read again" in crawl(site.url, "--max-time", "0s", code=3).err
    assert crawl(site.url).targets == EVERYTHING
