import io
import subprocess
import sys

import pytest
from multidict import CIMultiDict
from warcio.archiveiterator import ArchiveIterator

from mannerly.export.warc import WarcWriter
from mannerly.parse.warc import read_warc

AT = 1714557600.25
WIRE = [("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked"), ("content-length", "3")]


def archive(headers=(), url="http://a.test/", compress=False, body=b"<p>hello"):
    file = io.BytesIO()
    writer = WarcWriter(file, compress=compress, info={"software": "mannerly"})
    writer.write(url, AT, 200, CIMultiDict(headers), body)
    writer.write("http://a.test/empty", AT, 599, CIMultiDict(), b"")
    return file.getvalue()


@pytest.mark.parametrize("compress", [False, True])
def test_warcio_checks_the_digests_and_reads_the_bodies(tmp_path, compress):
    file = tmp_path / "out.warc"
    file.write_bytes(archive(WIRE, compress=compress))
    report = subprocess.check_output([sys.executable, "-m", "warcio.cli", "check", "-v", file], text=True)
    assert report.count("digest pass") == 3
    records = [
        (r.rec_type, r.content_stream().read()) for r in ArchiveIterator(io.BytesIO(file.read_bytes()))
    ]
    assert records == [
        ("warcinfo", b"format: WARC File Format 1.1\r\nsoftware: mannerly\r\n"),
        ("response", b"<p>hello"),
        ("response", b""),
    ]


def first(data):
    return next(read_warc(io.BytesIO(data), max_size=1000))


def test_the_stored_headers_describe_the_stored_body():
    record = first(archive([*WIRE, ("Link", "a"), ("Link", "b")]))
    assert (record.date, record.body, record.flaw) == (AT, b"<p>hello", None)
    assert list(record.headers.items()) == [
        *((f"X-Crawler-{name}", value) for name, value in WIRE),
        ("Link", "a"),
        ("Link", "b"),
        ("Content-Length", "8"),
    ]


def test_a_sites_text_cannot_add_a_field():
    record = first(
        archive([("Note", "caf\udce9\r\n\r\nEvil: 1")], url="http://a.test/é x\r\nWARC-Type: revisit")
    )
    assert record.url == "http://a.test/%C3%A9%20x%0D%0AWARC-Type:%20revisit"
    assert dict(record.headers) == {"Note": "caf\udce9    Evil: 1", "Content-Length": "8"}
