"""Where a document says what its charset is. The labels come back as written, known or not."""

import re
from collections.abc import Iterator

MAX_META_OFFSET = 65_536
_PRESCAN_BYTES = 1024

_ATTRIBUTE = rb"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?+"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_MARKUP = re.compile(
    rb"<!(?=--).*?(?:-->|\Z)"
    rb"|<(?P<tag>/?[a-z][^\s/>]*+)(?P<attributes>(?:[\s/]++|" + _ATTRIBUTE + rb")*+)(?P<end>>?)"
    rb"|<[!/?][^>]*+",
    re.DOTALL,
)
_IN_CONTENT = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""")
_IN_HEADER = re.compile(r"""charset\s*+=[\s"']*+([^\s;,"']+)""", re.IGNORECASE)
_IN_XML = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")


def charset_parameter(content_type: str) -> str:
    match = _IN_HEADER.search(content_type)
    return match[1] if match else ""


def xml_label(body: bytes) -> str:
    match = _IN_XML.match(body, 0, _PRESCAN_BYTES)
    return match[1].decode() if match else ""


def meta_labels(body: bytes) -> Iterator[str]:
    """HTML's prescan (§13.2.3.2), carried on past its 1,024 bytes because browsers heed a later tag too."""
    for length in (_PRESCAN_BYTES, MAX_META_OFFSET):  # most pages need only the first
        yield from _labels_in(body[:length].lower())


def _labels_in(source: bytes) -> Iterator[str]:
    last_mention = source.rfind(b"charset")
    at = 0
    while at < last_mention and (markup := _MARKUP.search(source, at)):
        at = markup.end()
        if markup["tag"] == b"meta" and markup["end"]:
            if label := _label(markup["attributes"]):
                yield label.decode("latin-1")
        elif markup["tag"] in (b"script", b"style") and at > _PRESCAN_BYTES:
            at = source.find(b"</" + markup["tag"], at)  # a later tag counts only if it is an element
            if at < 0:
                return


def _label(attributes: bytes) -> bytes:
    values = {name: b"".join(value) for name, *value in reversed(_ATTRIBUTES.findall(attributes))}
    if b"charset" in values:
        return values[b"charset"]
    match = _IN_CONTENT.search(values.get(b"content", b""))
    return b"".join(match.groups(b"")) if match and values.get(b"http-equiv") == b"content-type" else b""
