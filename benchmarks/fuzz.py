"""Feed mutated input to the parsers that Mannerly has of its own, for a bounded time.

Run `python benchmarks/fuzz.py`, or name some parsers. A finding is an exception that is not the parser's own
clear error, a result that could not be stored or used, or a slow input. Each is saved to a file, and the exit
code is 1. An input depends only on the seed, the parser and its number, so a run can be repeated anywhere.
"""

import argparse
import faulthandler
import gzip
import io
import math
import random
import re
import sys
import tempfile
import time
import traceback
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from itertools import count
from pathlib import Path

import brotli
import openpyxl
import zstandard
from rig.content_fuzz import CONTENT_PARSERS

from mannerly import units
from mannerly.errors import MannerlyError
from mannerly.model import Response
from mannerly.net.cookies import Jars
from mannerly.net.message import Target
from mannerly.parse import archived, codings, headers, media
from mannerly.parse.sitemaps import read_sitemap
from mannerly.parse.url_list import UrlList
from mannerly.parse.warc import read_warc
from mannerly.rules import rights, verdict
from mannerly.rules.robots import Robots

LONGEST_INPUT = 100_000
SLOW = 1.0
"""CPU seconds. At the longest input, work that grows with the square of the length takes far more."""
HUNG = 300
URL, NOW, MAX_SIZE = "https://site.example/a/b.php?q=1", 1_800_000_000.0, 1_000_000

Packer = Callable[[bytes], bytes]

MUTATIONS = {"byte": 4, "odd": 8, "number": 6, "splice": 6, "drop": 4, "cut": 1, "stretch": 1}
ODD_TEXTS = [
    *"\0\t\n\r\x1b\x7f\x85\xa0 \"#$%&'*,-./:;<=>?@[\\]_{|İıſ²٣Ｋ\u2028\u202e\ufeff😀",
    *("\r\n", "\r\n\r\n", "%00", "%ff", "&#0;", "&#xd800;", "&#9999999;", "//", "[::", "xn--", "<![CDATA["),
]
ODD_BYTES = [*(text.encode() for text in ODD_TEXTS), b"\xff", b"\xff\xfe", b"\xed\xa0\x80", b"\x1f\x8b\x08"]
ODD_NUMBERS = b"0 00 0000 0001 -1 .0 1e999 1e-320 nan inf 24 60 99 9999 65536 0.000000001 \xd9\xa3".split()
ODD_NUMBERS += [b"9" * digits for digits in (9, 15, 19, 400, 5000)]


def mutated(data: bytes, others: Sequence[bytes], chance: random.Random) -> bytes:
    start = chance.randint(0, len(data))
    end = start + int(chance.expovariate(1 / chance.choice((2, 20))))
    other = chance.choice(others)
    match chance.choices(list(MUTATIONS), list(MUTATIONS.values())):
        case ["byte"]:
            end, piece = start + 1, chance.randbytes(1)
        case ["odd"]:
            end, piece = chance.choice((start, end)), chance.choice(ODD_BYTES)
        case ["number"]:
            if number := re.compile(rb"[0-9]+").search(data, start):
                start, end = number.span()
            piece = chance.choice(ODD_NUMBERS)
        case ["splice"]:
            piece = other[chance.randint(0, len(other)) :][: chance.randint(1, 80)]
        case ["drop"]:
            piece = b""
        case ["cut"]:
            end, piece = len(data), b""
        case _:
            piece = data[start:end] or chance.choice(ODD_BYTES)
            piece *= chance.choice((40, 2000, LONGEST_INPUT - len(data))) // len(piece)
    return (data[:start] + piece + data[end:])[:LONGEST_INPUT]


@dataclass(frozen=True)
class Parser:
    read: Callable[[bytes], None]
    samples: Sequence[bytes]
    packers: Sequence[Packer] = (bytes,)
    """An input is mutated, then packed by one of these, and now and then mutated again."""

    def input(self, seed: int, number: int) -> bytes:
        chance = random.Random(f"{seed}/{number}")
        data = chance.choice(self.samples)
        for _ in range(chance.choice((1, 1, 2, 3, 5, 10))):
            data = mutated(data, self.samples, chance)
        data = chance.choice(self.packers)(data)
        return mutated(data, [data], chance) if chance.random() < 0.25 else data


