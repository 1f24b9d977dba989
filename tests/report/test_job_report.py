"""`report` for a job's owner."""

import shlex

import pytest
from selectolax.lexbor import LexborHTMLParser

from mannerly.report import words
from mannerly.store import open_store
from support.sites import Reply, page


@pytest.fixture
def troubled(site):
    site.robots("Disallow: /cart")
    site["/"] = page("Home", "/a", "/cart", "/missing", "/wall", "/later")
    site["/a"] = site["/later"] = page("A")
    site["/wall"] = [Reply(status=402), page("Open")]
    return site


def test_it_gives_the_counts_the_reasons_and_the_audit_check(either_store, troubled, cli):
    cli("crawl", troubled.url, "--name", "shop", "--rate", "unlimited")
    lines = cli("report").out.splitlines()
    assert lines[0] == "# shop: incomplete"
    assert f"- **Pages:** 2 (from {len(troubled.log)} requests)" in lines
    assert "- **To go:** 2 (of 6 URLs found)" in lines
    assert "2 done, 1 gone, 1 denied, 2 queued." in lines
    assert any(line.startswith("| denied |") and "Disallow: /cart" in line for line in lines)
    assert any(line.startswith("| 127.0.0.1 | paused |") and "for a person" in line for line in lines)
    assert any(line.startswith(f"No violation in {len(troubled.log)} requests") for line in lines)


def test_the_command_that_it_suggests_works_as_written(troubled, cli, tmp_path):
    crawl = ("crawl", troubled.url, "--rate", "unlimited", "--store", "my store.db")
    assert cli(*crawl).code == 3
    cli("report", "--store", "my store.db", "-o", "report.html")
    command = LexborHTMLParser((tmp_path / "report.html").read_bytes()).css_first(".command").text()
    assert cli(*shlex.split(command)[1:]).code == 0
    assert cli(*crawl).code == 0
    after = cli("report", "--store", "my store.db").out
    assert after.partition("\n")[0].endswith(": complete")
    assert "Needs a person" not in after


def test_a_stores_password_is_not_in_a_suggested_command(postgres, troubled, cli):
    store = postgres.new_database().replace("postgres@", "postgres:hunter2@")
    cli("crawl", troubled.url, "--rate", "unlimited", "--store", store)
    written = cli("report", "--store", store).out
    assert "mannerly unpause 127.0.0.1 --store" in written
    assert "hunter2" not in written


def test_a_violation_in_the_log_is_shown(site, cli):
    site.spread(1)
    cli("crawl", site.url, "--rate", "20/s")
    with open_store() as db:
        db.run("UPDATE request SET sent_at = (SELECT sent_at FROM request WHERE id = 2) WHERE id = 3")
    check = cli("report").out.partition("## Audit check")[2]
    assert "1 violation in 3 requests" in check
    assert f"`{site.url}/p/0`" in check


def test_the_format_follows_the_name_and_html_needs_no_other_file(site, cli, tmp_path):
    site.spread(1)
    cli("crawl", site.url, "--rate", "unlimited")
    assert [cli("report", "-o", name).code for name in ("r.md", "r.HTML")] == [0, 0]
    assert (tmp_path / "r.md").read_text("utf-8").startswith("# ")
    document = LexborHTMLParser((tmp_path / "r.HTML").read_bytes())
    assert document.css("#traffic svg")
    assert not document.css("script, [src], [href]:not([href^='data:'])")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["-o", "report.pdf"], ".html, .md"),
        (["--job", "shoq"], "It has: shop"),
        (["--store", "none.db"], "none.db"),
        (["--host", "a b"], "a b"),
    ],
)
def test_bad_usage_names_its_cause(site, cli, args, said):
    cli("crawl", site.url, "--name", "shop", "--rate", "unlimited")
    ran = cli("report", *args)
    assert ran.code == 2
    assert said in ran.err


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        (words.rate(0), "0/s"),
        (words.rate(0.5), "30/min"),
        (words.rate(2.54), "2.5/s"),
        (words.rate(1 / 86400), "1/day"),
        (words.percent(0, 0), "0%"),
        (words.percent(1, 10**6), "under 0.1%"),
        (words.percent(10**6 - 1, 10**6), "99%"),
    ],
)
def test_figures_are_spelt_without_rounding_away_what_matters(spelt, expected):
    assert spelt == expected
