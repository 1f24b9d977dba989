"""Sitemaps and their indexes, as XML or text, gzipped or not, read in bounded memory.

No XML parser is used. One stops at the first flaw or, when it recovers, drops the "&b" of a bare "&b=2". Here
a flaw costs at most its own entry, and nothing that a DTD declares is ever expanded.
"""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from html import unescape
from html.entities import html5
from io import BytesIO
from itertools import chain

from mannerly.parse import urls
from mannerly.parse.charsets import stream_decoder
from mannerly.parse.entries import CUT_SHORT, Entry, names_no_page, unreadable, w3c_time
from mannerly.parse.media import GZIP_MAGIC
from mannerly.parse.script_warnings import IN_MARKUP, below_warnings, without_warnings

MAX_SITEMAP_BYTES = 100 * 2**20
"""Unpacked. Twice what the protocol allows, since sites overshoot."""
MAX_TOKEN_LENGTH = 2**18
"""The longest comment or value that is sure to be read as one."""
MAX_BAD_ENTRIES = 50_000
NO_SITEMAP = "it is no sitemap"

_CHUNK_BYTES = 2**16
_TOKEN = re.compile(
    r"<(?:(?P<end>/)?(?:(?P<prefix>[\w.-]++):)?(?P<name>url|loc|lastmod|sitemap|urlset|sitemapindex|image)"
    r"(?P<attributes>[\s/][^<>]*+)?>"
    rf"(?P<value>(?:[^<]++|<!\[CDATA\[[^<]*?\]\]>|{IN_MARKUP})*+)(?P<whole>(?=</|<!--))?"
    r"|!--(?:(?!<!--|-->).)*+-->|!\[CDATA\[(?:(?!<!\[|\]\]>).)*+\]\]>)",
    re.DOTALL | re.IGNORECASE,
)
_LINE = re.compile(r"[^\r\n]+")
_URL_OR_BLANK = re.compile(rb"\s*+(?:https?://\S++\s*+)?")
_ESCAPE = re.compile(r"<!\[CDATA\[(.*?)\]\]>|&(?:#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}|[A-Za-z]\w*+);", re.DOTALL)
_ADDRESS = re.compile(r"[^#\s][^\s./]*+[./]\S*[^\s.]$|[^#]*https?://|.*Fatal error")
_NO_CONTENT = re.compile(r"(?:<\?[^>]*+>|<!--(?:(?!-->).)*+-->|\s++)*+", re.DOTALL)


class Sitemap:
    """Iterate over it once, for its entries. Only then is `loss` known."""

    def __init__(self, body: bytes, url: str) -> None:
        self._body, self._url = body, url
        self.loss: str | None = None
        """Why it may have listed more, such as "it is cut short". `NO_SITEMAP` for any other document."""

    def __iter__(self) -> Iterator[Entry]:
        problems: list[str] = []
        texts = _decoded(_unpacked(self._body, problems))
        start = next(filter(None, map(str.lstrip, texts)), "")
        is_list = start[:8].lower().startswith(("http://", "https://")) or "<" not in start
        texts = chain([start], texts)
        bad = 0
        for entry in _listed(texts, problems) if is_list else _marked_up(texts, self._url, problems):
            if entry:
                yield entry
            elif (bad := bad + 1) > MAX_BAD_ENTRIES:
                problems.append(f"it has more than {MAX_BAD_ENTRIES:,} entries that are no URL")
                break
        if problems == [NO_SITEMAP] and _NO_CONTENT.fullmatch(start):
            problems.clear()
        self.loss = problems[0] if problems else unreadable(bad)


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """An empty file is an empty sitemap."""
    return Sitemap(body, url)


def is_url_list(body: bytes) -> bool:
    """Whether a text starts as a text sitemap does, with nothing but a URL on each line."""
    lines = below_warnings(body)[:_CHUNK_BYTES].removeprefix(BOM_UTF8).strip().splitlines()[:100]
    return bool(lines) and all(_URL_OR_BLANK.fullmatch(line) for line in lines)


