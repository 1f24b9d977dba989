"""Bytes to text, by the WHATWG Encoding standard.

The clues, in a browser's order: a byte order mark, the header, the document's own declaration. One that the
bytes contradict gives way to the next, and a guess comes last. Nothing here raises on any body.
"""

import codecs
import locale
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from urllib.parse import quote_from_bytes

from webencodings import lookup

from mannerly.parse.declarations import charset_parameter, meta_labels, xml_label
from mannerly.parse.guess import has_lone_accents, likeliest

UTF_8, WESTERN = "utf-8", "windows-1252"

# Shares of unreadable characters. Text in another encoding, read as UTF-8, loses about two thirds.
_TOLERABLE_IN_DECLARED_UTF_8 = 0.5
_TOLERABLE_IN_UTF_8 = 0.25
_TOLERABLE_IN_LEGACY = 0.1

_BOMS = {codecs.BOM_UTF8: UTF_8, codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_UNMARKED_UTF_16 = {b"<\0": "utf-16le", b"\0<": "utf-16be"}
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}  # webencodings knows the others
# A declaration that could be read as ASCII is not in UTF-16, whatever it says.
_MEANT_IN_DOCUMENT = {"utf-16le": UTF_8, "utf-16be": UTF_8, "x-user-defined": WESTERN}
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]+")


def decode(body: bytes, content_type: str = "", *, html: bool = True) -> tuple[str, str]:
    """The text, and the WHATWG name of the encoding that the document goes by.

    That is the one that read it, unless every declaration was wrong. Then it is still the first of them,
    because browsers send the page's queries in it.
    """
    for bom, name in _BOMS.items():
        if body.startswith(bom):
            return _read(body[len(bom) :], name), name
    failed = []
    for name in _declared(body, content_type, html):
        if name not in failed:
            text = _read_if_right(body, name)
            if text is not None:
                return text, name
            failed.append(name)
    text, name = _guess(body, failed)
    if failed:
        return text, failed[0]
    return text, WESTERN if html and body.isascii() and name == UTF_8 else name


def to_utf8(body: bytes, content_type: str = "", *, html: bool = True) -> tuple[bytes, str]:
    """As `decode`, for a parser that takes UTF-8. The usual body is passed on as it is."""
    if body.isascii() and b"\0" not in body and b"\x1b" not in body:  # not UTF-16 or ISO-2022
        return body, next(_declared(body, content_type, html), WESTERN if html else UTF_8)
    is_declared = next(_declared(body, content_type, html), None) == UTF_8
    if is_declared and not body.startswith(codecs.BOM_UTF8) and _is_utf8(body):
        return body, UTF_8
    text, name = decode(body, content_type, html=html)
    return text.encode(), name


def stream_decoder(start: bytes) -> codecs.IncrementalDecoder:
    """For XML or text that begins so. Stray bytes in UTF-8 come out surrogate-escaped."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return codecs.getincrementaldecoder("utf-16")("replace")
    name = next(_declared(start, "", html=False), UTF_8)
    if name == UTF_8:
        return codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    return _codec(name).incrementaldecoder("replace")


def codec_name(label: str) -> str:
    """Python's name for the encoding that a user means. Raises ValueError if there is none."""
    name = _name(label)
    try:
        codec = _codec(name).name if name else codecs.lookup(label).name
        "".encode(codec)  # refuses what is no text encoding, like base64
        if codec in ("x-user-defined", "replacement"):  # nor are these, which some libraries register
            raise LookupError(codec)
    except (LookupError, ValueError):
        raise ValueError(f'{label!r} is not an encoding; write one like "cp1250" or "shift_jis"') from None
    return codec


def file_code_page(sample: bytes) -> str:
    """Python's name for the likeliest code page of a user's file, which has fewer letters than a page."""
    own = locale.getencoding()
    if own.startswith("cp") and own != "cp65001" and "\ufffd" not in sample.decode(own, "replace"):
        return own
    name = WESTERN if has_lone_accents(sample) else decode(sample, html=False)[1]
    return "cp950" if name == "big5" else codec_name(name)  # Windows has Big5 without Hong Kong's additions


