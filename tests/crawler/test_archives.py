import gzip
import itertools
import random
import signal
import sys
from hashlib import sha256

import pytest

import mannerly
from mannerly.crawler.archives import reading
from mannerly.store import archives, jobs, open_store, overview
from support.commands import wait_for
from support.sites import Raw, Reply, redirect, text


def record(url, title=None, *, day=1, status=200, head="Content-Type: text/html", body=None, more=""):
    url = url if "://" in url else f"http://a.test/{url}"
    body = f"<title>{title or url.rpartition('/')[2]}</title>".encode() if body is None else body
    block = f"HTTP/1.1 {status} Any\r\n{head}\r\n\r\n".encode() + body
    fields = (
        f"WARC-Type: response\r\nWARC-Date: 2024-05-{day:02}T10:00:00Z\r\nWARC-Target-URI: {url}\r\n{more}"
    )
    return gzip.compress(
        f"WARC/1.1\r\n{fields}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"
    )


def warc(*names):
    return b"".join(map(record, names))


def bulky(name):
    """A record that is longer than any buffer on the way."""
    return record(name, body=f"<title>{name}</title>".encode() + random.Random(name).randbytes(100_000))


def ranged(data, etag='"1"', breaks_at=None):
    """Serve Range requests. Each answer breaks off after `breaks_at` bytes."""

    def reply(visit):
        start = int((visit.headers["Range"] or "bytes=0-")[6:-1])
        if start >= len(data):
            return Reply(status=416)
        part = f"Content-Range: bytes {start}-{len(data) - 1}/{len(data)}\r\n" if start else ""
        head = f"HTTP/1.1 {206 if start else 200} OK\r\nETag: {etag}\r\nConnection: close\r\n{part}"
        return Raw(f"{head}Content-Length: {len(data) - start}\r\n\r\n".encode() + data[start:][:breaks_at])

    return reply


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    """`read(data)` collects one file; `read(start=...)` collects others."""

    def collect(data=None, start="a.warc.gz", **keys):
        if data is not None:
            (tmp_path / start).write_bytes(data)
        return mannerly.crawl(start, **{"kind": "warc", "name": "old", "rate": "unlimited"} | keys)

    return collect


def titles():
    return sorted(row["title"] for row in mannerly.rows())


def causes(summary):
    return "\n".join(map(str, summary.problems))


def test_records_keep_their_dates_and_their_site_is_never_asked(either_store, site, cli, tmp_path):
    page = record(f"{site.url}/old", body=b"<title>old</title><a href=/more>more</a>", day=7)
    (tmp_path / "old.warc.gz").write_bytes(page)
    for flags in ([], [], ["--revisit", "0s"]):
        ran = cli("crawl", "old.warc.gz", *flags)
        assert (ran.code, "Complete: 1 row" in ran.err, "from 1 WARC file" in ran.err) == (0, True, True)
    assert [(row["title"], row["fetched_at"]) for row in mannerly.rows()] == [
        ("old", "2024-05-07T10:00:00.000Z")
    ]
    assert cli("retry", "--failed", "--refused").code == 0
    assert "a WARC file" in cli("why", f"{site.url}/old").out
    assert site.log == []


@pytest.mark.parametrize("batch", [1, 500])
def test_the_newest_record_that_tells_something_stands_in_any_order(either_store, read, monkeypatch, batch):
    monkeypatch.setattr(reading, "BATCH_RECORDS", batch)
    histories = {
        "edited": [{"title": "first"}, {"title": "second", "day": 2}, {"status": 503, "day": 3}],
        "dropped": [{"title": "dropped"}, {"status": 404, "day": 2}],
        "moved": [{"title": "moved"}, {"status": 301, "head": "Location: /x", "day": 2}],
        "back": [
            {"status": 410},
            {"title": "back", "day": 2},
            {"more": "WARC-Truncated: length\r\n", "day": 3},
        ],
    }
    records = [
        record(f"{name}{number}", **keys)
        for name, history in histories.items()
        for number, order in enumerate(itertools.permutations(history))
        for keys in order
    ]
    summary = read(b"".join(records))
    assert titles() == ["back"] * 6 + ["second"] * 6
    assert (summary.complete, summary.tasks["done"], summary.tasks["gone"]) == (True, 14, 2)