def _unpacked(body: bytes, problems: list[str]) -> Iterator[bytes]:
    """The body in chunks. A problem is noted and not raised, so that what is in hand still gets read."""
    stream = gzip.GzipFile(fileobj=BytesIO(body)) if body.startswith(GZIP_MAGIC) else BytesIO(body)
    room = MAX_SITEMAP_BYTES
    try:
        while chunk := stream.read1(_CHUNK_BYTES):
            yield chunk[:room]
            room -= len(chunk)
            if room < 0:
                problems.append(f"it is larger than {MAX_SITEMAP_BYTES // 2**20} MiB unpacked")
                return
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        # Caches append comments to what they serve, and gzip takes one for a bad member.
        if not (room < MAX_SITEMAP_BYTES and str(error).startswith("Not a gzipped file")):
            problems.append("its gzip data is cut short or damaged")


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    first = below_warnings(next(chunks, b""))
    return map(stream_decoder(first).decode, chain([first], chunks))


def _tokens(pattern: re.Pattern[str], texts: Iterable[str]) -> Iterator[re.Match[str]]:
    """`pattern.finditer` over a stream. The end of the window waits for what follows it."""
    window = ""
    for text in texts:
        window += text
        if len(window) > 4 * MAX_TOKEN_LENGTH:
            settled = len(window) - MAX_TOKEN_LENGTH
            keep = settled
            for token in pattern.finditer(window):
                if token.start() >= settled:
                    break
                keep = max(settled, token.end())
                yield token
            window = window[keep:]
    yield from pattern.finditer(window)


def _listed(texts: Iterable[str], problems: list[str]) -> Iterator[Entry | None]:
    """None stands for a line that was meant as a URL, and is none. Comments and other words are not."""
    has_urls = False
    words = 0
    for line in _tokens(_LINE, texts):
        text = line[0].strip()
        if problems and line.end() == len(line.string):  # the line at a cut
            continue
        if url := urls.resolve(text):
            has_urls = True
            yield Entry(url)
        elif not (text.startswith("#") or names_no_page(text)):
            words += 1
            if _ADDRESS.match(without_warnings(text[: urls.MAX_URL_LENGTH])) or words > MAX_BAD_ENTRIES:
                yield None
    if words and not has_urls:
        problems.append(NO_SITEMAP)


def _marked_up(texts: Iterable[str], base: str, problems: list[str]) -> Iterator[Entry | None]:
    """None stands for a location that is no URL."""
    own_prefix = url = lastmod = None
    is_sitemap = in_image = is_open = is_known = False
    for token in _tokens(_TOKEN, texts):
        is_end, prefix, name, attributes, value, whole = token.groups()
        name = name and name.lower()
        is_empty = bool(attributes) and attributes.endswith("/")
        if name in ("urlset", "sitemapindex"):
            is_open, is_known = not (is_end or is_empty), True
            own_prefix = own_prefix if is_end else prefix
        if not name or (prefix and prefix != own_prefix):  # a comment, or an extension such as image:loc
            continue
        if name == "image":
            in_image = not (is_end or is_empty)
        elif name == "lastmod":
            if not is_end:
                lastmod = w3c_time(_plain(value[:200]) or "")
        elif name != "loc":
            if url:
                yield Entry(url, lastmod, is_sitemap)
            url, lastmod, in_image = None, None, False
            is_sitemap = is_sitemap if is_end else name.startswith("sitemap")
        elif not (is_end or is_empty or in_image):
            if url:  # the tags between two entries are missing
                yield Entry(url, lastmod, is_sitemap)
                lastmod = None
            href = None if whole is None else _plain(without_warnings(value))
            url, is_known = _location(href or "", base), True
            if not url and (href is None or not names_no_page(href)):
                yield None
    if url:
        yield Entry(url, lastmod, is_sitemap)
    if is_open or not is_known:
        problems.append(CUT_SHORT if is_open else NO_SITEMAP)


def _location(href: str, base: str) -> str | None:
    href = href.strip()
    return urls.resolve(href, base if href.startswith("/") else None)  # any junk is a valid relative URL


def _plain(value: str) -> str | None:
    """Without escapes and CDATA marks. None if it uses an entity that only a DTD could explain."""
    if "&" not in value and "<" not in value:
        return value
    try:
        return _ESCAPE.sub(_unescaped, value)
    except KeyError:
        return None


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] is not None:
        return escape[1]
    return unescape(escape[0]) if escape[0].startswith("&#") else html5[escape[0][1:]]
