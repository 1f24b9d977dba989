"""Which licence links in a page's body are the page's own.

Most credit a photo, or come up in an article about licences. A link counts only if its place or its words
tie it to the page, and nothing ties it to another work.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page
from mannerly.rules.rights.spdx import SOFTWARE_LICENSES, recognise
from mannerly.text import quotable

MAX_ANCHORS = 40  # counted from the foot of the page
MAX_ANCESTORS = 12
CONTEXT = 160  # characters on each side of a link

_CANDIDATES = 'a[href*="creativecommons.org/" i], a[href][rel~="license" i]'
_SOFTWARE_CANDIDATES = 'a[href*="licen" i], a[href*="/MPL/" i], a[href*="/legal/epl" i]'
_BLOCKS = {"p", "div", "li", "td", "dd", "footer", "section", "article", "aside", "main", "address", "body"}
_WHOLE_PAGE = {"article", "main", "body", "html"}  # their classes describe the layout
_INSETS = {"figure", "figcaption", "picture", "blockquote", "caption"}
_INSET_CLASS = re.compile(r"caption|photo|gallery|(?:image|img|media).?credit|leaflet|(?<![\w-])comments?\b")
_FOOTER_CLASS = re.compile(r"footer|contentinfo|colophon|copyright|licen[cs]e")
_OTHER_WORK = re.compile(
    r"\b(?:photo\w*|fotos?|images?|imagen|pictures?|bild|illustrations?|icons?|logos?|fonts?|emojis?|maps?"
    r"|videos?|music|themes?|templates?|design\w*|artwork|flickr|unsplash|wikimedia|openstreetmap)\b"
    r"|[图圖照][片像源]|[摄攝]影|[图圖][标標]|写真|画像|사진|이미지|아이콘"
)
_THIS_WORK = re.compile(
    r"\b(?:this|our) (?:work|page|(?:web ?)?site|article|post|blog|wiki|book|document\w*)\b"
    r"(?! (?:uses|includes|contains|incorporates)\b)"
    r"|\b(?:texts?|contents?|articles|posts|documentation|docs)"
    r"(?: (?:and|&) \w+)? (?:is|are|licen[cs]ed|under)\b"
    r"|\bopen.access article\b|\bdieses werk\b|\bcette (?:œuvre|oeuvre)\b|\besta obra\b"
    r"|本(?:文|站|作品|[网網]站|博客|[页頁])|この(?:作品|記事|サイト)|이 (?:저작물|글|문서|사이트)"
)
_UNDER = re.compile(r"\b(?:under|licen[cs]ed|unter|sous|bajo)\b|[采採]用|[许許]可|授[权權]|提供|따라|이용")
_BYLINE = re.compile(r"(?<!cc )(?<!cc-)\bby\b|\b(?:via|source|credits?|courtesy|adapted)\b")
_SENTENCE_END = re.compile(r"[.!?]\s|[。|]")


def license_anchors(page: Page) -> Iterator[tuple[str, str]]:
    """Where each of the page's own licence links stands, and its URL."""
    for anchor in page.tree.css(_CANDIDATES)[-MAX_ANCHORS:]:
        href = anchor.attributes["href"]
        url = href and page.resolve(href)
        if url and (_marked(anchor) or recognise(url)) and (where := _place(anchor)):
            yield where, url


def software_license(page: Page) -> str | None:
    """The last link to a common software licence, in words. It may be for the code, or the site's engine."""
    for anchor in reversed(page.tree.css(_SOFTWARE_CANDIDATES)[-MAX_ANCHORS:]):
        url = page.resolve(anchor.attributes["href"] or "")
        if url and (spdx := recognise(url)) in SOFTWARE_LICENSES:
            return quotable(f"{spdx} ({url})")
    return None


def _place(anchor: LexborNode) -> str | None:
    ancestors = _ancestors(anchor)
    parts = [node for node in ancestors if node.tag not in _WHOLE_PAGE]
    if any(map(_is_inset, parts)):
        return None
    block = next((node for node in ancestors if node.tag in _BLOCKS), anchor)
    before, after = _words_around(anchor, block)
    sentence = f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after)[0]}"
    subject, other = _THIS_WORK.search(sentence), _OTHER_WORK.search(sentence)
    if subject and other and sentence[other.end() : subject.start()] not in ("", " and ", " & "):
        return None  # "The photo on this page is under …"
    claimed = subject and _UNDER.search(sentence)
    if not claimed and _OTHER_WORK.search(f"{before} {after}"):
        return None
    if any(node.tag == "footer" or _FOOTER_CLASS.search(_labels(node)) for node in parts):
        return "link in the footer"
    if claimed or (_marked(anchor) and not _BYLINE.search(sentence) and not _shows_a_picture(block)):
        return "link in the page"
    return None


def _shows_a_picture(block: LexborNode) -> bool:
    """A licence's own badge is no picture."""
    return block.css_first('img:not(a[rel~="license" i] > img, [src*="creativecommons"])') is not None


def _marked(anchor: LexborNode) -> bool:
    return "license" in (anchor.attributes.get("rel") or "").lower().split()


def _ancestors(anchor: LexborNode) -> list[LexborNode]:
    nodes = [anchor]
    while len(nodes) <= MAX_ANCESTORS and (parent := nodes[-1].parent) and parent.is_element_node:
        nodes.append(parent)
    return nodes


def _is_inset(node: LexborNode) -> bool:
    about_another = (node.attributes.get("about") or "#")[0] != "#"  # RDFa
    return node.tag in _INSETS or about_another or bool(_INSET_CLASS.search(_labels(node)))


def _labels(node: LexborNode) -> str:
    return " ".join(node.attributes.get(name) or "" for name in ("id", "class", "role")).lower()


def _words_around(anchor: LexborNode, block: LexborNode) -> tuple[str, str]:
    """The text of the block on either side of the link, in lower case."""
    before = after = ""
    for node in _ancestors(anchor):
        if node.mem_id == block.mem_id:
            break
        before = "".join(reversed(list(_texts(node, "prev")))) + before
        after += "".join(_texts(node, "next"))
    return " ".join(before.lower().split())[-CONTEXT:], " ".join(after.lower().split())[:CONTEXT]


def _texts(node: LexborNode, direction: str) -> Iterator[str]:
    """The text of a node's neighbours, as far as the next block."""
    for _ in range(CONTEXT):
        node = getattr(node, direction)
        if node is None or node.tag in _BLOCKS:
            return
        yield " " if node.tag in ("br", "script", "style") else node.text()
