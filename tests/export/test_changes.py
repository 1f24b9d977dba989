import random
import time
from collections import Counter
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from mannerly.export.differences import Change, Version, differences
from support.sites import Reply, page, redirect, text


@pytest.fixture
def revisited(crawl):
    """Collect twice, and give a time between the two."""

    def collect(url, **keys):
        crawl(url, **keys)
        between = datetime.now(UTC).isoformat()
        time.sleep(0.02)  # a tick of the coarsest clock
        crawl(url, revisit="0s", **keys)
        return between

    return collect


def changes(cli, since, *names, flags=()):
    rows = cli("export", "--since", since, *flags).lines
    return sorted((row["change"], *(row[name] for name in names)) for row in rows)


def shelf(*items, then=None):
    rows = "".join(f"<li><b>{name}</b><i>{price}</i></li>" for name, price in items)
    return page("Shelf", body=rows + (f'<a rel=next href="{then}">more</a>' if then else ""))


def test_pages_are_added_changed_and_dropped(site, revisited, cli, either_store, tmp_path):
    site["/"] = page("Home", "/same", "/unmodified", "/edited", "/gone", "/moved", "/down")
    site["/same"] = page("same")
    site["/unmodified"] = [page("unmodified", headers={"ETag": '"1"'}), Reply(status=304)]
    site["/edited"] = [page("before"), page("after", "/new")]
    site["/new"] = page("new")
    site["/gone"] = [page("gone"), Reply(status=410)]
    site["/moved"] = [page("moved"), redirect("/same")]
    site["/down"] = [page("down"), Reply(status=403)]
    between = revisited(site.url)
    expected = [("added", "new"), ("changed", "after"), ("dropped", "gone"), ("dropped", "moved")]
    assert changes(cli, between, "title") == expected
    assert changes(cli, "1d", "title") == sorted(("added", row["title"]) for row in cli("export").lines)
    assert changes(cli, "0s") == []
    cli("export", "--since", between, "-o", "a.warc")
    with (tmp_path / "a.warc").open("rb") as file:
        urls = [record.rec_headers["WARC-Target-URI"] for record in ArchiveIterator(file)]
    assert urls == [None, f"{site.url}/edited", f"{site.url}/new"]


def test_only_what_is_exported_counts_as_a_change(site, revisited, crawl, cli):
    site["/"] = [page("Tea", head=f"<!-- served at {hour} -->", body="<h1>Tea</h1>") for hour in (1, 2)]
    between = revisited(site.url)
    assert changes(cli, between) == [("changed",)]
    assert changes(cli, between, flags=["--text", "plain"]) == []
    crawl(site.url, fields={"name": "h1"})
    assert changes(cli, between) == []


def test_a_sitemap_that_changes_is_no_dropped_page(site, revisited, cli):
    site["/sitemap.txt"] = [text(f"{site.url}/a\n"), text(f"{site.url}/a\n{site.url}/b\n")]
    site["/robots.txt"] = text(f"Sitemap: {site.url}/sitemap.txt")
    site["/"], site["/a"], site["/b"] = map(page, ["Home", "a", "b"])
    assert changes(cli, revisited(site.url), "title") == [("added", "b")]


def test_a_key_follows_an_item_from_page_to_page(site, revisited, crawl, cli, either_store):
    site["/"] = [shelf(("tea", 1), ("jam", 2), then="/2"), shelf(("oil", 5), ("tea", 9), then="/2")]
    site["/2"] = [shelf(("salt", 3), ("rice", 4)), shelf(("jam", 2), ("salt", 3))]
    job = {"each": "li", "fields": {"name": "b", "price": "i"}}
    between = revisited(site.url, key="name", **job)
    expected = [("added", "oil", "5"), ("changed", "tea", "9"), ("dropped", "rice", "4")]
    assert changes(cli, between, "name", "price") == expected
    crawl(site.url, **job)
    assert changes(cli, between, "name") == [
        *[("added", name) for name in ("jam", "oil", "tea")],
        *[("dropped", name) for name in ("jam", "rice", "tea")],
    ]


def test_a_page_that_was_taken_down_is_dropped_without_its_content(site, revisited, cli, either_store):
    site.spread(1)
    between = revisited(site.url)
    cli("takedown", f"{site.url}/p/0", "--reason", "asked")
    assert changes(cli, between, "url", "title", "sha256") == [("dropped", f"{site.url}/p/0", None, None)]
    assert cli("export", "--since", between, "-o", "a.parquet").code == 0
    assert changes(cli, "0s") == []


@pytest.mark.parametrize("seed", range(20))
def test_the_changes_turn_the_old_rows_into_the_new(seed):
    pick = random.Random(seed)
    old, new = ([bytes([pick.randrange(9)]) for _ in range(20)] for _ in "ab")
    table = Counter(old)
    found = differences(
        lambda: (Version(one, one, one) for one in old), (Version(one, one, one) for one in new)
    )
    for change, thing in found:
        table[thing] += {Change.ADDED: 1, Change.DROPPED: -1}[change]
    assert table == Counter(new)
