"""Whole runs on inputs far past each limit. With --growth, on inputs of a usual size and ten times that."""

import argparse
import gzip
import json
import re
import sys
import zlib

import brotli
import zstandard
from rig import pages
from rig.meter import MANNERLY, cost
from rig.output import heading, row, scratch

from support.sites import Reply, Site, page, text

CAPS = {"DATA": 2**30, "CPU": 30}
GIGABYTE = 2**30
COPIES = 20
JSON = 'kind = "api"\nextract = { each = "$[*]", fields.id = "$.id" }'
XML = 'kind = "api"\nextract = { each = "item", fields.id = "id" }'


def coded(coding, body):
    return Reply(body, headers={"Content-Type": "text/html", "Content-Encoding": coding})


def urlset(urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"


def serving(make, keys="", path="/", copies=1):
    """A scene in which the start URLs all answer with what `make` gives."""

    def scene(site, *size):
        site[path] = make(*size)
        return f"start = {json.dumps([f'{site.url}{path}?{n}' for n in range(copies)])}\n{keys}"

    return scene


def robots(site, rules):
    site.robots(*(f"Disallow: /{number}/*.pdf$" for number in range(rules)))
    return serving(lambda: lambda visit: page(visit.target), copies=COPIES)(site)


def not_sent(site, count):
    """Start URLs that robots.txt denies, so that only reading and judging them is timed."""
    site.robots("Disallow: /")
    return f"start = {json.dumps([f'{site.url}/{number}' for number in range(count)])}"


def sitemap(site, count):
    site.robots("Disallow: /p/")
    entries = urlset(site.url + pages.path(number) for number in range(count))
    return serving(lambda: Reply(entries, headers={"Content-Type": "text/xml"}), path="/sitemap.xml")(site)


def links(site, count):
    site.robots("Disallow: /p/")
    return serving(lambda: page("Home", *map(pages.path, range(count))))(site)


def zeros_in_gzip():
    return gzip.compress(bytes(2**24)) * (GIGABYTE // 2**24)


def deflated_blanks(gigabytes):
    """A block that ends with a full flush can be repeated. The stream is left without its end."""
    packer = zlib.compressobj()
    first, again = (packer.compress(b" " * 2**24) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + again * (gigabytes * GIGABYTE // 2**24)


def pdf_of(content, count, filters=""):
    """Its pages share one content stream. PDFium finds the objects without a table."""
    font = "/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    kids = " ".join(f"{number} 0 R" for number in range(4, 4 + count))
    objects = [
        b"<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Count {count} /Kids [{kids}] /MediaBox [0 0 612 792] {font}>>".encode(),
        f"<</Length {len(content)} /Filter [{filters}]>> stream\n".encode() + content + b"\nendstream",
        *[b"<</Type /Page /Parent 2 0 R /Contents 3 0 R>>"] * count,
    ]
    body = b"".join(b"%d 0 obj %b endobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%PDF-1.7\n" + body + b"trailer <</Root 1 0 R>>\n%%EOF"


PAST = {
    "A body of 100 MB": serving(lambda: page("Big", body="x" * 10**8)),
    "1 GiB in gzip": serving(lambda: coded("gzip", zeros_in_gzip())),
    "1 GiB in brotli": serving(lambda: coded("br", brotli.compress(bytes(GIGABYTE), quality=1))),
    "1 GiB in zstd": serving(lambda: coded("zstd", zstandard.compress(bytes(GIGABYTE)))),
    "10 MB of headers": serving(lambda: Reply("", headers={f"X-{n}": "x" * 1000 for n in range(10**4)})),
    "A robots.txt of 25 MB": lambda site: robots(site, 10**6),
    "A sitemap of 1 GiB in gzip": serving(
        lambda: Reply(gzip.compress(b"<urlset>") + zeros_in_gzip()), path="/sitemap.xml.gz"
    ),
    "JSON 1,000,000 deep": serving(lambda: text("[" * 10**6), JSON),
    "HTML 1,000,000 deep": serving(lambda: page("Deep", body="<div>" * 10**6)),
    "200,000 links": lambda site: links(site, 200_000),
    "A link of 1 MB": serving(lambda: page("Home", "/" + "x" * 10**6)),
    "A job file of 30 MB": lambda site: not_sent(site, 10**6),
}


def xml(body):
    return serving(lambda: Reply(body(), type="application/xml"), XML)


def field(rule, body):
    return serving(lambda: page("Home", body=body), f"extract.fields.it = {rule}")


_LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
PAST |= {
    "XML 1,000,000 deep": xml(lambda: "<a>" * 10**6 + "<item><id>1</id></item>"),
    "XML with entities for 1 GB": xml(
        lambda: f'<!DOCTYPE a [<!ENTITY e0 "x">{_LAUGHS}]><item><id>&e9;</id></item>'
    ),
    "10 MB of XML elements": xml(lambda: f"<a>{'<b/>' * 2_400_000}<item><id>1</id></item></a>"),
    "`item ~ item` among 100,000": serving(
        lambda: Reply(f"<a>{'<item/>' * 10**5}</a>", type="application/xml"),
        XML.replace('"item"', '"item ~ item"'),
    ),
    "A regex that backtracks": field("{ css = 'p', regex = '^((a|aa)+)\\2$' }", f"<p>{'a' * 80}b"),
    "A regex of 10⁹ repeats": field("{ css = 'p', regex = '(?:(?:a{999}){999}){999}' }", "<p>a"),
    "An XPath of 10¹² steps": field("{ xpath = '//p[//p[//p[//p/i]]]' }", "<p>a" * 1000),
    "A POST of 1.5 MB": serving(lambda: page("Home"), f"json = {json.dumps(['x' * 5000] * 300)}"),
    "A POST 100,000 deep": serving(lambda: page("Home"), f"json = {'[' * 10**5}{']' * 10**5}"),
}

PDF_FILES = {
    "A PDF file of 20,000 pages": lambda: pdf_of(b"", 20_000),
    "A PDF page of 4 GiB, deflated twice": lambda: pdf_of(zlib.compress(deflated_blanks(4)), 1, "/Fl /Fl"),
    "A PDF page of 10 million letters": lambda: pdf_of(
        zlib.compress(b"BT /F 1 Tf 1 TL " + b"(aaaaaaaaaa) Tj T* " * 10**6), 1, "/Fl"
    ),
}
MCP_CALLS = {
    "An MCP call with a URL of 10 MB": '{"url": "http://127.0.0.1/" + "x" * 10**7}',
    "An MCP call for 10⁹ characters": '{"url": "http://127.0.0.1/", "max_length": 10**9}',
}
_MCP_CLIENT = """
import asyncio, sys
from mcp import ClientSession, StdioServerParameters, stdio_client
async def call():
    server = StdioServerParameters(command=sys.executable, args=["-m", "mannerly", "mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        said = (await session.call_tool("fetch", %s)).content[0].text
        print(f"In {len(said)} characters:", " ".join(said.split()))
asyncio.run(call())"""

_PARAGRAPH = "<div><p>" + "Steep the leaves for a <em>minute</em> or two. " * 20 + "</p></div>\n"

BELOW = {
    f"{COPIES} pages, KB each": (
        serving(lambda size: page("Long", body=_PARAGRAPH * size), copies=COPIES),
        500,
    ),
    f"{COPIES} JSON answers, items each": (
        serving(lambda size: text(json.dumps([{"id": n} for n in range(size)])), JSON, copies=COPIES),
        1000,
    ),
    "robots.txt, rules": (robots, 1900),
    "A sitemap, entries": (sitemap, 5000),
    "A page, links": (links, 5000),
    "A job file, start URLs": (not_sent, 5000),
}


def run(folder, *command):
    return cost(*command, folder=folder, caps=CAPS), (folder / "output.log").read_text()


def crawl(scene, *size):
    with Site() as site, scratch() as folder:
        (folder / "job.toml").write_text(f'[[source]]\nrate = "unlimited"\n{scene(site, *size)}')
        return run(folder, *MANNERLY, "crawl", "job.toml")


def fetch_pdf(make):
    with Site() as site, scratch() as folder:
        site["/"] = Reply(make(), type="application/pdf")
        return run(folder, *MANNERLY, "fetch", site.url, "--rate", "unlimited")


def call_mcp(arguments):
    with scratch() as folder:
        return run(folder, sys.executable, "-c", _MCP_CLIENT % arguments)


def cause(output):
    """The first line that gives a reason."""
    before = r"[\d,]+  (?:failed|skipped) +|.*\S/robots.txt +|http\S+  |Error: (?:http\S+ )?"
    found = re.search(rf"^ *(?:{before})(.*)", output, re.MULTILINE)
    return (found[1] if found else output.partition("\nNext:")[0].strip().splitlines()[-1])[:100]


def past_the_limits():
    heading("Input", "Exit", "CPU", "Peak MB", "What it says")
    for attempt, scenes in ((crawl, PAST), (fetch_pdf, PDF_FILES), (call_mcp, MCP_CALLS)):
        for name, scene in scenes.items():
            spent, output = attempt(scene)
            row(name, spent.code, f"{spent.cpu:.1f} s", f"{spent.megabytes:.0f}", cause(output))


def growth():
    heading("Input", "Sizes", "CPU above a run of size 1", "Peak MB")
    for name, (scene, usual) in BELOW.items():
        least, *spent = (crawl(scene, size)[0] for size in (1, usual, 10 * usual))
        row(
            *(name, f"{usual:,}; {10 * usual:,}"),
            "; ".join(f"{one.cpu - least.cpu:.2f} s" for one in spent),
            "; ".join(f"{one.megabytes:.0f}" for one in spent),
        )


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--growth", action="store_true")
    (growth if command.parse_args().growth else past_the_limits)()