def test_a_file_that_has_grown_is_read_again_without_doubling(either_store, read):
    read(warc("a", "b"))
    assert read(warc("a", "b", "c")).rows == 3
    with open_store() as db:
        assert db.value("SELECT count(*) FROM capture") == 3
        assert archives.total(db, jobs.find(db).id).records == 3


def test_what_is_no_page_is_skipped_with_its_reason(read, cli):
    cases = {
        "photo": ({"head": "Content-Type: image/png"}, "a download (image/png)"),
        "part": ({"more": "WARC-Truncated: length\r\n"}, "only a part"),
        "huge": ({"body": b"x" * 3000}, "max_size"),
        "busy": ({"status": 429}, "HTTP 429"),
        "wall": ({"status": 403, "head": "cf-mitigated: challenge"}, "challenge"),
        "robots.txt": ({"head": "Content-Type: text/plain", "body": b"User-agent: *"}, "a policy file"),
        "map": ({"body": b"<urlset></urlset>"}, "a sitemap"),
    }
    summary = read(
        warc("a") + b"".join(record(name, **keys) for name, (keys, _) in cases.items()), max_size=2000
    )
    assert (summary.complete, titles(), summary.tasks["skipped"]) == (True, ["a"], len(cases))
    for name, (_, reason) in cases.items():
        assert reason in cli("why", f"http://a.test/{name}", "--json").json["reason"]
    assert read(types="image/*").rows == 3


def test_filters_apply_and_a_wider_one_reads_the_file_again(read):
    data = warc("docs/a", "docs/b", "shop/c", "http://b.test/docs/d", "http://b.test/docs/e")
    read(data, include="/docs/*", exclude="*/b", hosts="a.test")
    assert titles() == ["a"]
    read(max_pages_per_host=1)
    assert titles() == ["a", "d"]
    assert read().rows == 5


def test_a_narrower_filter_takes_effect_on_stored_pages_and_can_be_undone(either_store, read):
    pdf = record("p", head="Content-Type: application/pdf", body=b"%PDF-1.7")
    assert read(warc("a", "b", "http://b.test/c") + pdf, types="application/pdf").rows == 4
    assert (read(hosts="a.test", exclude="/b", max_pages=1).rows, titles()) == (1, ["a"])
    assert read(types="application/pdf").rows == 4


def test_max_pages_is_exact_and_a_higher_one_goes_on(either_store, read):
    assert read(warc(*"aabcde"), max_pages=2).complete
    assert titles() == ["a", "b"]
    assert (read(max_pages=2).rows, read(max_pages=4).rows, read().rows) == (2, 4, 5)


def test_what_was_taken_down_does_not_come_back(either_store, read, cli):
    read(warc("keep") + record("gone/1", "secret"))
    assert cli("takedown", "a.test/gone/*", "--reason", "asked").code == 0
    newer = record("gone/1", "secret 2", day=9) + record("gone/2", "secret 3") + record("copy", "secret")
    assert read(warc("keep") + newer).tasks["removed"] == 3
    assert titles() == ["keep"]
    with open_store() as db:
        assert [*map(bytes, db.column("SELECT digest FROM body"))] == [
            sha256(b"<title>keep</title>").digest()
        ]


