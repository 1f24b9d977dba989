"""What an element makes of the text in it: code, emphasis, an exponent, or struck out."""

import re

from mannerly.parse.maintext.blocks import CODE, IMAGE, Look, Run
from mannerly.parse.maintext.dom import Attributes, number, set_of

MAX_SCRIPTS = 4
"""Exponents within exponents."""

_STYLES = dict.fromkeys(["code", "kbd", "samp", "tt"], CODE) | {
    "em": "*",
    "i": "*",
    "strong": "**",
    "b": "**",
}
_SCRIPTS = {"sup": "^", "sub": "_"}
_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_STRUCK_CLASSES = set_of(
    "line-through strike strikethrough strike-through text-decoration-line-through a-text-strike"
)
_STRUCK_STYLE = re.compile(r"text-decoration(?:-line)?\s*:[^;]{0,40}line-through", re.IGNORECASE)
_SCRIPT_STYLE = re.compile(r"vertical-align\s*:\s*(su[pb])", re.IGNORECASE)
_CLASS_STYLES = {
    # Sphinx's signatures, its C expressions, and its links from a signature to the source.
    "sig": CODE,
    "sig-inline": CODE,
    "viewcode-link": "",
    "admonition-title": "**",
}

TAGS = frozenset({*_STYLES, *_SCRIPTS, *_STRUCK_TAGS})
CLASSES = _STRUCK_CLASSES.union(_CLASS_STYLES)


def by_tag(tag: str, outer: Look) -> Look:
    style, href, struck, script, _ = outer
    if tag in _STYLES:
        style = _STYLES[tag] if not style or _STYLES[tag] == CODE else style
    elif tag in _SCRIPTS:
        script = (script + _SCRIPTS[tag])[:MAX_SCRIPTS]
    return Look(style, href, struck or tag in _STRUCK_TAGS, script)


def by_attributes(tag: str, attributes: Attributes, outer: Look) -> Look:
    classes, style = (attributes.get("class") or "").split(), attributes.get("style") or ""
    if not style and CLASSES.isdisjoint(classes):
        return outer
    if not _STRUCK_CLASSES.isdisjoint(classes) or _STRUCK_STYLE.search(style):
        return outer._replace(struck=True)
    if tag == "span" and (raised := _SCRIPT_STYLE.search(style)):
        return by_tag(raised[1].lower(), outer)
    name = next((name for name in classes if name in _CLASS_STYLES and (name != "sig" or tag == "dt")), None)
    return outer._replace(style=_CLASS_STYLES[name]) if name else outer


def image(attributes: Attributes, outer: Look) -> Run | None:
    """None for a spacer or a counter. A page that loads its images late has their addresses in `data-src`."""
    sources = (attributes.get(name) or "" for name in ("data-src", "data-lazy-src", "src"))
    src = next((src for src in sources if src.strip() and not src.startswith("data:")), None)
    if not src or min(number(attributes, "width", 2), number(attributes, "height", 2)) < 2:
        return None
    return attributes.get("alt") or "", outer._replace(style=IMAGE, src=src)
