"""What a picture says where it stands for a word: a tick in a table, an emoji, a checkbox."""

import re

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import Attributes
from mannerly.parse.maintext.visibility import is_for_screen_readers

MAX_LABEL = 60
MAX_EMOJI = 12
"""Code points: a family or a flag has several."""

_MARKS = {
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|yes)(?![a-z])"),
    "✗": re.compile(r"(?<![a-z])(?:cross|times|xmark|close|x)(?![a-z]|-\d)"),
}


def in_cell(cell: LexborNode) -> str:
    """For a cell that shows no text: what a screen reader would say, or else what its icon is named."""
    parts = cell.css("img, svg, i, span")
    for part in parts:
        said = (part.attrs.get(name) for name in ("alt", "aria-label", "title"))
        label = next(filter(None, said), None) or (part.text() if _is_for_the_ear(part) else "")
        if 0 < len(label := " ".join(label.split())) <= MAX_LABEL:
            return label
    names = " ".join(
        (part.attrs.get(name) or "")[:200] for part in parts for name in ("class", "src")
    ).lower()
    marks = [mark for mark, name in _MARKS.items() if name.search(names)]
    return marks[0] if len(marks) == 1 else ""


def in_text(tag: str, attributes: Attributes) -> str:
    """An emoji that is drawn as an image, or the box of a task list. A form's own boxes say nothing."""
    if tag == "input":
        is_shown_only = attributes.get("type") == "checkbox" and "disabled" in attributes
        return ("☑ " if "checked" in attributes else "☐ ") if is_shown_only else ""
    alt = attributes.get("alt") or ""
    return alt if len(alt) <= MAX_EMOJI and not any(one.isascii() or one.isalnum() for one in alt) else ""


def _is_for_the_ear(part: LexborNode) -> bool:
    return is_for_screen_readers(part.attrs.get("class") or "") or bool(
        part.tag == "svg" and part.css_first("title")
    )