def gzipped(data: bytes) -> bytes:
    return gzip.compress(data, 1, mtime=0)


def in_members(data: bytes) -> bytes:
    return b"".join(map(gzipped, re.split(rb"(?=WARC/1|<url>)", data, maxsplit=9)))


def in_utf16(data: bytes) -> bytes:
    return data.decode(errors="replace").encode("utf-16")


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def check_texts(*texts: str) -> None:
    for text in texts:
        assert b"\0" not in text.encode(), "PostgreSQL cannot store this text"


def check_url(url: str) -> None:
    assert re.fullmatch(r"https?://[ -~]+", url), "this is no URL to send"


def read_robots(data: bytes) -> None:
    robots = Robots.parse(data, "mannerly")
    check_texts(str(robots.ruling(URL)), *robots.review, *robots.sitemaps, *robots.licenses)
    assert 0 <= robots.delay <= units.LONGEST, "the delay is out of range"
    assert all(NOW <= hours.next_open(NOW) <= NOW + units.DAY for hours in robots.hours)
    for signal in rights.signals(URL, agent="mannerly", site=rights.SitePolicy(robots), now=NOW):
        check_texts(*(part for part in astuple(signal) if isinstance(part, str)))


def read_headers(data: bytes) -> None:
    fields = archived.read_fields(b"HTTP/1.1 200 OK\r\n" + data)
    for status in (200, 302, 503):
        found = verdict.judge(Response(status, fields, b""), URL, NOW)
        assert 0 <= (found.wait or 0) <= units.LONGEST, "the wait is out of range"
        check_url(found.location or URL)
        check_texts(found.reason)
    for link in headers.links(fields, URL):
        check_url(link.url)
    for signal in rights.signals(URL, agent="mannerly", site=None, headers=fields, now=NOW):
        check_texts(*(part for part in astuple(signal) if isinstance(part, str)))
    media.kind_of(fields.get("Content-Type", ""), b"<p>")
    jars, target = Jars(), Target.of(URL)
    jars.keep("source", target, fields.getall("Set-Cookie", ()), NOW)
    assert not re.search(r"[\0\r\n]", jars.header("source", target, NOW)), "a cookie would split the request"


def read_sitemaps(data: bytes) -> None:
    for entry in read_sitemap(data, URL):
        check_url(entry.url)
        assert math.isfinite(entry.lastmod or 0)


def read_url_list(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "urls.csv" if len(data) % 2 else "urls.txt")
        path.write_bytes(data)
        for url, _ in UrlList(str(path)):
            check_url(url)


def read_units(data: bytes) -> None:
    text = as_text(data)

    def parsed(parse: Callable[[str], object]) -> Iterator:
        """A refusal is a ValueError with an example, which the job or the flag then names."""
        try:
            yield parse(text)
        except ValueError as error:
            if "; write " not in str(error):
                raise

    for parse in (units.parse_duration, units.parse_size, units.parse_share):
        assert all(0 <= number < math.inf for number in parsed(parse))
    for rate in parsed(units.parse_rate):
        assert math.isclose(units.parse_rate(str(rate)).per_second, rate.per_second, rel_tol=1e-3)
    for hours in parsed(units.parse_hours):
        assert NOW <= hours.next_open(NOW) <= NOW + 2 * units.DAY
    for moment in parsed(partial(units.parse_time, now=NOW)):
        units.iso_time(moment)


def read_archive(data: bytes) -> None:
    for record in read_warc(io.BytesIO(data), max_size=MAX_SIZE, on_damage=len):
        assert len(record.body) <= MAX_SIZE
        assert 0 <= record.resume_at <= len(data)
        units.iso_time(record.date)


def read_coded(data: bytes) -> None:
    for label in ("gzip", "deflate", "br", "zstd", "br, gzip"):
        decoder, step = codings.Decoder(label, MAX_SIZE), 1 + len(data) // 3
        with suppress(codings.Undecodable, codings.TooLarge):  # the fetcher makes a fault of each
            for start in range(0, len(data), step):
                decoder.feed(data[start : start + step])
            decoder.finish()
        assert len(decoder.body) <= MAX_SIZE


