import csv
import errno
import gzip
import os
import sys
from datetime import datetime

import openpyxl
import pyarrow.parquet as pq
import pytest
from warcio.archiveiterator import ArchiveIterator

from mannerly.export import spool
from mannerly.export.lines import json_line
from mannerly.store import bodies
from support.sites import Reply, json, page

FORMATS = ["jsonl", "jsonl.gz", "csv", "xlsx", "parquet", "warc", "warc.gz"]


@pytest.fixture
def collect_items(site, crawl):
    def collect(items):
        site["/api"] = json(items)
        crawl(f"{site.url}/api", kind="api", each="$[*]")

    return collect


def test_a_file_of_lines_has_what_standard_output_gets(site, crawl, cli, tmp_path):
    site.spread(2)
    crawl(site.url)
    assert cli("export", "-o", "a.jsonl").err == "Wrote 3 rows to a.jsonl.\n"
    cli("export", "-o", "a.JSONL.GZ")
    printed = cli("export").out.encode()
    assert (
        (tmp_path / "a.jsonl").read_bytes()
        == gzip.decompress((tmp_path / "a.JSONL.GZ").read_bytes())
        == printed
    )


def test_a_line_holds_nothing_that_ends_it_or_drives_a_terminal():
    assert json_line("한\n\x1b\x9b\u2028\ud800") == '"한\\n\\u001b\\u009b\\u2028\\ud800"\n'.encode()


def test_csv_has_every_column_and_no_formula(collect_items, cli, tmp_path):
    formulas = ["=1+1", " @SUM(A1)", "-2+3", "\tx", "＝1"]
    collect_items(
        [*({"a": formula} for formula in formulas), {"a": -2, "=late": ["é", True]}, {"a": 'x,"\ny'}]
    )
    cli("export", "-o", "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,source,fetched_at,a,'=late\r\n")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["a"] for row in rows] == [*(f"'{formula}" for formula in formulas), "-2", 'x,"\ny']
    assert rows[5]["'=late"] == '["é", true]'


