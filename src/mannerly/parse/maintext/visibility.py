"""Which elements a reader of the page does not see, or sees as controls and not as text."""

import re

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import Attributes, set_of

UNSEEN = set_of(
    """
    script style template iframe object svg canvas audio video select textarea datalist title rp rt rtc
    noembed noframes head link meta source input
    """
)
_NAVIGATION_ROLES = frozenset({"navigation", "search", "dialog", "alertdialog", "tooltip", "menu"})

_FOR_SCREEN_READERS = "sr-only visually-hidden visuallyhidden screen-reader-text screen-reader-only"
_ICONS = "material-icons material-icons-outlined material-symbols-outlined material-symbols-rounded"
_LINKS_BESIDE_TEXT = """
    headerlink hash-link header-anchor anchorjs-link sl-anchor-link copiable-anchor mw-editsection
    mw-cite-backlink mw-jump-link backrefs md-content__button hideme
"""
_FORMULAS_AGAIN = "katex-html mwe-math-mathml-inline mwe-math-mathml-display MathJax_Preview"
NEVER_TEXT = set_of(_FOR_SCREEN_READERS, _ICONS, _LINKS_BESIDE_TEXT, _FORMULAS_AGAIN)
"""Classes."""

_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_NO_BOX = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_PANEL = re.compile(
    r"accordion|collaps|panel|faq|answer|toggle|spoiler|expand|(?<![a-z])tab(?!le)|read-?more", re.IGNORECASE
)
_QUESTION = re.compile("accordion|faq|question", re.IGNORECASE)
_PERMALINK_MARKS = frozenset({"¶", "§", "#", "🔗", "⚓", "↩", "↩\ufe0e", "◆", "[link]"})
_TEXT_WITH_BUTTONS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "dt", "p", "summary", "th"})


def is_never_text(classes: str) -> bool:
    return not NEVER_TEXT.isdisjoint(classes.split())


def is_for_screen_readers(classes: str) -> bool:
    return not set(classes.split()).isdisjoint(_FOR_SCREEN_READERS.split())


def takes_room(attributes: Attributes) -> bool:
    """Of an element that is not shown."""
    return "hidden" not in attributes and not _NO_BOX.search(attributes.get("style") or "")


def is_hidden(attributes: Attributes) -> bool:
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    return bool((style := attributes.get("style")) and _HIDING_STYLE.search(style))


def opens_on_click(attributes: Attributes, around: str) -> bool:
    """Whether a hidden block is a tab or a folded answer, which is text that a reader can get to."""
    if attributes.get("role") in ("tabpanel", "region") or "aria-labelledby" in attributes:
        return True
    return bool(_PANEL.search(f"{attributes.get('id')} {attributes.get('class')} {around}"))


def is_navigation(tag: str, attributes: Attributes, within: str) -> bool:
    if tag == "footer":
        return within not in ("blockquote", "figure")  # where it names a source
    return tag in ("nav", "dialog") or attributes.get("role") in _NAVIGATION_ROLES


def is_permalink(link: LexborNode) -> bool:
    """A mark and no more: "§ <span>5</span>" is a reference."""
    return link.text(deep=False, strip=True) in _PERMALINK_MARKS and not any(
        part.text(strip=True)[:1].isdigit() for part in link.iter()
    )


def is_citation(tag: str, attributes: Attributes) -> bool:
    """MediaWiki has one after nearly every sentence."""
    return tag == "sup" and "reference" in (attributes.get("class") or "").split()


def is_control(button: LexborNode, within: str, around: str) -> bool:
    """A button is text only in a sentence, or as the question that unfolds an answer."""
    if within in _TEXT_WITH_BUTTONS or _QUESTION.search(f"{button.attrs.get('class')} {around}"):
        return False
    return not all(side and (side.text_content or "").strip() for side in (button.prev, button.next))
