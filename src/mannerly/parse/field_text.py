"""An HTML element's text as a field holds it: what a reader sees, on one line."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mannerly.regexes import lazy_regex

CURRENCY = lazy_regex(r"[$£¥¢฿₠-₿円元]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč|lei|руб)\b")

_UNSEEN = frozenset({"script", "style", "template", "noscript", "rt", "rp", "rtc"})
_HIDING_STYLE = lazy_regex(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_INLINE = lazy_regex(
    r"a|abbr|b|bd[io]|big|cite|code|data|del|dfn|em|font|i|ins|kbd|label|mark|nobr|q|rb|ruby|s|samp|small"
    r"|span|strike|strong|su[bp]|time|tt|u|var|wbr|.*-.*"
)
_CENTS_NAME = lazy_regex(r"(?<![a-z])(?:cents?|fraction|decimals?|pence)(?![a-z])", re.IGNORECASE)
_EDGE, _RAISED, _CENTS = "\0", "\0^\0", "\0¢\0"  # the parser leaves a NUL in no text
_BEFORE_CENTS = lazy_regex(
    r"(?<![\d.,])(\d[\d.,']{0,20})(?<=\d)[\0\s]*?\0([¢^])\0[\0\s]*+(?=(\d{1,3})(?![.,]?\d))"
)
_MARKS = lazy_regex(r"\0[¢^]\0")
_BETWEEN_DIGITS = lazy_regex(r"(?<=\d)\0++(?=\d)")


def field_text(root: LexborNode, *, as_number: bool = False, decimal: str | None = None) -> str:
    """`root` itself is read even if it is hidden. In a number or a price, two elements' digits never join."""
    text = "".join(_pieces(root))
    if _EDGE in text:
        is_price = bool(CURRENCY.search(text))
        text = _BEFORE_CENTS.sub(lambda found: _with_mark(found, is_price, decimal), text)
        text = _MARKS.sub(_EDGE, text)
        text = (_BETWEEN_DIGITS.sub(" ", text) if as_number or is_price else text).replace(_EDGE, "")
    return " ".join(text.split())


def is_hidden(node: LexborNode) -> bool:
    """By its own markup. No style sheet is read."""
    attributes = node.attrs
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    return "style" in attributes and bool(_HIDING_STYLE.search(attributes["style"] or ""))


def _pieces(root: LexborNode) -> Iterator[str]:
    """The texts, with a space at the edges of a block and `_EDGE` at those of an inline element."""
    pending: list[LexborNode | str] = [*reversed([*root.iter(include_text=True)])]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield node.text_content or ""
        elif node.is_element_node and (tag := node.tag or "") not in _UNSEEN and not is_hidden(node):
            edge = _EDGE if _INLINE.fullmatch(tag) else " "
            if _CENTS_NAME.search(node.attrs.get("class") or ""):
                yield edge + _CENTS
            else:
                yield _RAISED if tag == "sup" and not node.css_first("a") else edge  # a link is a footnote
            pending += [edge, *[*node.iter(include_text=True)][::-1]]


def _with_mark(found: re.Match[str], is_price: bool, decimal: str | None) -> str:
    """A whole number, with the decimal mark that only the style of its cents shows."""
    whole, kind, cents = found.groups()
    has_fraction = re.search(r"[.,]\d\d?$", whole)
    if has_fraction or not (kind == "¢" or (is_price and len(cents) == 2)):
        return found[0]
    return whole + (decimal or ("," if "." in whole else "."))
