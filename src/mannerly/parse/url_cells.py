"""What a cell of a saved list holds: URLs, a heading for them, or neither."""

import re
from itertools import takewhile

from mannerly.parse.urls import from_user

COMMENT = re.compile(r"\s*(?:#(?![,;\t]|$|N/A|[A-Z/0]+[!?])|//\s|```)")
"""A "#" alone may name a column, and "#N/A" is a formula that failed."""
WITH_SCHEME = re.compile(r"https?://", re.IGNORECASE)

_BARE_HOST = re.compile(
    r"(?://)?(?:(?:[\w-]++\.)++(?!(?:pdf|csv|tsv|txt|html?|xlsx?|docx?|jpe?g|png|gif|xml|json|php)\b)"
    r"(?:[^\W\d_]{2,}|xn--[\w-]+)\.?|localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+[.)])\s+")
_LINK_MARKUP = re.compile(r'\[[^\]]*\]\((\S+)\)$|=HYPERLINK\("([^"]+)"', re.IGNORECASE)
_FILE_WITH_SPACES = re.compile(
    r"https?://[^/\s]+/[^:]*\.(?:pdf|html?|docx?|xlsx?|csv|txt|zip)", re.IGNORECASE
)
_HEADINGS = (  # the surest first
    re.compile(r"(?:page |start )?ur[li]s?"),
    re.compile(
        r"links?|href|loc|web ?(?:site|page|address)?s?|home ?page|domains?|hosts?|sites?|address"
        r"|网址|链接|주소|リンク|ссылка|lien|enlace"
    ),
    re.compile(r"(?!image|img|photo|logo|thumb|icon).{0,30}(?:url|link)"),
)


def urls_in(cell: str) -> list[str]:
    """The URLs of a cell that holds nothing else, but for a bullet, link markup, quotes or a comment."""
    text = _BULLET.sub("", cell.strip().strip("\u200b\ufeff"))
    if markup := _LINK_MARKUP.match(text):
        text = markup[1] or markup[2]
    words = text.split()
    if len(words) > 1:
        words = [word.rstrip(",;") for word in takewhile(lambda word: not word.startswith("#"), words)]
        if _FILE_WITH_SPACES.fullmatch(text) and " #" not in text:
            words = [text]
    urls = []
    for word in words:
        is_wrapped = word[:1] in "<\"'\u201c\u2018" and word[-1:] in ">\"'\u201d\u2019"
        bare = word[1:-1] if is_wrapped else word
        if not (WITH_SCHEME.match(bare) or _BARE_HOST.match(bare)):
            return []
        try:
            urls.append(from_user(bare))
        except ValueError:
            return []
    return urls


def url_columns(header: list[str]) -> list[int]:
    """The columns whose headings promise URLs, the likeliest first."""
    names = [cell.strip(' ":').lower().replace("_", " ") for cell in header]
    return [column for heading in _HEADINGS for column, name in enumerate(names) if heading.fullmatch(name)]