def test_globs_folders_and_lists_lead_to_files(read, tmp_path):
    for name in ("deep/er/a", "folder/b", "listed/c", "[d]"):
        (file := tmp_path / f"{name}.warc.gz").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(warc(name))
    (tmp_path / "some.paths").write_text("# mine\n\nlisted/c.warc.gz\n")
    assert read(start=["deep/**/*.gz", "folder", "some.paths", "[d].warc.gz"]).complete
    assert titles() == ["[d]", "a", "b", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_is_read_however_it_was_saved(read, tmp_path, encoding):
    (tmp_path / "café.warc.gz").write_bytes(warc("a"))
    (tmp_path / "some.paths").write_bytes("café.warc.gz\r\n".encode(encoding))
    assert read(start="some.paths").complete
    assert titles() == ["a"]


@pytest.mark.parametrize(
    ("data", "cause", "kept"),
    [
        (None, "No such file", ""),
        (b"<html>", "not a WARC file", ""),
        (warc("a", "b")[:-30], "cut short", "a"),
        (warc("a") + warc("b")[:20] + b"\xff" * 9 + warc("b")[29:] + warc("c"), "damaged gzip data", "ac"),
        (warc("a") + record("b", day=99) + warc("c"), "date cannot be read", "ac"),
    ],
    ids=["missing", "other", "cut", "damaged", "undated"],
)
def test_a_bad_file_makes_each_run_incomplete_until_it_is_mended(read, tmp_path, data, cause, kept):
    (tmp_path / "z.warc.gz").write_bytes(warc("z"))
    if data:
        (tmp_path / "a.warc.gz").write_bytes(data)
    both = ["a.warc.gz", "z.warc.gz"]
    for _ in range(2):
        summary = read(start=both)
        assert (summary.complete, titles()) == (False, [*kept, "z"])
        assert cause in causes(summary)
    assert read(start=both, tolerate="50%").complete
    (tmp_path / "a.warc.gz").write_bytes(warc(*"abc") + b"\n")
    assert (read(start=both).complete, titles()) == (True, [*"abcz"])


def test_a_pattern_that_matches_nothing_is_told(read):
    assert "no file matches" in causes(read(start="*.warc"))


def test_a_list_of_common_crawls_extracts_is_refused_before_any_download(read, site):
    site["/wet.paths"] = text("segments/1/wet/a.warc.wet.gz")
    assert "use the crawl's warc.paths.gz" in causes(read(start=f"{site.url}/wet.paths"))
    assert site.targets == ["/wet.paths"]


def test_a_list_on_the_web_is_read_through_the_gate_and_each_file_once(either_store, read, site):
    site.robots("Disallow: /closed")
    site["/x/warc.paths.gz"] = Reply(gzip.compress(b"x/1.warc.gz\nx/2.warc.gz\nclosed.warc\nx/lost.warc\n"))
    site["/x/1.warc.gz"], site["/x/2.warc.gz"], site["/2"] = (
        Reply(warc("a")),
        redirect("/2"),
        Reply(warc("b")),
    )
    for _ in range(2):
        summary = read(start=f"{site.url}/x/warc.paths.gz")
    assert titles() == ["a", "b"]
    assert "robots.txt line 2" in causes(summary)
    assert "HTTP 404" in causes(summary)
    assert [len(site.visits(path)) for path in ("/x/1.warc.gz", "/2", "/closed.warc")] == [1, 1, 0]


def test_a_permission_stands_in_for_the_robots_txt_of_a_data_sets_server(read, site):
    site.robots("Disallow: /")
    site["/warc.paths"], site["/1.warc.gz"] = text("1.warc.gz"), Reply(warc("a"))
    assert read(start=f"{site.url}/warc.paths", permission="Terms of use, section 1").complete
    assert (titles(), site.targets) == (["a"], ["/warc.paths", "/1.warc.gz"])


def test_a_list_on_the_web_leads_neither_to_local_files_nor_to_other_sites(read, site, new_site, tmp_path):
    other, local = new_site(), tmp_path / "local.warc.gz"
    local.write_bytes(warc("local"))
    site["/a.paths"], site["/b.paths"] = text(f"{other.url}/a.warc"), text(local.as_posix())
    summary = read(start=[f"{site.url}/a.paths", f"{site.url}/b.paths"])
    assert "another site" in causes(summary)
    assert (summary.rows, other.log) == (0, [])


def test_a_broken_download_goes_on_where_it_was(read, site):
    site["/a.warc.gz"] = ranged(b"".join(map(bulky, "abc")), breaks_at=120_000)
    assert read(start=f"{site.url}/a.warc.gz").complete
    assert titles() == [*"abc"]
    assert [visit.headers["Range"] for visit in site.pages] == [None, "bytes=120000-", "bytes=240000-"]


def test_a_download_that_makes_no_headway_is_given_up(read, site):
    site["/a.warc.gz"] = ranged(warc("a"), breaks_at=0)
    assert "5 times in a row" in causes(read(start=f"{site.url}/a.warc.gz"))
    assert len(site.pages) == 5


@pytest.mark.parametrize(
    ("then", "found"),
    [
        (ranged(warc(*"abc")), "abc"),
        (Reply(warc(*"abc"), headers={"ETag": '"1"'}), "abc"),
        (ranged(warc(*"xyz"), etag='"2"'), "abxyz"),
        (ranged(warc("x"), etag='"2"'), "abx"),
    ],
    ids=["same", "no ranges", "replaced", "shorter"],
)
def test_a_later_run_asks_only_for_the_rest(read, site, then, found):
    site["/a.warc.gz"] = ranged(warc(*"abc"))
    read(start=f"{site.url}/a.warc.gz", max_pages=2)
    site["/a.warc.gz"] = then
    assert read(start=f"{site.url}/a.warc.gz").complete
    assert site.pages[1].headers["Range"] == f"bytes={len(warc('a', 'b'))}-"
    assert titles() == [*found]


def test_a_damaged_file_on_the_web_is_read_again_once_it_is_mended(read, site):
    site["/a.warc.gz"] = ranged(warc("a") + record("b", day=99) + warc("c"))
    for _ in range(2):
        assert (read(start=f"{site.url}/a.warc.gz").complete, titles()) == (False, [*"ac"])
    site["/a.warc.gz"] = ranged(warc(*"abc"), etag='"2"')
    assert (read(start=f"{site.url}/a.warc.gz").complete, titles()) == (True, [*"abc"])


def test_a_host_that_asks_us_to_wait_is_not_asked_for_the_next_file(read, site):
    site.otherwise = Reply(status=503, headers={"Retry-After": "3600"})
    site.robots()
    summary = read(start=[f"{site.url}/{name}.warc" for name in "abc"])
    assert "2 WARC files still to be read" in causes(summary)
    assert site.targets == ["/a.warc"]


def test_max_time_ends_a_stalled_download(read, site):
    site["/a.warc.gz"] = Reply([600])
    assert "1 WARC file still to be read" in causes(read(start=f"{site.url}/a.warc.gz", max_time=0.5))


@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent Ctrl-C")
def test_ctrl_c_keeps_what_has_come_even_while_the_download_stalls(site, spawn, cli):
    data = b"".join(map(bulky, "abcd"))
    site["/a.warc.gz"] = Reply([data[:150_000], 1.1, data[150_000:250_000], 600], headers={"ETag": '"1"'})
    command = ["crawl", f"{site.url}/a.warc.gz", "--rate", "unlimited", "--timeout", "10m"]
    process = spawn(*command)
    wait_for(lambda: site.pages)
    with open_store() as db:
        wait_for(lambda: overview.counts(db, jobs.find(db).id)["pages"])
    process.send_signal(signal.SIGINT)
    ran = process.finish()
    assert (ran.code, "Traceback" in ran.err) == (130, False)
    site["/a.warc.gz"] = ranged(data)
    assert (cli(*command).code, titles()) == (0, [*"abcd"])
    assert site.pages[-1].headers["Range"]


def exchange(kind, url, block, number, concurrent=None, day=1, more=""):
    more += f"WARC-Concurrent-To: <urn:x:{concurrent}>\r\n" if concurrent else ""
    fields = (
        f"WARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:{number}>\r\nWARC-Date: 2024-05-{day:02}T10:00:00Z\r\n"
    )
    fields += f"WARC-Target-URI: http://a.test/{url}\r\n{more}Content-Length: {len(block)}"
    return gzip.compress(f"WARC/1.1\r\n{fields}\r\n\r\n{block}\r\n\r\n".encode())


HEAD = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


@pytest.mark.parametrize("batch", [1, 500])
def test_a_revisit_record_gives_the_very_body_that_it_refers_to(either_store, read, monkeypatch, batch):
    monkeypatch.setattr(reading, "BATCH_RECORDS", batch)
    refers = "WARC-Refers-To-Target-URI: http://a.test/a\r\nWARC-Refers-To-Date: 2024-05-{:02}T10:00:00Z\r\n"
    revisits = [
        exchange("revisit", url, HEAD, 1, day=9, more=refers.format(day))
        for url, day in (("a", 1), ("copy", 1), ("of-another-day", 2))
    ]
    summary = read(record("a", "Tea") + b"".join(revisits))
    assert (titles(), summary.tasks["skipped"]) == (["Tea", "Tea"], 1)


@pytest.mark.parametrize("order", ["request first", "response first"])
@pytest.mark.parametrize("method", ["POST", "HEAD"])
def test_the_response_to_another_method_is_no_page(read, order, method):
    asked = f"{method} /a HTTP/1.1\r\nContent-Type: text/plain\r\n\r\npassword=made-up"
    pair = [
        exchange("request", "a", asked, 1),
        exchange("response", "a", f"{HEAD}<title>No</title>", 2, 1, day=9),
    ]
    summary = read(record("a") + b"".join(pair if order == "request first" else pair[::-1]) + record("b"))
    assert (titles(), summary.tasks["skipped"]) == (["a", "b"], 1)
    with open_store() as db:
        assert "made-up" not in str(db.column("SELECT spec FROM task"))


def test_exported_posts_to_one_url_come_back_as_pages_of_their_own(either_store, site, read, cli):
    site["/search"] = lambda visit: Reply(f"<title>{visit.body.decode()}</title>")
    sources = [
        {"name": word, "start": f"{site.url}/search", "form": {"q": word}, "rate": "unlimited"}
        for word in "ab"
    ]
    mannerly.crawl(mannerly.Job(name="posts", source=sources), output="a.warc.gz")
    assert read().complete
    assert titles() == ["q=a", "q=b"]


def test_an_archived_page_that_opts_out_gives_no_row(read):
    read(record("a") + record("b", head="Content-Type: text/html\r\nX-Robots-Tag: noai"), purpose="train")
    assert titles() == ["a"]


def test_a_change_of_purpose_takes_effect_on_archived_pages(either_store, read):
    data = record("a") + record("b", head="Content-Type: text/html\r\nX-Robots-Tag: noai")
    assert read(data).rows == 2
    assert (read(purpose="train").rows, titles()) == (1, ["a"])
    assert (read(purpose="search").rows, titles()) == (2, ["a", "b"])
    assert (read(purpose="train").rows, read().rows) == (1, 2)


def test_a_download_that_robots_txt_bars_needs_a_permission_and_says_so(site, read):
    site.robots("Disallow: /")
    site["/warc.paths"], site["/a.warc.gz"] = text("a.warc.gz"), Reply(warc("a"))
    assert "`permission`" in str(read(start=f"{site.url}/warc.paths").problems[0])
    assert read(start=f"{site.url}/warc.paths", permission="The publisher invites downloads").rows == 1


def test_a_revisit_record_may_bring_back_a_version_that_was_replaced(either_store, read, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_RECORDS", 2)
    refers = "WARC-Refers-To-Target-URI: http://a.test/a\r\nWARC-Refers-To-Date: 2024-05-01T10:00:00Z\r\n"
    again = exchange("revisit", "a", HEAD, 1, day=3, more=refers)
    read(record("a", "Open") + record("a", "Closed", day=2) + again)
    assert titles() == ["Open"]
