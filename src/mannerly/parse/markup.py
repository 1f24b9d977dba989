"""HTML bytes to a tree: repaired where a flaw would swallow the page, refused where parsing would not end.

Some markup takes the HTML parsing algorithm quadratic time or memory. The limits on it are checked by
following the parser's stack roughly, in linear time. That costs more than a parse, so a page is spared if
it is too small to do harm however its tags are arranged.
"""

import re
from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from mannerly.errors import MannerlyError

MAX_DEPTH = 5000
MAX_ATTRIBUTES = 2000
MAX_REOPENED = 250_000
"""How often in all the parser may have to reopen formatting tags that were left unclosed."""

_HARMLESS_TAGS = 15_000
_HARMLESS_TAG_BYTES = 40_000
_FEW_FORMATS = 16  # a long page inside a few <font> tags is only old-fashioned

_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
_INLINE = _FORMATTING | {b"span", b"a", b"label"}
_VOID = frozenset(b"area base br col embed frame hr img input link meta param source track wbr".split())
_CLOSED_BY_NEXT = {
    **dict.fromkeys((b"td", b"th", b"tr"), (b"table",)),
    **dict.fromkeys((b"dd", b"dt"), (b"dl",)),
    **dict.fromkeys((b"option", b"optgroup"), (b"select",)),
    b"li": (b"ul", b"ol"),
    b"p": (b"table", b"button"),
    b"a": (b"table", b"div"),
}
"""Elements that end at the next of their name, unless one of these was opened in between."""

_RAW_TEXT = (b"script", b"style", b"title", b"textarea", b"iframe", b"noembed", b"noframes", b"xmp")
_OPENER = re.compile(rb"<(?:!(?=--)|(?=[stinx])(%b)(?=[\s/>])[^<>]*+>)" % b"|".join(_RAW_TEXT))
_ANY_TAG = re.compile(rb"</?[a-z]|\Z")
_PAGE_TAG = re.compile(rb"</head>|<(?:body|main|div|h1|p|a)[\s>]|\Z")
_LONGEST_TITLE = 2000
_PAST_HEAD = re.compile(rb"</head>|<body[\s>]")


def _closed_inline(depth: int) -> bytes:
    """After its "<": an inline element that is closed, as is all in it. It leaves the stack as it was."""
    inside = rb"[^<]*+" if depth == 1 else rb"[^<]*+(?:<%b[^<]*+){0,50}" % _closed_inline(depth - 1)
    return rb"(?P<in%d>span|a|code|em|strong|b|i)(?:\s[^>]{0,1000}+)?>%b</(?P=in%d)>" % (depth, inside, depth)


_TAG = re.compile(
    rb"<(?:%b|!(?=--).*?(?:-->|\Z)|script[\s/>].*?(?:</script|\Z)|style[\s/>].*?(?:</style|\Z)"
    rb"|(?P<end>/?)(?P<name>[a-z][^\s/>]*+)(?P<attributes>[^>]*+))" % _closed_inline(depth=3),
    re.DOTALL,
)
_FORMATTING_TAG = re.compile(rb"<(?=[bcefinstu])(?:%b)[\s/][^>]*+" % b"|".join(sorted(_FORMATTING)))
_ATTRIBUTE = re.compile(rb"""[^\s/="']++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")


class TooDeep(MannerlyError, ValueError):
    """Markup past one of the limits."""


def check_nesting(lowered: bytes) -> None:
    """Raise `TooDeep` if this document, given in lower case, is not fit to be parsed."""
    if _is_harmless(lowered):
        return
    elements = _OpenElements()
    for tag in _TAG.finditer(lowered):
        is_end, name, attributes = tag.group("end", "name", "attributes")
        if name is None:  # a closed inline element, a comment, a script or a style
            continue
        if len(attributes) > 2 * MAX_ATTRIBUTES and len(_ATTRIBUTE.findall(attributes)) > MAX_ATTRIBUTES:
            raise TooDeep(f"a tag has more than {MAX_ATTRIBUTES} attributes")
        if is_end:
            elements.end(name)
        elif name not in _VOID:
            elements.start(name, attributes)


def parse(source: bytes, *, scripting: bool = False) -> LexborHTMLParser:
    """The tree of a document in UTF-8. Raises `TooDeep`."""
    lowered = source.lower()
    repaired = _repaired(source, lowered)
    check_nesting(lowered if repaired is source else repaired.lower())
    # With events, every <option> would cost a walk through its <select>.
    return LexborHTMLParser(repaired, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)


def _is_harmless(lowered: bytes) -> bool:
    tags = lowered.count(b"<")
    if tags > _HARMLESS_TAGS:
        return False
    could_reopen_much = (tags // 2) ** 2 > MAX_REOPENED
    if could_reopen_much and len(set(_FORMATTING_TAG.findall(lowered))) * tags > MAX_REOPENED:
        return False
    step = _HARMLESS_TAG_BYTES // 2  # a longer tag covers one whole step
    return all(lowered.find(b">", at, at + step) >= 0 for at in range(0, len(lowered) - step, step))


class _OpenElements:
    def __init__(self) -> None:
        self._stack: list[bytes] = []
        self._depths: defaultdict[bytes, list[int]] = defaultdict(list)
        self._formats: defaultdict[bytes, set[bytes]] = defaultdict(set)  # unclosed ones, by attributes
        self._format_count = self._reopened = 0

    def start(self, name: bytes, attributes: bytes) -> None:
        if attributes.endswith(b"/") and (self._depths[b"svg"] or name == b"svg"):
            return
        depths = self._depths[name]
        if name in _FORMATTING:
            self._format_count += attributes not in self._formats[name]
            self._formats[name].add(attributes)
        elif name == b"td":  # a cell starts afresh
            self._formats.clear()
            self._format_count = 0
        if depths and name in _CLOSED_BY_NEXT and not self._has_above(depths[-1], _CLOSED_BY_NEXT[name]):
            self._close(depths[-1])
        depths.append(len(self._stack))
        self._stack.append(name)
        if len(self._stack) > MAX_DEPTH:
            raise TooDeep(f"elements are nested more than {MAX_DEPTH} deep")

    def end(self, name: bytes) -> None:
        if formats := self._formats.get(name):
            formats.pop()
            self._format_count -= 1
        depths = self._depths.get(name)
        if depths and (name not in _INLINE or self._stack[-1] in _INLINE):  # no inline tag closes a block
            self._close(depths[-1])

    def _has_above(self, depth: int, names: tuple[bytes, ...]) -> bool:
        return any(self._depths[name] and self._depths[name][-1] > depth for name in names)

    def _close(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._depths[self._stack.pop()].pop()
        self._reopened += self._format_count
        if self._format_count > _FEW_FORMATS and self._reopened > MAX_REOPENED:
            raise TooDeep(f"unclosed formatting tags would be reopened more than {MAX_REOPENED:,} times")


def _repaired(source: bytes, lowered: bytes) -> bytes:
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
