"""HTML bytes to a tree: mended where a flaw would swallow the page, refused where parsing would not end."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from mannerly.parse.nesting import check_nesting

_RAW_TEXT = (b"script", b"style", b"title", b"textarea", b"iframe", b"noembed", b"noframes", b"xmp")
_OPENER = re.compile(rb"<(?:!(?=--)|(?=[stinx])(%b)(?=[\s/>])[^<>]*+>)" % b"|".join(_RAW_TEXT))
_ANY_TAG = re.compile(rb"</?[a-z]|\Z")
_PAGE_TAG = re.compile(rb"</head>|<(?:body|main|div|h1|p|a)[\s>]|\Z")
_LONGEST_TITLE = 2000
_PAST_HEAD = re.compile(rb"</head>|<body[\s>]")


def parse(source: bytes, *, scripting: bool = False) -> LexborHTMLParser:
    """The tree of a document in UTF-8. Raises `TooDeep`."""
    lowered = source.lower()
    mended = _mended(source, lowered)
    check_nesting(lowered if mended is source else mended.lower())
    # With events, every <option> would cost a walk through its <select>.
    return LexborHTMLParser(mended, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)


def _mended(source: bytes, lowered: bytes) -> bytes:
    """Close each comment and raw-text element that would otherwise take the markup after it for text."""
    pieces = []
    copied = at = 0
    closes: dict[bytes, int] = {}  # where each closer next stands, so that no stretch is searched twice
    while opener := _OPENER.search(lowered, at):
        name, at = opener[1], opener.end()
        closer = b"</" + name if name else b"-->"
        close = closes.get(closer, 0)
        if 0 <= close < at:
            close = closes[closer] = lowered.find(closer, at)
        end = _missing_end(lowered, opener, close)
        if end is None:
            at = close
        else:
            pieces += [source[copied:end], closer + b">" if name else b"<!---->"]
            copied = at = end
    return b"".join([*pieces, source[copied:]]) if pieces else source


def _missing_end(lowered: bytes, opener: re.Match[bytes], close: int) -> int | None:
    """Where the element was meant to end, if that is not at `close`, the next closer of its name."""
    name, start = opener[1], opener.end()
    is_self_closed = opener[0].endswith(b"/>")
    if close < 0:
        is_open = True
    elif is_self_closed or name in (b"style", b"iframe"):
        is_open = lowered.find(b"<" + name, start, close) >= 0  # the closer is a later element's
    elif name == b"title":
        is_open = close - start > _LONGEST_TITLE or bool(_PAST_HEAD.search(lowered, start, close))
    else:
        is_open = False
    if not is_open:
        return None
    if is_self_closed:
        return start
    next_tag = (_PAGE_TAG if name == b"script" else _ANY_TAG).search(lowered, start)
    return next_tag.start() if next_tag else None
