"""Which classes and ids will outlast a restyle, and what to call a column."""

import re
import unicodedata
from collections.abc import Collection

from selectolax.lexbor import LexborNode

from mannerly.parse.fields import ROW_COLUMNS

LONGEST_COLUMN = 40

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z_-]{1,59}")  # digits are an item's own, or a build's
_GENERATED = re.compile(
    r"(?:css|sc|jsx|svelte|emotion)-.*|.*(?:[A-Z][a-z]?[A-Z]{2}|[a-z][A-Z][a-z]?[A-Z]).*|[a-z]{1,2}[A-Z][A-Za-z]{3,4}"
)
_OF_STYLE = re.compile(
    r"(?:[mp][trblxyse]?|[whdu]|col-(?:xs|sm|md|lg|xl)|bg|font|fa[brs]?|btn|flex|justify|items|align|gap|float"
    r"|pull|rounded|shadow|border|overflow|leading|tracking|object|aspect|min|max|uk|tw|icon|animate|aos)"
    r"(?:-.*)?|text-.*|(?:grid|col|row|clear|center|left|right|small|large|block|inline|relative|absolute)"
    r"|clearfix|group|container|wrap(?:per)?|inner|bold|truncate|transition|lazy\w*|.*-width|list-unstyled"
    r"|(?:upper|lower)case|underline|italic|grow|shrink|isolate|hidden|align\w+|sr-.*|.*screen-reader.*"
    r"|(?:inline|cursor|ease|transition|whitespace|normal|line|space|self|place|grid-cols|xs|sm|md|lg|xl)-.*"
)
_OF_STATE = re.compile(
    r"(?:has|is|no|not|with|status|format|category|tag|product[_-](?:cat|tag|type)|author|type)-(?!name|link).*"
    r"|.*--.*|odd|even|alt|first|last|active|current|selected|open|new|sale|on-?sale|featured|sticky|visible"
    r"|(?:in|out-?of)-?stock|sold-?out|purchasable|taxable|shipping-.*|read|unread|loaded",
    re.IGNORECASE,
)
_OF_ITEMS = re.compile(
    r"(?:^|[-_])(?:product|item|card|post|entry|result|article|listing|job|event|teaser|thread|topic|tile)$"
)
_WRAPPING = re.compile(r"^(?:.*__|(?:product|item|card|post|entry|article|listing|result|field|col)[-_])+")


def lasting_classes(node: LexborNode) -> list[str]:
    """Those that say what an element is, and not how it looks or what state it is in. The best first."""
    names = (node.attrs.get("class") or "").split()[:20]
    return sorted(filter(_lasts, names), key=lambda name: not _OF_ITEMS.search(name))


def plain_classes(node: LexborNode) -> list[str]:
    """Every class that a selector can name, but for those of a state."""
    names = (node.attrs.get("class") or "").split()[:20]
    return [
        name
        for name in names
        if re.fullmatch(r"[A-Za-z_][\w-]{0,59}", name) and not _OF_STATE.fullmatch(name)
    ]


def lasting_id(node: LexborNode) -> str | None:
    name = node.attrs.get("id") or ""
    return name if _lasts(name) else None


def words_of(node: LexborNode) -> str:
    """Its id, classes and role, in lower case and with a space round each word."""
    names = " ".join(node.attrs.get(key) or "" for key in ("id", "class", "role", "itemprop"))[:400]
    return " {} ".format(" ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", names)).lower())


def name_in_markup(node: LexborNode) -> str | None:
    """What the markup calls an element: "price" for product-card__price."""
    name = node.attrs.get("itemprop") or next(iter(lasting_classes(node)), "")
    return _WRAPPING.sub("", name) or None


def column_name(label: str, taken: Collection[str]) -> str:
    """In snake case, and neither taken nor one of the columns that every row has."""
    label = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", unicodedata.normalize("NFKC", label.strip()))
    label = "number" if label == "#" else label.replace("%", " percent ")
    letters = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in label.lower())
    stem = "_".join(letters.split())[:LONGEST_COLUMN].rstrip("_") or "column"
    name = stem = f"item_{stem}" if stem in ROW_COLUMNS else stem
    number = 1
    while name in taken:
        name = f"{stem}_{(number := number + 1)}"
    return name


def _lasts(name: str) -> bool:
    is_passing = any(pattern.fullmatch(name) for pattern in (_GENERATED, _OF_STYLE, _OF_STATE))
    return bool(_IDENTIFIER.fullmatch(name)) and not is_passing
