import gzip
import io
import random

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from mannerly.errors import UsageError
from mannerly.parse.warc import read_warc

PAGE = b"<p>A page of some length.</p>" * 20
PACKINGS = {
    "plain": b"".join,
    "each": lambda records: b"".join(map(gzip.compress, records)),
    "whole": lambda records: gzip.compress(b"".join(records), mtime=0),
}
packings = pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)


class Pipe:
    """It cannot seek, and gives less than is asked."""

    def __init__(self, data, step=97):
        self._file, self._step = io.BytesIO(data), step

    def read(self, size):
        return self._file.read(min(size, self._step))


def http(body=PAGE, *headers):
    return "\r\n".join(["HTTP/1.1 200 OK", *headers, "", ""]).encode() + body


def record(name, block=None, kind="response", **changes):
    block = http() if block is None else block
    fields = {
        "WARC-Type": kind,
        "WARC-Date": "2024-05-01T10:00:00Z",
        "WARC-Target-URI": f"http://a.test/{name}",
        "Content-Length": len(block),
    } | {field.replace("_", "-"): value for field, value in changes.items()}
    head = "".join(f"{field}: {value}\r\n" for field, value in fields.items())
    return f"WARC/1.0\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def read(data, offset=0, max_size=10_000, step=97):
    return read_warc(Pipe(data[offset:], step), offset=offset, max_size=max_size)


def whole(records):
    return "".join(each.url[-1] for each in records if each.flaw is None)