def test_a_signed_number_sent_as_text_stays_a_number_in_csv(collect_items, cli, tmp_path):
    texts = ["-18.40", "+3", "-1.299,00", "-1e-3", "-1-1", "-5 km", "-"]
    collect_items([{"a": text} for text in texts])
    cli("export", "-o", "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["a"] for row in csv.DictReader(file)] == [*texts[:4], "'-1-1", "'-5 km", "'-"]


def test_cells_too_long_for_excel_are_kept_whole_with_a_warning(collect_items, cli, tmp_path):
    collect_items([{"a": "x" * 32_767}, {"a": "x" * 32_768}, {"a": "🙂" * 16_384}])
    assert "In 2 of the rows" in cli("export", "-o", "a.csv").err
    assert "x" * 32_768 in (tmp_path / "a.csv").read_text("utf-8")


def test_a_workbook_keeps_text_as_text_and_numbers_whole(collect_items, cli):
    texts = ["=1+1", "#N/A", "007", " é\r\n", "<r>x</r>"]
    values = [*texts, -18.4, True, None, 10**15 + 1, ["a"], "\x1b_x0041_"]
    collect_items([{"=a": value} for value in values])
    assert cli("export", "-o", "a.xlsx").err == "Wrote 11 rows to a.xlsx.\n"
    cells = openpyxl.load_workbook("a.xlsx")["rows"]["D"]
    expected = ["=a", *texts, -18.4, True, None, "1000000000000001", '["a"]', "_x001B__x005F_x0041_"]
    assert [cell.value for cell in cells] == expected
    assert {cell.data_type for cell in cells[:6]} == {"s"}


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([{"a": "🙂" * 16_384}], "/api is longer than the 32,767 characters"),
        ([{"a": 1}] * 3, "more than the 2 rows"),
        ([{f"c{n}": 1 for n in range(16_382)}], "16,385 columns"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(collect_items, cli, tmp_path, monkeypatch, items, cause):
    monkeypatch.setattr("mannerly.export.excel.MOST_ROWS", 2)
    collect_items(items)
    ran = cli("export", "-o", "a.xlsx")
    assert (ran.code, cause in ran.err, [*tmp_path.glob("*xlsx*")]) == (2, True, [])


def test_parquet_types_come_from_the_job_even_without_values(site, crawl, cli, tmp_path):
    site["/"] = page("Tea", body="<i>3</i>")
    number = {"type": "number"}
    fields = {"name": "h1", "price": {"css": "i", **number}, "sizes": {"css": "u", "list": True, **number}}
    crawl(site.url, fields=fields)
    cli("export", "-o", "all.parquet")
    cli("export", "-o", "none.parquet", "--since", "2999-01-01")
    full, empty = (pq.read_table(tmp_path / f"{name}.parquet") for name in ("all", "none"))
    types = ["string", "string", "timestamp[ms, tz=UTC]", "string", "double", "list<element: double>"]
    assert [*map(str, full.schema.types)] == [*map(str, empty.schema.types)][1:] == types
    [row] = cli("export").lines
    assert full.to_pylist() == [row | {"fetched_at": datetime.fromisoformat(row["fetched_at"])}]


def test_parquet_loses_no_value_whose_kind_shows_late(collect_items, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "BATCH_BYTES", 1)
    columns = {
        "widened": ([1, 2.5], [1.0, 2.5]),
        "long": ([1, 2**62 + 1], [1, 2**62 + 1]),
        "too_long": ([1, 2**70], ["1", str(2**70)]),
        "inexact": ([0.5, 2**62 + 1], ["0.5", str(2**62 + 1)]),
        "mixed": ([True, "yes"], ["true", "yes"]),
        "flag": ([None, False], [None, False]),
        "tags": ([[], ["a", None]], [[], ["a", None]]),
        "nested": ([[1], [{"a": 1}]], ["[1]", '[{"a": 1}]']),
    }
    collect_items([{name: given[n] for name, (given, _) in columns.items()} for n in (0, 1)])
    cli("export", "-o", "a.parquet")
    file = pq.ParquetFile(tmp_path / "a.parquet")
    assert file.num_row_groups == 2
    assert file.read([*columns]).to_pydict() == {name: kept for name, (_, kept) in columns.items()}


def test_a_missing_extra_is_named_before_anything_is_sent(site, cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "mannerly.export.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    ran = cli("crawl", site.url, "-o", "a.parquet")
    assert (ran.code, site.log) == (2, [])
    assert 'pip install "pyarrow' in ran.err


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_warc_has_every_page_with_headers_that_describe_it(site, crawl, cli, tmp_path, name):
    site["/"] = page("Home", "/p/1")
    site["/p/1"] = Reply(
        gzip.compress(b"<h1>Tea</h1>"), headers={"Content-Encoding": "gzip", "Set-Cookie": "a=b"}
    )
    crawl(site.url, match="/p/*")
    assert cli("export", "-o", name).err == f"Wrote 2 pages to {name}.\n"
    with (tmp_path / name).open("rb") as file:
        records = ArchiveIterator(file, check_digests="raise")
        *_, (headers, body) = ((record.http_headers, record.raw_stream.read()) for record in records)
    assert body == b"<h1>Tea</h1>"
    assert dict(headers.headers) == {"Content-Type": "text/html; charset=utf-8", "Content-Length": "12"}
    assert cli("export", "-o", name, "--text", "plain").code == 2


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_export_leaves_the_old_file_whole(site, crawl, cli, tmp_path, monkeypatch, failure):
    site.spread(1)
    crawl(site.url, fields={"title": "title"})
    unpack, folder = bodies.unpack, tmp_path / "out"

    def fail_on_the_second_page(packed):
        if b"Home" not in (body := unpack(packed)):
            raise failure
        return body

    monkeypatch.setattr(bodies, "unpack", fail_on_the_second_page)
    folder.mkdir()
    for extension in FORMATS:
        (folder / f"a.{extension}").write_text("old")
        assert cli("export", "-o", f"out/a.{extension}").code == (1 if isinstance(failure, OSError) else 130)
    assert [file.read_text() for file in folder.iterdir()] == ["old"] * len(FORMATS)


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_link_stays_a_link_and_a_private_file_stays_private(site, crawl, cli, tmp_path):
    site.spread(0)
    crawl(site.url)
    (real := tmp_path / "real").touch(0o600)
    (tmp_path / "a.jsonl").symlink_to(real)
    cli("export", "-o", "a.jsonl")
    assert (real.stat().st_mode & 0o777, real.read_text()) == (0o600, cli("export").out)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-o", "a.xls"], ".parquet"),
        (["-o", "no/a.csv"], "does not exist"),
        (["--since", "May"], "not a time"),
    ],
)
def test_bad_usage_says_what_to_do(site, crawl, cli, flags, said):
    site.spread(0)
    crawl(site.url)
    ran = cli("export", *flags)
    assert (ran.code, said in ran.err) == (2, True)


def test_a_closed_pipe_ends_the_export_quietly_and_on_record(collect_items, site, cli, spawn):
    collect_items([{"filler": "x" * 1000}] * 1000)
    export = spawn("export")
    assert "filler" in export.stdout.readline()
    export.stdout.close()
    assert (export.stderr.read(), export.wait()) == ("", 0)
    [delivery] = cli("takedown", site.host, "--dry-run", "--json").json["deliveries"]
    assert delivery["place"] == "standard output"