def encode_query(query: str, encoding: str) -> str:
    """`query` with its non-ASCII characters escaped as a browser does on a page in that encoding."""
    if encoding.startswith("utf-"):
        return query
    codec = _codec(encoding)

    def escaped(run: re.Match[str]) -> str:
        return quote_from_bytes(codec.encode(run[0], "xmlcharrefreplace")[0], safe="@[\\]^`{|}")

    return _BEYOND_ASCII.sub(escaped, query)


def _declared(body: bytes, content_type: str, html: bool) -> Iterator[str]:
    if name := _name(charset_parameter(content_type)):
        yield name
    if name := _UNMARKED_UTF_16.get(body[:2]):
        yield name
    for label in meta_labels(body) if html else ():
        if name := _name(label):
            yield _MEANT_IN_DOCUMENT.get(name, name)
            break
    if name := _name(xml_label(body)):
        yield _MEANT_IN_DOCUMENT.get(name, name)


@lru_cache(maxsize=256)
def _name(label: str) -> str | None:
    encoding = lookup(label) if label.isascii() else None
    return str(encoding.name) if encoding and encoding.name != "replacement" else None


@cache
def _codec(name: str) -> codecs.CodecInfo:
    codec: codecs.CodecInfo = lookup(name).codec_info
    return codecs.lookup(_SUPERSETS[name]) if name in _SUPERSETS else codec


def _read(body: bytes, name: str) -> str:
    return _codec(name).decode(body, "replace" if name.startswith("utf-") else "mannerly-replace")[0]


def _read_if_right(body: bytes, name: str) -> str | None:
    """None if the bytes contradict the name. A few stray ones do not make a page in UTF-8 anything else."""
    if name.startswith("utf-16") and b"\0" not in body and b"<" in body[:8]:
        return None
    try:
        return _codec(name).decode(body, "strict")[0]
    except UnicodeDecodeError:
        text = _read(body, name)
    return text if _damage(text) <= (_TOLERABLE_IN_DECLARED_UTF_8 if name == UTF_8 else 0) else None


def _damage(text: str) -> float:
    """The share of the characters beyond ASCII that could not be read."""
    lost = text.count("\ufffd")
    return lost and lost / (len(text) - len(text.encode("ascii", "ignore")))


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def _guess(body: bytes, failed: list[str]) -> tuple[str, str]:
    """UTF-8, which is seldom valid by chance; a declaration that nearly fitted; or what statistics say."""
    if b"\x1b$B" in body and body.isascii():
        return _read(body, "iso-2022-jp"), "iso-2022-jp"
    if _damage(text := _read(body, UTF_8)) <= _TOLERABLE_IN_UTF_8:
        return text, UTF_8
    for name in failed:
        if not name.startswith("utf-") and _damage(text := _read(body, name)) <= _TOLERABLE_IN_LEGACY:
            return text, name
    name = likeliest(body)
    return _read(body, name), name


def _replace(error: UnicodeError) -> tuple[str, int]:
    """Read the bytes that browsers know and Python's codecs do not; mark the others as lost."""
    assert isinstance(error, UnicodeDecodeError)
    byte, pair = error.object[error.start], error.object[error.start : error.start + 2]
    if error.encoding == "charmap" and 0x80 <= byte <= 0x9F:
        return chr(byte), error.start + 1
    if error.encoding == "gb18030" and byte == 0x80:
        return "€", error.start + 1
    if error.encoding == "euc_jp" and len(pair) == 2 and min(pair) >= 0xA1 and max(pair) <= 0xFE:
        return _windows_japanese(pair), error.start + 2
    if error.encoding == "big5hkscs" and len(pair) == 2 and 0xA1 <= byte <= 0xA3 and pair[1] >= 0xA1:
        return pair.decode("cp950", "replace")[0], error.start + 2
    return "\ufffd", error.end


def _windows_japanese(pair: bytes) -> str:
    """An EUC-JP character from the rows that Windows added, such as ①, by way of its Shift_JIS bytes."""
    lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
    shifted = bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])
    return shifted.decode("cp932", "replace")[0]


codecs.register_error("mannerly-replace", _replace)
