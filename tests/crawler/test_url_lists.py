"""URL lists as a way in."""

from pathlib import Path

import pytest

from support.sites import Reply, json, page, redirect


@pytest.fixture
def site(site):
    site.otherwise = page("Page", "/onward", head='<link rel="next" href="/next">')
    return site


@pytest.mark.parametrize(
    ("name", "template", "encoding"),
    [
        ("list.txt", "# to do\r\n\r\n {0}/a \r\n{1}/b\r\n{0}/a#again\r\n", "utf-8-sig"),
        ("list.csv", 'Läden\n\nName;URL\n"Café; Bar";{0}/a\n;\nB;{0}/b\n', "cp1252"),
        ("list.tsv", "名前\turl\r\nA\t{0}/a\r\nB\t{0}/b", "utf-16"),
    ],
)
def test_a_list_as_people_save_it_gives_its_pages_and_no_more(site, crawl, name, template, encoding):
    Path(name).write_bytes(template.format(site.url, site.url.removeprefix("http://")).encode(encoding))
    assert crawl("--urls", name).targets == ["/a", "/b"]


def test_a_guessed_code_page_is_told_on_every_run_until_it_is_named(site, cli):
    Path("list.txt").write_bytes(f"{site.url}/łódź\n".encode("cp1250"))
    command = "crawl", "--urls", "list.txt", "--rate", "unlimited"
    for _ in range(2):
        assert "guessed code page, cp1252. Confirm or correct it with --urls-encoding" in cli(*command).err
    assert "code page" not in cli(*command, "--urls-encoding", "cp1250").err
    assert site.targets[-1] == "/%C5%82%C3%B3d%C5%BA"


def test_a_workbook(site, crawl):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Shops"], [], ["Name", "Website"], ["A", site.url + "/a"]]:
        book.active.append(row)
    book.save("shops.xlsx")
    assert crawl("--urls", "shops.xlsx").targets == ["/a"]


def test_standard_input(site, spawn, tmp_path):
    (tmp_path / "list").write_text(f"{site.url}/a\n")
    with (tmp_path / "list").open() as piped:
        assert spawn("crawl", "--urls", "-", "--rate", "unlimited", stdin=piped).finish().code == 0
    assert site.targets == ["/a"]


def test_lines_that_are_no_url_are_counted_and_shown(site, crawl):
    Path("list.txt").write_text(f"{site.url}/a\nask Kim\nhtp://typo\n")
    assert "no URL: 2 line 2: ask Kim line 3: htp://typo" in crawl("--urls", "list.txt").err


def test_a_longer_list_fetches_only_what_is_new(site, either_store, crawl):
    for paths in ("ab", "abc"):
        Path("list.txt").write_text("".join(f"{site.url}/{path}\n" for path in paths))
        crawl("--urls", "list.txt")
    assert site.targets == ["/a", "/b", "/c"]


def test_entries_are_taken_wherever_they_redirect(site, new_site, crawl):
    other = new_site()
    site["/short"], other.otherwise = redirect(other.url + "/long"), page("Long")
    Path("list.txt").write_text(f"{site.url}/short\n{other.url}/a\n")
    assert crawl("--urls", "list.txt").targets == ["/a", "/long"]


def test_a_redirect_to_a_private_host_that_is_not_listed_is_skipped(site, new_site, crawl, why):
    other = new_site()
    site["/short"] = redirect(other.url + "/long")
    Path("list.txt").write_text(f"{site.url}/short\n{site.url}/a\n")
    assert crawl("--urls", "list.txt").targets == ["/a"]
    assert "private" in why(other.url + "/long")
    assert other.log == []


def test_listed_feeds_and_sitemaps_give_their_entries(site, crawl, rss, sitemap):
    site["/feed"], site["/index"], site["/map"] = rss("/1"), sitemap("/map", index=True), sitemap("/2")
    Path("list.txt").write_text(f"{site.url}/feed\n{site.url}/index\n")
    assert crawl("--urls", "list.txt").targets == ["/1", "/2"]


def test_listed_api_urls_are_paginated(site, crawl):
    site["/a"], site["/a?p=2"] = json([1], headers={"Link": "<?p=2>; rel=next"}), json([2])
    Path("list.txt").write_text(f"{site.url}/a\n")
    assert crawl(source='kind = "api"\nurls = "list.txt"\nextract.each = "$[*]"').column("value") == [1, 2]


def test_a_job_file_from_notepad(site, crawl):
    Path("job.toml").write_bytes(f'[[source]]\r\nstart = "{site.url}/a"\r\ndepth = 0\r\n'.encode("utf-8-sig"))
    assert crawl("job.toml").targets == ["/a"]


def test_a_404_for_a_guessed_url_is_incomplete_until_the_encoding_is_named(site, crawl):
    site["/%C5%82%C3%B3d%C5%BA"], site.otherwise = page("City"), Reply(status=404)
    Path("urls.txt").write_bytes(f"{site.url}/łódź\n".encode("cp1250"))
    assert "depends on a guessed code page was not found" in crawl("--urls", "urls.txt", code=3).err
    assert crawl("--urls", "urls.txt", "--urls-encoding", "cp1250").column("title") == ["City"]
