"""A URL list is read once, until it or its job changes."""

from support.sites import page


def test_a_resume_reads_the_list_again_only_if_something_changed(cli, site, tmp_path, either_store):
    for path in ("/a", "/b"):
        site[path] = page(path)
    listed = tmp_path / "urls.txt"

    def reads_it(*flags):
        ran = cli("crawl", "--urls", listed, "--rate", "unlimited", *flags)
        assert ran.code == 0
        return "hold no URL" in ran.err

    listed.write_text(f"{site.url}/a\nnot one\n")
    assert reads_it()
    assert not reads_it()
    listed.write_text(f"{site.url}/b\nnot one\n")
    assert reads_it()
    assert reads_it("--exclude", "/c")
    assert cli("forget").code == 0
    assert reads_it("--exclude", "/c")
    assert [row["url"] for row in cli("export").lines] == [f"{site.url}/b"]


def test_a_start_that_is_added_beside_an_unchanged_list_is_fetched(crawl, site, tmp_path):
    for path in ("/a", "/b", "/listed"):
        site[path] = page(path)
    (tmp_path / "urls.txt").write_text(f"{site.url}/listed\n")
    source = f"urls = '{tmp_path / 'urls.txt'}'\nstart = "
    assert crawl(source=f'{source}["{site.url}/a"]').targets == ["/a", "/listed"]
    assert crawl(source=f'{source}["{site.url}/a", "{site.url}/b"]').targets == ["/a", "/b", "/listed"]
