"""What a body is. Labels are often missing or wrong, so its first bytes speak first."""

import codecs
import json
import re
import zlib
from enum import StrEnum

from mannerly.parse import urls
from mannerly.parse.script_warnings import below_warnings

GZIP_MAGIC = b"\x1f\x8b"
SNIFF_BYTES = 4096


class Kind(StrEnum):
    HTML = "html"
    JSON = "json"
    SITEMAP = "sitemap"
    FEED = "feed"
    TEXT = "text"
    OTHER = "other"


_ROOT = re.compile(
    rb"(?:\s++|<\?.*?>|<!--.*?-->|<!doctype\s++(?!html)[^>\[]*+(?:\[.*?\]\s*)?>)*+<(?:[\w.-]++:)?(!?[\w.-]+)",
    re.DOTALL,
)
_BY_ROOT = {
    **dict.fromkeys((b"!doctype", b"html", b"head", b"body"), Kind.HTML),
    **dict.fromkeys((b"urlset", b"sitemapindex"), Kind.SITEMAP),
    **dict.fromkeys((b"rss", b"feed"), Kind.FEED),
}
_STRAY_OUTPUT = re.compile(
    rb"(?:[^<]++|<(?!\?xml|html|body|pre|code|textarea|!doctype|urlset|sitemapindex|rss|feed))*+"
)
_HTML_TAG = re.compile(rb"<(?:html|body|title|meta|script|style|iframe|h1|div|font|table|a|b|br|p)[\s/>]")
_HTML_ELEMENT = re.compile(
    rb"title|meta|link|script|style|div|span|table|tbody|t[dhr]|[uod]l|li|h[1-6]|[abip]|br|img|form|center|font"
    rb"|section|article|main|nav|header"
)
_JSON_FEED = re.compile(rb'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org')
_BINARY = re.compile(rb"\A%pdf-|[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # WHATWG MIME Sniffing §7.1
_ASSET = re.compile(r"/_?(?:static|assets|dist|js|css|scripts|styles)/|[.-](?:min|bundle|[0-9a-f]{8,})\.\w+$")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")

_OFFICE, _OPEN_DOCUMENT = "vnd.openxmlformats-officedocument", "vnd.oasis.opendocument"
# Left out, because pages often end so: .ts, .rs, .sh, .org, .com and the like.
_EXTENSIONS = {
    "image": "png gif webp avif bmp heic jxl apng jpeg=jpg,jpeg,jfif tiff=tif,tiff svg+xml=svg,svgz "
    "x-icon=ico vnd.adobe.photoshop=psd",
    "audio": "wav flac aac opus mpeg=mp3 mp4=m4a ogg=ogg,oga midi=mid,midi x-ms-wma=wma",
    "video": "webm mp4=mp4,m4v mpeg=mpg,mpeg ogg=ogv quicktime=mov x-msvideo=avi x-matroska=mkv x-flv=flv "
    "x-ms-wmv=wmv 3gpp=3gp",
    "font": "woff woff2 ttf otf",
    "text": "css javascript=js,mjs",
    "application": "pdf zip rtf wasm epub+zip=epub postscript=ps,eps vnd.ms-fontobject=eot vnd.rar=rar "
    "x-tar=tar,tgz,tar.gz,tar.zst x-bzip2=bz2 x-xz=xz x-7z-compressed=7z java-archive=jar x-wheel+zip=whl "
    "x-iso9660-image=iso x-msdownload=exe,msi x-apple-diskimage=dmg vnd.android.package-archive=apk "
    "x-rpm=rpm vnd.debian.binary-package=deb x-bittorrent=torrent x-shockwave-flash=swf x-hwp=hwp,hwpx "
    "msword=doc vnd.ms-excel=xls vnd.ms-powerpoint=ppt,pps "
    f"{_OFFICE}.wordprocessingml.document=docx {_OFFICE}.spreadsheetml.sheet=xlsx "
    f"{_OFFICE}.presentationml.presentation=pptx {_OPEN_DOCUMENT}.text=odt {_OPEN_DOCUMENT}.spreadsheet=ods "
    f"{_OPEN_DOCUMENT}.presentation=odp",
}
"""By top-level type: `subtype=extension,...`, or one word where the two are the same."""

_TYPE_BY_EXTENSION = {
    extension: f"{family}/{entry.partition('=')[0]}"
    for family, entries in _EXTENSIONS.items()
    for entry in entries.split()
    for extension in entry.rpartition("=")[2].split(",")
}
_DOWNLOAD_TYPES = frozenset(_TYPE_BY_EXTENSION.values()) | {
    f"application/{subtype}"
    for subtype in ("javascript", "x-javascript", "ogg", "x-pdf", "x-zip-compressed", "x-rar-compressed")
}
_DOWNLOAD_FAMILIES = (
    *("image/", "audio/", "video/", "font/", "model/", "application/font-", "application/x-font-"),
    *(f"application/{_OFFICE}", f"application/{_OPEN_DOCUMENT}"),
)


def media_type(content_type: str) -> str:
    """In lower case and without parameters; "" if there is none."""
    essence = content_type.partition(";")[0].partition(",")[0].strip().partition(" ")[0].lower()
    return essence if "/" in essence else ""


def kind_of(content_type: str, body: bytes) -> Kind:
    label = media_type(content_type)
    body = below_warnings(body)
    start = _start(body)
    root = _root(start, label)
    kind = _BY_ROOT.get(root[1]) if root else None
    if root and root[1] == b"rdf" and b"purl.org/rss/" in start:
        kind = Kind.FEED
    if body.startswith(GZIP_MAGIC):
        is_sitemap = kind is Kind.SITEMAP or start.startswith((b"http://", b"https://"))
        return Kind.SITEMAP if is_sitemap else Kind.OTHER
    if kind:
        return kind
    if start.startswith((b"{", b"[")) and ("json" in label or _is_json(body)):
        return Kind.FEED if _JSON_FEED.search(start) or label == "application/feed+json" else Kind.JSON
    if label in _HTML_TYPES:
        is_data = root and start.startswith(b"<?xml") and not _HTML_ELEMENT.fullmatch(root[1])
        if is_data and b"<html" not in start and b"<body" not in start:
            return Kind.OTHER
        return _kind_of_supposed_html(start)
    if label.endswith(("/json", "+json")):
        return Kind.JSON
    if label in ("application/rss+xml", "application/atom+xml"):
        return Kind.FEED
    if is_download(label) or _BINARY.search(start):
        return Kind.OTHER
    if label in _VAGUE_TYPES and start.startswith(b"<") and not start.startswith(b"<?xml"):
        return Kind.HTML if _HTML_TAG.search(start) else Kind.TEXT
    is_text = label in _VAGUE_TYPES or label.startswith("text/")
    return Kind.TEXT if is_text and label != "text/xml" and not start.startswith(b"<?xml") else Kind.OTHER


def is_xml(content_type: str, body: bytes) -> bool:
    """Of a body that is not HTML."""
    start = _start(below_warnings(body))
    return start.startswith(b"<?xml") or (start.startswith(b"<") and media_type(content_type).endswith("xml"))


def download_type(url: str) -> str | None:
    """The media type that the path's extension promises, if it is that of a download."""
    if url.endswith((".html", "/")) and "?" not in url and ";" not in url:  # most links
        return None
    _, *extensions = urls.path(url).rpartition("/")[2].partition(";")[0].lower().rsplit(".", 2)
    if not extensions:
        return None
    if extensions[-1] in ("js", "mjs", "css") and not _ASSET.search(urls.path(url)):
        return None  # /wiki/Node.js is a page, and only the response can tell
    return _TYPE_BY_EXTENSION.get(extensions[-1]) or _TYPE_BY_EXTENSION.get(".".join(extensions))


def extensions(media_type: str) -> list[str]:
    """Those of a type of download, the usual one first."""
    return [extension for extension, kind in _TYPE_BY_EXTENSION.items() if kind == media_type]


def is_download(media_type: str) -> bool:
    """Whether the label alone rules out a page, feed or sitemap. Vague labels and gzip do not."""
    return media_type in _DOWNLOAD_TYPES or media_type.startswith(_DOWNLOAD_FAMILIES)


def _start(body: bytes) -> bytes:
    """The first bytes, unpacked, in lower case, readable as ASCII, without a mark or white space before."""
    start = body[:SNIFF_BYTES]
    if start.startswith(GZIP_MAGIC):
        try:
            start = below_warnings(zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, SNIFF_BYTES))
        except zlib.error:
            return b""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "replace").encode()
    return start.lstrip(codecs.BOM_UTF8 + b" \t\r\n").lower()


def _root(start: bytes, label: str) -> re.Match[bytes] | None:
    """The first tag, past whatever a script printed above what is plainly XML."""
    if not start.startswith((b"{", b"[")) and (stray := _STRAY_OUTPUT.match(start)):
        is_declared = label in _HTML_TYPES and start.startswith(b"<?xml", stray.end())
        is_loose = not start.startswith(b"<") or start.startswith((b"<br", b"<b>", b"<p>", b"<div"))
        if is_declared or (label.endswith("xml") and is_loose):
            return _ROOT.match(start, stray.end()) or _ROOT.match(start)
    return _ROOT.match(start)


def _kind_of_supposed_html(start: bytes) -> Kind:
    """Scripts label all that they print as HTML."""
    if start.startswith((b"%pdf-", b"\x89png", b"\xff\xd8\xff", b"gif87a", b"gif89a", b"pk\x03\x04")):
        return Kind.OTHER
    return Kind.TEXT if start.startswith((b"http://", b"https://")) and b"<" not in start else Kind.HTML


def _is_json(body: bytes) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True
