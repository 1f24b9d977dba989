"""What stands before a list's item. Text refers to items by it, so it must be what the page shows."""

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.blocks import BULLET, Box
from mannerly.parse.maintext.dom import Attributes, children, number

_ROMAN = (("x", 10), ("ix", 9), ("v", 5), ("iv", 4), ("i", 1))
_MOST_LETTERED = 26


def begin(box: Box, node: LexborNode, attributes: Attributes) -> None:
    """For an `<ol>`."""
    box.step = -1 if "reversed" in attributes else 1
    box.next_number = number(attributes, "start", len(children(node, "li")) if box.step < 0 else 1)
    box.numbering = attributes.get("type") or ""


def next_in(owner: Box, item: Attributes) -> str:
    """Markdown counts only in digits, so a letter stands after a bullet."""
    if owner.tag != "ol":
        return BULLET
    position = number(item, "value", owner.next_number)
    owner.next_number = position + owner.step
    if owner.numbering not in ("a", "A", "i", "I") or not 0 < position <= _MOST_LETTERED:
        return f"{position}. "
    label = _roman(position) if owner.numbering in "iI" else chr(ord("a") + position - 1)
    return f"{BULLET}({label.upper() if owner.numbering.isupper() else label}) "


def _roman(position: int) -> str:
    written = ""
    for letters, worth in _ROMAN:
        times, position = divmod(position, worth)
        written += letters * times
    return written
