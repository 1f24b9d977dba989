"""Sitemaps and their indexes, as XML or text, gzipped or not, read in bounded memory.

No XML parser is used. One stops at the first flaw or, when it recovers, drops the "&b" of a bare "&b=2". Here
a flaw costs at most its own entry, and nothing that a DTD declares is ever expanded.
"""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from html import unescape
from html.entities import html5
from io import BytesIO
from itertools import chain

from mannerly.errors import MannerlyError
from mannerly.parse import urls
from mannerly.parse.charsets import stream_decoder
from mannerly.parse.media import GZIP_MAGIC
from mannerly.units import parse_iso

MAX_SITEMAP_BYTES = 100 * 2**20
"""Unpacked. Twice what the protocol allows, since sites overshoot."""
MAX_TOKEN_LENGTH = 2**18
"""The longest comment or value that is sure to be read as one."""
MAX_BAD_ENTRIES = 50_000

_CHUNK_BYTES = 2**16
_TOKEN = re.compile(
    r"<(?:(?P<end>/)?(?:(?P<prefix>[\w.-]++):)?(?P<name>url|loc|lastmod|sitemap|urlset|sitemapindex|image)"
    r"(?:\s[^<>]*+)?>(?P<value>(?:[^<]++|<!\[CDATA\[[^<]*?\]\]>)*+)(?P<whole>(?=</|<!--))?"
    r"|!--(?:(?!<!--|-->).)*+-->|!\[CDATA\[(?:(?!<!\[|\]\]>).)*+\]\]>)",
    re.DOTALL | re.IGNORECASE,
)
_LINE = re.compile(r"[^\r\n]+")
_URL_OR_BLANK = re.compile(rb"\s*+(?:https?://\S++\s*+)?")
_ESCAPE = re.compile(r"<!\[CDATA\[(.*?)\]\]>|&(?:#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}|[A-Za-z]\w*+);", re.DOTALL)
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-([0-9]{2}))?")


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    lastmod: float | None = None
    is_sitemap: bool = False


class SitemapCut(MannerlyError, ValueError):
    """The rest of a sitemap cannot be read. The entries before the cut are good."""


def read_sitemap(body: bytes, url: str) -> Iterator[Entry]:
    """The entries of the sitemap at `url`. After the last that can be read, it may raise `SitemapCut`."""
    problems: list[str] = []
    texts = _decoded(_unpacked(body, problems))
    start = next(filter(None, map(str.lstrip, texts)), "")
    is_list = start[:8].lower().startswith(("http://", "https://")) or "<" not in start
    texts = chain([start], texts)
    bad = 0
    for entry in _listed(texts, problems) if is_list else _marked_up(texts, url):
        if entry:
            yield entry
        elif (bad := bad + 1) > MAX_BAD_ENTRIES:
            raise SitemapCut(f"the sitemap has more than {MAX_BAD_ENTRIES:,} entries that are no URL")
    if problems:
        raise SitemapCut(problems[0])


def is_url_list(body: bytes) -> bool:
    """Whether a text starts as a text sitemap does, with nothing but a URL on each line."""
    lines = body[:_CHUNK_BYTES].removeprefix(BOM_UTF8).strip().splitlines()[:100]
    return bool(lines) and all(_URL_OR_BLANK.fullmatch(line) for line in lines)


@lru_cache(maxsize=256)  # a sitemap's entries tend to share their dates
def w3c_time(text: str) -> float | None:
    """A W3C date, from a bare year to a full timestamp. Without a zone it is in UTC."""
    text = text.strip().upper()
    if coarse := _YEAR_OR_MONTH.fullmatch(text):
        text = f"{coarse[1]}-{coarse[2] or '01'}-01"
    return parse_iso(text)


def _unpacked(body: bytes, problems: list[str]) -> Iterator[bytes]:
    """The body in chunks. A problem is noted and not raised, so that what is in hand still gets read."""
    stream = gzip.GzipFile(fileobj=BytesIO(body)) if body.startswith(GZIP_MAGIC) else BytesIO(body)
    room = MAX_SITEMAP_BYTES
    try:
        while chunk := stream.read1(_CHUNK_BYTES):
            yield chunk[:room]
            room -= len(chunk)
            if room < 0:
                problems.append(f"the sitemap is larger than {MAX_SITEMAP_BYTES // 2**20} MiB unpacked")
                return
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        # Caches append comments to what they serve, and gzip takes one for a bad member.
        if not (room < MAX_SITEMAP_BYTES and str(error).startswith("Not a gzipped file")):
            problems.append("the sitemap's gzip data is cut short or damaged")


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    first = next(chunks, b"")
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
    """None stands for a line that is no URL."""
    for line in _tokens(_LINE, texts):
        is_cut = problems and line.end() == len(line.string)
        if not is_cut:
            yield Entry(url) if (url := urls.resolve(line[0].strip())) else None


def _marked_up(texts: Iterable[str], base: str) -> Iterator[Entry | None]:
    """None stands for a location that is no URL."""
    own_prefix = url = lastmod = None
    is_sitemap = in_image = False
    for token in _tokens(_TOKEN, texts):
        is_end, prefix, name, value, whole = token.groups()
        name = name and name.lower()
        if name in ("urlset", "sitemapindex") and not is_end:
            own_prefix = prefix
        if not name or (prefix and prefix != own_prefix):  # a comment, or an extension such as image:loc
            continue
        if name == "image":
            in_image = not is_end
        elif name == "lastmod":
            if not is_end:
                lastmod = w3c_time(_plain(value[:200]) or "")
        elif name != "loc":
            if url:
                yield Entry(url, lastmod, is_sitemap)
            url, lastmod, in_image = None, None, False
            is_sitemap = is_sitemap if is_end else name.startswith("sitemap")
        elif not is_end and not in_image and whole is not None:
            if url:  # the tags between two entries are missing
                yield Entry(url, lastmod, is_sitemap)
                lastmod = None
            if not (url := _location(value, base)):
                yield None
    if url:
        yield Entry(url, lastmod, is_sitemap)


def _location(value: str, base: str) -> str | None:
    href = (_plain(value) or "").strip()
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
