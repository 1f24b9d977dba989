"""XML as sites really write it, made fit for lxml. No DTD is read, so no entity is fetched or expanded."""

import re
from html import escape
from html.entities import html5
from typing import TYPE_CHECKING

from mannerly.parse.charsets import decode
from mannerly.parse.script_warnings import without_warnings
from mannerly.regexes import lazy_regex

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

NOT_IN_XML = lazy_regex(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_PROLOG = lazy_regex(r"(?:[^<]++|<\?.*?>|<!--.*?-->|<!(?i:doctype)[^>\[]*+(?:\[.*?\]\s*)?>)*+", re.DOTALL)
_NUMBERED = r"&#(?:x([0-9A-Fa-f]{1,8})|([0-9]{1,8}));"
_CDATA_OR_AMPERSAND = lazy_regex(
    rf"(?P<cdata><!\[CDATA\[.*?(?:\]\]>|\Z))|(?P<numbered>(?:{_NUMBERED})++)|&(?P<name>\w++;)?", re.DOTALL
)


def repaired(body: bytes, content_type: str = "") -> bytes:
    """In UTF-8, from its root element on."""
    text = without_warnings(decode(body, content_type, html=False)[0])
    prolog = _PROLOG.match(text)
    return _CDATA_OR_AMPERSAND.sub(
        _escaped, NOT_IN_XML.sub("", text[prolog.end() if prolog else 0 :])
    ).encode()


def recover(source: bytes) -> tuple["Element | None", str | None]:
    """The root of what `repaired` gave, and its first flaw."""
    from lxml import etree

    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(source, parser)
    except etree.XMLSyntaxError:
        return None, None
    flaws = parser.error_log.filter_from_fatals()
    return root, next((flaw.message.strip() for flaw in flaws), None)


def root_of(body: bytes) -> "Element | None":
    return recover(repaired(body))[0]


def _escaped(found: re.Match[str]) -> str:
    """A bare ampersand, an entity of HTML or a run of numbered characters, as XML has it."""
    if not found["numbered"]:
        return found["cdata"] or escape(html5.get(found["name"] or "", found[0]))
    # Java and .NET write an emoji as two surrogates, of which lxml makes a text that it cannot give back.
    numbers = (
        int(in_hex, 16) if in_hex else int(digits) for in_hex, digits in re.findall(_NUMBERED, found[0])
    )
    text = "".join(chr(number) if number <= 0x10FFFF else "\ufffd" for number in numbers)
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return "".join(f"&#{ord(character)};" for character in NOT_IN_XML.sub("", text))
