"""The URL of the next page in an API's response."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mannerly.parse import urls
from mannerly.parse.pagers.envelope import Member, envelope_of
from mannerly.parse.pagers.moves import Way, move

_NEXT = re.compile(r"next(?:page|records|results)?(?:url|uri|link|href|path)?")
_TARGET = ("href", "url", "uri", "link")
_URL = re.compile(r"https?://|\.{0,2}/|[\w./-]*\?[^=]+=")
_BASE64 = re.compile(r"/(?=.*[A-Z])[A-Za-z0-9+/]{11,}={0,2}")


@dataclass(frozen=True, slots=True)
class NextUrl:
    url: str
    path: str
    """For `paginate = { by = "next", path = ... }`."""


def find_next_url(response: object, url: str) -> NextUrl | None:
    """`response` is the decoded body that `url` gave."""
    envelope = envelope_of(response)
    for member in envelope.members:
        for path, href in _links(member):
            found = urls.resolve(href, url) if isinstance(href, str) and is_url(href) else None
            # Without a list this may be one thing that names its neighbour.
            if found and (
                envelope.items is not None or move(url, found).way in (Way.PAGE, Way.OFFSET, Way.TOKEN)
            ):
                return NextUrl(found, path)
    return None


def is_url(text: str) -> bool:
    """As opposed to a cursor, which may start with a slash too."""
    return bool(_URL.match(text)) and not (
        _BASE64.fullmatch(text) and (text.count("/") == 1 or text[-1] == "=")
    )


def _links(member: Member) -> Iterator[tuple[str, object]]:
    if _NEXT.fullmatch(member.name) or (member.name in _TARGET and _NEXT.fullmatch(member.within)):
        yield member.path, member.value
    elif member.name in ("link", "links") and isinstance(member.value, list):
        for link in member.value:
            for key in ("rel", "relation") if isinstance(link, dict) else ():
                if link.get(key) == "next" and link.get("method") != "POST":
                    yield from (
                        (f"{member.path}[?@.{key}=='next'].{name}", link.get(name)) for name in _TARGET
                    )