def warc_record(kind: bytes, block: bytes) -> bytes:
    head = b"WARC/1.1\r\nWARC-Type: %b\r\nWARC-Date: 2026-01-01T00:00:00Z\r\nWARC-Target-URI: <%b>\r\n"
    return head % (kind, URL.encode()) + b"Content-Length: %d\r\n\r\n%b\r\n\r\n" % (len(block), block)


def workbook_parts() -> dict[str, bytes]:
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "URL"], ["a", URL], [7, f'=HYPERLINK("{URL}", "b")'], ["c", "link"]):
        workbook.active.append(row)
    workbook.active["B4"].hyperlink = URL
    workbook.save(file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


def in_workbook(sheet: bytes) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in (WORKBOOK | {SHEET: sheet}).items():
            archive.writestr(zipfile.ZipInfo(name), part)
    return file.getvalue()


WORKBOOK, SHEET = workbook_parts(), "xl/worksheets/sheet1.xml"
ROBOTS = [
    b"User-agent: *\nDisallow: /a/*.php$\nAllow: /a/%62*q=\nCrawl-delay: 1.5\nRequest-rate: 1/10s\n"
    b"Visit-time: 0400-0845\nSitemap: https://site.example/s.xml # all\n\nLicense: https://site.example/l.xml",
    b"User-agent: GPTBot\r\nUser-agent: mannerly/1.0\r\nDisallow: /\r\nCrawl-delay: 2 minutes\r\n"
    b"Content-Signal: search=yes, ai-train=no\r\nContent-Usage: /a/ train-ai=n;x=1, search=y\r\n",
    b"\xef\xbb\xbf<html><pre>User-agent:&nbsp;*<br>Disallow <b>&#47;a</b></p>Request-rate: 10/1m</pre>",
]
HEADERS = [
    b"Set-Cookie: a=1; Path=/a; Domain=.site.example; Max-Age=60; Secure\r\n"
    b'Set-Cookie: b="2"; Expires=Sun, 06-Nov-2044 08:49:37 GMT\r\n',
    b"Retry-After: Sun, 06 Nov 2044 08:49:37 GMT\r\nDate: Sunday, 06-Nov-44 08:49:37 +0100\r\n",
    b"Retry-After: 120, 120\r\nRetry-After: 1m30s\r\nRetry-After: 2027-01-15T08:00:00+01:00\r\n",
    b"X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 1800000060\r\nDate: Sun Nov  6 08:49:37 1994\r\n",
    b'RateLimit: "day";r=0;t=30, "a\\"b";r=5\r\nRateLimit: limit=100, remaining=0, reset=5\r\n',
    b'Link: </p?page=2>; rel="next license"; anchor="", <//a.example:80/>;rel=x\r\nLocation: ../c?d#e\r\n',
    b"X-Robots-Tag: mannerly: noindex, noai, unavailable_after: 25 Jun 2010 15:00:00 PST\r\n"
    b'Content-Usage: train-ai=n;a="b", search=y\r\nTDM-Reservation: 1\r\nTDM-Policy: /policy.json\r\n'
    b'Content-Type: text/html; charset="utf-8"\r\ncf-mitigated: challenge\r\n',
]
SITEMAPS = [
    b'<?xml version="1.0" encoding="UTF-8"?><urlset xmlns="x"><url><loc>https://site.example/?a=1&amp;b=2&c'
    b"</loc><lastmod>2026-01-01T10:00:00+01:00</lastmod><image:image><image:loc>/i</image:loc></image:image>"
    b"</url><!-- a --><url><loc><![CDATA[/b]]>&#47;</loc><lastmod>2026-01</lastmod></url></urlset>",
    b'<!DOCTYPE s [<!ENTITY e "x">]><s:sitemapindex><s:sitemap><s:loc>/&e;.xml</s:loc></s:sitemap>'
    b"<s:sitemap><s:loc>http://b\xc3\xbccher.example:80/1.xml.gz</s:loc></s:sitemap></s:sitemapindex>",
    b"https://site.example/1\r\n\r\nhttp://[::1]:8080/2?q=%20\n",
]
URL_LISTS = [
    b"# shops\nhttps://site.example/1\n\nwww.site.example/2 # a note\n<http://me:pw@site.example:80/3>\n",
    b'Shops, 2026\r\nName,URL\r\n"a, ""b""",https://site.example/?a=1,2\r\nc,"site.example/\n2"\r\n',
    b"sep=;\nname;link\ncaf\xe9;HTTPS://SITE.EXAMPLE/1\n",
    b"1\thttps://site.example/1 https://site.example/2\t[a](https://site.example/3)\r",
]
UNITS = b"1h30m|1.5 days|10MB|512KiB|60/min|4/2.5s|0.5/ms|1%|01:00-24:00 Asia/Seoul|2026-05-01T10:00+09:00"
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
ARCHIVES = [
    warc_record(b"warcinfo", b"a: b") + warc_record(b"response", OK + b"Content-Length: 4\r\n\r\n<p>a") * 2,
    warc_record(b"response", OK + b"Transfer-Encoding: chunked\r\n\r\n2;x\r\n<p\r\n1\r\n>\r\n0\r\n\r\n"),
    warc_record(b"response", OK + b"Content-Encoding: gzip\r\n\r\n" + gzipped(b"<p>a"))
    + warc_record(b"resource", b"text"),
]
in_brotli = partial(brotli.compress, quality=1)
CODERS = [
    *(bytes, gzipped, in_members, zlib.compress, partial(zlib.compress, wbits=-15), in_brotli),
    *(zstandard.compress, lambda data: gzipped(in_brotli(data))),
]
PARSERS = {
    "robots": Parser(read_robots, ROBOTS, (bytes, bytes, bytes, gzipped, in_utf16)),
    "headers": Parser(read_headers, HEADERS),
    "sitemaps": Parser(read_sitemaps, SITEMAPS, (bytes, bytes, bytes, in_members, in_utf16)),
    "url-lists": Parser(read_url_list, URL_LISTS, (bytes, bytes, bytes, in_utf16)),
    "workbooks": Parser(read_url_list, [WORKBOOK[SHEET]], (in_workbook,)),
    "units": Parser(read_units, UNITS.split(b"|")),
    "warc": Parser(read_archive, ARCHIVES, (bytes, bytes, gzipped, in_members)),
    "codings": Parser(read_coded, SITEMAPS, CODERS),
    **{name: Parser(read, [*map(str.encode, texts)]) for name, (read, texts) in CONTENT_PARSERS.items()},
}


def fault_in(parser: Parser, data: bytes) -> str | None:
    """The kind of exception that escapes, and where it was raised."""
    try:
        with suppress(MannerlyError):
            parser.read(data)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-2:]
        places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        return f"{type(error).__name__} at {places}"
    return None