def chunked(body):
    return b"".join(b"%x;x=y\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))


@packings
def test_responses_and_resources_are_read_and_the_rest_passed_over(pack):
    records = [
        record("i", b"software: x", "warcinfo"),
        record("q", b"GET / HTTP/1.1\r\n\r\n", "request"),
        record("a", b"HTTP/1.1 100 Continue\r\n\r\nHTTP/2 404\nLink: a\n b\nlink: c\n\ngone"),
        record("d", b"1.2.3.4", WARC_Target_URI="dns:a.test"),
        record("b", b"text", "resource", Content_Type="text/plain", WARC_Target_URI="<http://a.test/b>"),
    ]
    a, b = read(pack(records))
    assert (a.url, a.date, a.status, a.body, a.flaw) == ("http://a.test/a", 1714557600, 404, b"gone", None)
    assert a.headers.getall("Link") == ["a b", "c"]
    assert (b.url, b.status, b.headers["content-type"], b.body) == (
        "http://a.test/b",
        200,
        "text/plain",
        b"text",
    )


def test_what_warcio_writes_is_read():
    file = io.BytesIO()
    writer = WARCWriter(file, gzip=True)
    headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
    writer.write_record(
        writer.create_warc_record("http://a.test/", "response", io.BytesIO(PAGE), http_headers=headers)
    )
    assert [(each.body, each.flaw) for each in read(file.getvalue())] == [(PAGE, None)]


@pytest.mark.parametrize(
    "block",
    [
        http(chunked(gzip.compress(PAGE, mtime=0)), "Transfer-Encoding: chunked", "Content-Encoding: gzip"),
        http(brotli.compress(PAGE), "Content-Encoding: br"),
        http(PAGE, "Transfer-Encoding: chunked", "Content-Encoding: gzip", "Content-Length: 50"),
        http(PAGE, "X-Crawler-Content-Encoding: gzip", "X-Crawler-Content-Length: 9999"),
    ],
    ids=["as sent", "brotli", "decoded under its old headers", "Common Crawl"],
)
def test_a_body_is_freed_of_its_codings(block):
    assert [(each.body, each.flaw) for each in read(record("a", block))] == [(PAGE, None)]


@packings
@pytest.mark.parametrize(
    ("bad", "flaw"),
    [
        (record("x", WARC_Truncated="length"), "truncated"),
        (record("x", http(PAGE, "Content-Length: 9999")), "truncated"),
        (record("x", http(chunked(PAGE)[:99], "Transfer-Encoding: chunked")), "truncated"),
        (record("x", Content_Length=50), "truncated"),
        (record("x", Content_Length=800), "truncated"),
        (record("x", Content_Length=9000), "truncated"),
        (record("x", http(PAGE * 20)), "too large"),
        (record("x", http(PAGE * 600)), "too large"),
        (record("x", http(gzip.compress(bytes(10**6), mtime=0), "Content-Encoding: gzip")), "too large"),
        (record("x", http(b"\x1f\x8b\x08" + b"\xff" * 50, "Content-Encoding: gzip")), "undecodable"),
        (record("x", b"not HTTP"), "undecodable"),
        (record("x", Content_Length="many"), None),
        (record("x", WARC_Date="yesterday"), None),
        (b"stray bytes\r\n", None),
    ],
    ids=range(14),
)
def test_one_bad_record_costs_one_record(pack, bad, flaw):
    records = list(read(pack([record("a"), bad, record("b")])))
    assert whole(records) == "ab"
    assert [each.flaw for each in records if each.flaw] == ([flaw] if flaw else [])


@pytest.mark.parametrize("step", [97, 1 << 16])
@pytest.mark.parametrize("size", [500, 200_000])
@pytest.mark.parametrize("place", [1, 12, 300, -6])
def test_a_damaged_gzip_member_costs_one_record(step, size, place):
    damaged = bytearray(gzip.compress(record("x", http(random.Random(0).randbytes(size)))))
    damaged[place] ^= 0xFF
    data = gzip.compress(record("a")) + damaged + gzip.compress(record("b"))
    assert whole(read(data, max_size=10**6, step=step)) == "ab"


def test_damage_that_costs_the_rest_of_the_file_is_not_passed_over():
    damaged = bytearray(PACKINGS["whole"]([record(name) for name in "bcd"]))
    damaged[12] ^= 0xFF
    records = read(gzip.compress(record("a")) + damaged)
    assert whole([next(records)]) == "a"
    with pytest.raises(UsageError, match="damaged"):
        list(records)


def test_an_archive_within_a_body_is_only_a_body():
    inner = record("x") + record("y")
    assert [each.body for each in read(record("a", http(inner)))] == [inner]


@pytest.mark.parametrize("step", [1, 97, 1 << 16])
@pytest.mark.parametrize("packing", ["plain", "each"])
def test_reading_resumes_right_after_any_record(packing, step):
    data = PACKINGS[packing]([record(name) for name in "abc"])
    assert [whole(read(data, each.resume_at)) for each in read(data, step=step)] == ["bc", "c", ""]


def test_gzip_members_that_ignore_records_are_resumed_without_loss():
    plain = b"".join(record(name) for name in "abc")
    data = b"".join(gzip.compress(plain[n : n + 500]) for n in range(0, len(plain), 500))
    assert [each.resume_at for each in read(data)] == [0, 0, len(data)]


@pytest.mark.parametrize("packing", ["plain", "each"])
def test_a_file_cut_anywhere_is_refused_after_its_good_records(packing):
    first, second = (PACKINGS[packing]([record(name)]) for name in "ab")
    for size in range(1, len(second) - 10):
        records = read(first + second[:size])
        assert whole([next(records)]) == "a"
        with pytest.raises(UsageError, match="cut short"):
            list(records)


@pytest.mark.parametrize(
    "data", [b"", b"<html>Not found</html>", gzip.compress(b"a,b\n1,2\n", mtime=0)], ids=range(3)
)
def test_another_kind_of_file_is_refused(data):
    with pytest.raises(UsageError, match="not a WARC file"):
        list(read(data))


@packings
@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2000), st.integers(0, 20), st.binary(max_size=8))
def test_no_damage_brings_any_other_error(pack, place, lost, added):
    data = pack([record(name) for name in "abc"])
    place %= len(data)
    try:
        assert len(list(read(data[:place] + added + data[place + lost :]))) <= 3
    except UsageError:
        return
