"""What `mannerly crawl` says, and how it exits."""

import json
import os
import sys
from pathlib import Path

import pytest

from support.sites import Reply, page, text, throttle

FAST = "--rate", "unlimited"


def test_the_summary_accounts_for_every_url(site, cli):
    site["/"] = page("Home", "/a", "/missing", "/cart", "/photo.jpg", "https://elsewhere.example/")
    site["/a"] = page("A")
    site.robots("Disallow: /cart")
    ran = cli("crawl", site.url, *FAST)
    assert (ran.code, ran.out) == (0, "")
    words = " ".join(ran.err.split())
    for expected in (
        "Complete: 2 rows",
        "2 done",
        "1 gone HTTP 404",
        "1 denied robots.txt line 2",
        "1 skipped",
    ):
        assert expected in words
    assert "out of scope" in words
    assert "Next: mannerly export" in words


def test_an_incomplete_run_writes_its_rows_and_gives_a_command_that_works(site, cli):
    site.spread(1)
    site["/p/0"] = Reply(status=403)
    ran = cli("crawl", site.url, *FAST, "--store", "other.db", "-o", "rows.jsonl")
    assert ran.code == 3
    assert f"{site.url}/p/0  HTTP 403" in ran.err
    assert len(Path("rows.jsonl").read_text().splitlines()) == 1
    assert "Queued 1 URL" in cli(*ran.err.split("`")[1].split()[1:]).err


def test_a_mended_selector_needs_no_request(site, cli):
    site["/"] = page("Home", body="<h1>Tea</h1>")
    ran = cli("crawl", site.url, *FAST, "--field", "name=h2")
    assert (ran.code, "'name' matched on no page" in ran.err) == (3, True)
    assert cli("crawl", site.url, *FAST, "--field", "name=h1").code == 0
    assert [row["name"] for row in cli("export").lines] == ["Tea"]
    assert site.targets == ["/"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Nothing to collect"),
        (["https://shop.example/"], "A contact is needed"),
        (["URL", "--rate", "fast"], "--rate"),
        (["URL", "--max-wait", "soon"], "max-wait"),
        (["URL", "--workers", "0"], "workers"),
        (["URL", "--agent", "Googlebot"], "--agent"),
        (["URL", "--follow", "a[["], "--follow"),
        (["URL", "--field", "url=h1"], "--field"),
        (["URL", "-o", "rows.doc"], "rows.doc"),
        (["URL", "--store", "mysql://db/crawl"], "postgresql://"),
        (["URL", "--max-page", "3"], "--max-pages"),
        (["missing.toml"], "missing.toml"),
    ],
)
def test_bad_usage_sends_nothing_and_makes_no_store(site, cli, arguments, said):
    ran = cli("crawl", *(site.url if word == "URL" else word for word in arguments))
    assert (ran.code, said in ran.err) == (2, True), ran.err
    assert not site.log
    assert not list(Path().iterdir())


def test_a_job_file_names_the_job_and_its_store(site, cli):
    site.spread(1)
    Path("tea.toml").write_text(f'store = "tea.db"\n[[source]]\nstart = "{site.url}"\nrate = "unlimited"\n')
    assert cli("crawl", "tea.toml").code == 0
    assert cli("status", "--store", "tea.db", "--json").json["job"] == "tea"


def test_a_sites_words_cannot_drive_the_terminal(site, cli):
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: / # \x1b[2J\x1b]0;owned\x07 [bold]\n")
    assert "\x1b" not in cli("crawl", site.url, *FAST).err + cli("why", site.url).out


def test_json_logs_are_all_that_is_on_standard_error(site, cli, monkeypatch):
    monkeypatch.setattr("mannerly.cli.progress.IN_LOG", 0.1)
    site.spread(1)
    site["/p/0"] = [throttle("1"), Reply(status=403)]
    ran = cli("crawl", site.url, *FAST, "--log-format", "json")
    first, *middle, last = map(json.loads, ran.err.splitlines())
    assert (first["event"], {line["event"] for line in middle}) == ("start", {"progress"})
    assert (last["event"], last["complete"], last["tasks"]["refused"]) == ("summary", False, 1)
    assert json.loads(cli("crawl", "--log-format", "json").err)["level"] == "error"


def test_without_a_terminal_progress_is_plain_lines_that_say_what_a_host_waits_for(site, cli, monkeypatch):
    monkeypatch.setattr("mannerly.cli.progress.IN_LOG", 0.1)
    monkeypatch.setattr("mannerly.cli.progress.SHARE_OF_CPU", 1)
    site["/"] = [throttle("2"), page("Home")]
    said = cli("crawl", site.url, *FAST).err
    assert "127.0.0.1: backing-off for" in said
    assert "Retry-After: 2" in said
    assert "\x1b" not in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_progress_is_live_and_no_color_is_obeyed(site, spawn, no_color):
    site["/"] = [throttle("2"), page("Home")]
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color, "COLUMNS": "100"}
    spawn("crawl", site.url, *FAST, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen:
        while b"Next:" not in shown:
            shown += screen.read(4096)
    assert b"Retry-After: 2" in shown
    assert b"\x1b[2K" in shown
    assert (b"32m" in shown) == (not no_color)


def test_the_summary_of_a_sitemap_whose_one_entry_is_out_of_scope(site, cli):
    site["/sitemap.xml"] = text(f"<urlset><url><loc>{site.url}/other</loc></url></urlset>")
    ran = cli("crawl", f"{site.url}/sitemap.xml", "--include", "/docs/*", "--rate", "unlimited")
    assert "1 done 1 with no rows, such as a redirect or sitemap 1 link out of scope" in " ".join(
        ran.err.split()
    )


def test_a_revisit_does_not_count_links_out_of_scope_again(site, cli):
    site["/docs/"] = page("Docs", "/blog/")
    for flags in ((), ("--revisit", "0s")):
        assert "1 link out of scope" in " ".join(cli("crawl", f"{site.url}/docs/", *FAST, *flags).err.split())


def test_the_summary_says_why_a_complete_run_left_urls_queued(site, cli):
    site["/"] = page("Home", "/a", "/b")
    ran = cli("crawl", site.url, *FAST, "--max-pages", "1")
    assert "2 queued max_pages is reached" in " ".join(ran.err.split())


def test_watch_says_that_it_takes_no_url(site, cli):
    ran = cli("watch", site.url)
    assert (ran.code, "mannerly init URL" in ran.err) == (2, True)