def fuzz(parser: Parser, seed: int, seconds: float) -> tuple[int, float, dict[str, bytes]]:
    """How many inputs were tried, the CPU time of the slowest, and the shortest input for each finding."""
    findings: dict[str, bytes] = {}
    deadline, slowest = time.process_time() + seconds, 0.0
    for number in count():
        if number % 100 == 0:
            faulthandler.dump_traceback_later(HUNG, exit=True)
        data = parser.input(seed, number)
        if (began := time.process_time()) > deadline:
            break
        fault = fault_in(parser, data)
        if (spent := time.process_time() - began) > SLOW:  # it may have been the first to import something
            began = time.process_time()
            fault_in(parser, data)
            spent = time.process_time() - began
        slowest = max(slowest, spent)
        if finding := fault or (f"{spent:.0f} s of CPU" if spent > SLOW else None):
            findings[finding] = min(findings.get(finding, data), data, key=len)
    faulthandler.cancel_dump_traceback_later()
    return number, slowest, findings


def main() -> int:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    command.add_argument("--seconds", type=float, default=4, help="of CPU for each parser")
    command.add_argument("--seed", type=int, default=1)
    options = command.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        command.error(f"no parser {min(unknown)!r}; choose from {', '.join(PARSERS)}")
    print("| Parser | Inputs | Slowest | Findings |\n|---|---|---|---|")
    failed = False
    for name in options.parsers or PARSERS:
        tried, slowest, findings = fuzz(PARSERS[name], options.seed, options.seconds)
        print(f"| {name} | {tried:,} | {slowest * 1000:,.0f} ms | {len(findings)} |", flush=True)
        for finding, data in findings.items():
            with tempfile.NamedTemporaryFile(prefix=f"fuzz-{name}-", delete=False) as file:
                file.write(data)
            print(f"{finding}: {file.name}", file=sys.stderr)
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
