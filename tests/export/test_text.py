"""`export --text`: files as well as pages, on one core or many."""

import pytest

from support.pdfs import column, pdf
from support.sites import Reply, page

BYLINE = (
    '<meta name="author" content="Ada Reed"><meta property="article:published_time" content="2025-03-03">'
)


def test_a_pdf_gives_its_text_and_a_file_that_gives_none_is_named(site, crawl, cli):
    site["/"] = page("Home", "/a.pdf", "/b.pdf", "/c.zip", "/d.png", "/e.zip")
    site["/a.pdf"] = pdf(column("Nine carts."), info={"/Title": "Ferries"})
    site["/b.pdf"], site["/c.zip"] = (
        Reply("%PDF-1.4", type="application/pdf"),
        Reply("PK", type="application/zip"),
    )
    site["/e.zip"] = Reply("PK", type="application/zip")
    site["/d.png"] = Reply(b"\x89PNG", type="image/png")
    crawl(site.url, types=["*/*"])
    ran = cli("export", "--text", "plain")
    assert [(row["title"], row["text"]) for row in ran.lines[1:]] == [
        ("Ferries", "Nine carts."),
        *[(None, None)] * 4,
    ]
    assert ran.err.splitlines() == [
        f"{site.url}/b.pdf gave no text: it is a broken PDF file.",
        f"{site.url}/c.zip gave no text: neither HTML, PDF nor plain text: application/zip. "
        "Others of its type are not named.",
    ]


def test_author_and_date_come_with_the_text_unless_the_job_has_such_a_field(site, crawl, cli):
    site["/"] = page("Tea", head=BYLINE, body="<p>Warm the pot.</p><i>Mine</i>")
    for keys, author in (({}, "Ada Reed"), ({"fields": {"author": "i"}}, "Mine")):
        crawl(site.url, **keys)
        [row] = cli("export", "--text", "plain").lines
        assert (row["author"], row["published"]) == (author, "2025-03-03")


@pytest.fixture
def alone(site, crawl, cli):
    """The rows of 41 pages, made by one process."""
    site.spread(40)
    crawl(site.url, exclude=["/p/7"])
    return cli("export", "--text", "markdown", "--workers", "1").lines


def test_processes_give_the_same_rows_in_the_same_order(alone, cli, monkeypatch):
    monkeypatch.setattr("mannerly.pool.workers.PAGES_PER_PROCESS", 1)
    monkeypatch.delattr("mannerly.export.source_rows.text_of")  # so that this process cannot do the work
    assert cli("export", "--text", "markdown", "--workers", "2").lines == alone


def test_a_cluster_does_too(alone, cli):
    from distributed import LocalCluster

    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        assert cli("export", "--text", "markdown", "--cluster", cluster.scheduler_address).lines == alone
        assert cluster.workers[0].state.executed_count == 2
