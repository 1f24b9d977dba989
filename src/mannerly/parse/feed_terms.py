"""The RSL terms that an RSS or Atom feed states for its entries."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from mannerly.parse.media import download_type
from mannerly.parse.xml_repair import root_of

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_NAMESPACE = "https://rslstandard.org/rsl"
_CONTENT = f"{{{_NAMESPACE}}}content"
_MEDIA = "{http://search.yahoo.com/mrss/}content"


def terms_of_entries(feed: str, count: int) -> list[bytes]:
    """An RSL document for each of the `count` entries, or nothing. `feed` starts at its root element."""
    if _NAMESPACE not in feed:
        return [b""] * count
    root = root_of(feed.encode())
    if root is None:
        return [b""] * count
    entries = list(root.iter("{*}item", "{*}entry"))
    if len(entries) != count:  # broken markup: nothing tells whose terms are whose, so their `url` decides
        return [_document(_detach_contents(root))] * count
    of_feed = [*root.iterfind(_CONTENT), *root.iterfind(f"{{*}}channel/{_CONTENT}")]
    of_entries = [_of_page(entry) for entry in entries]
    _detach_contents(root)
    shared = _document(of_feed)
    return [_document(own) or shared for own in of_entries]


def _detach_contents(root: "Element") -> list["Element"]:
    """One that is left open holds those after it, which would be written again at each level."""
    contents = list(root.iterdescendants(_CONTENT))
    for content in reversed(contents):
        if (parent := content.getparent()) is not None:
            parent.remove(content)
    return contents


def _of_page(entry: "Element") -> list["Element"]:
    """Those that are not for a picture or another file. They hold however the entry spells its link."""
    files = {one.get("url") for one in entry.iter("{*}enclosure", _MEDIA, "{*}thumbnail")}
    files |= {one.get("href") for one in entry.iterfind("{*}link[@rel='enclosure']")}
    links = {(one.get("href") or one.text or "").strip() for one in entry.iterfind("{*}link")} - files
    contents = [
        one
        for one in entry.iterfind(_CONTENT)
        if (url := one.get("url", "")) in links or not (url in files or download_type(url))
    ]
    for content in contents:
        content.set("url", "")
    return contents


def _document(contents: Iterable["Element"]) -> bytes:
    from lxml import etree

    inner = b"".join(etree.tostring(content, with_tail=False) for content in contents)
    return inner and b"<rsl>%b</rsl>" % inner
