"""Code listings: their exact text, and the language that highlighters leave in class names."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import BLOCK_TAGS, Attributes, children, set_of, walk
from mannerly.parse.maintext.visibility import UNSEEN, is_hidden, is_never_text

TAGS = frozenset({"pre", "xmp", "listing", "code"})
CLASSES = set_of(
    """
    syntaxhighlighter CodeMirror-code cm-content w3-code fragment js-file-line-container hljs-ln
    crayon-table
    """
)
"""Of the elements that may be listings."""
WRAPPERS = 6
"""How far above a `<pre>` its language may be named."""

_WRAPPER_CLASS = re.compile(r"(?:^|\s)(?:language-|highlight-(?:source-)?|mw-highlight-lang-)(\S+)")
_OWN_CLASS = re.compile(r"(?:^|\s)(?:language-|lang-|brush: ?|sourceCode )([^\s;]+)")
_NAME = re.compile(r"[\w+#-]{1,30}")
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext"}

_BLOCK_CODE = re.compile(r"white-space: ?pre|display: ?block|\bhljs\b|\blanguage-")
_LINE_CLASS = re.compile(r"(?:^|\s)(?:line|code-line|token-line|ec-line)(?:\s|$)")
_TABLE_PARTS = frozenset({"table", "tbody", "tr"})
_BESIDE_CODE = set_of(
    """
    linenos lineno linenodiv linenumber line-number line-num line-numbers-rows line-numbers-wrapper ln lnt
    gutter rouge-gutter blob-num hljs-ln-numbers crayon-nums CodeMirror-gutter-wrapper source-line-no ttc
    toolbar
    """
)
_MARKS: dict[str, tuple[str, ...]] = {"sup": ("^",), **dict.fromkeys(("del", "s", "strike"), ("[-", "-]"))}
"""Code has no styles, so struck text is marked as wdiff does."""
_AS_SHOWN = {0xA0: " ", 0x200B: None, 0xFEFF: None, **dict.fromkeys([*range(9), *range(11, 32), 0x7F])}


def is_listing(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    """Whether the element shows lines of code, be it in a `<pre>` or in a row or an element each."""
    if tag in TAGS:
        return tag != "code" or _has_lines(node, attributes)
    classes = (attributes.get("class") or "").split()
    if "fragment" in classes:  # Doxygen's. Slides use the name for anything.
        return any(child.attrs.get("class") == "line" for child in children(node, "div")[:1])
    return tag in ("div", "table") and not CLASSES.isdisjoint(classes)


def listing(root: LexborNode, dropped: Container[int]) -> str:
    """The text as shown, whether its lines end in line feeds, in `<br>` or with an element each."""
    pieces: list[str] = []
    # Outside a <pre>, a line feed between two lines' elements is only the markup's own layout.
    between_lines = [root.tag == "table" or root.tag == "div"]

    def add(text: str) -> None:
        if text and not (between_lines[-1] and text.isspace() and "\n" in text):
            pieces.append(text)

    def enter(node: LexborNode) -> Iterator[None]:
        tag, attributes = node.tag or "", node.attributes
        if node.mem_id in dropped or (len(between_lines) > 1 and _is_no_code(node, tag, attributes)):
            return
        if tag == "br":
            pieces.append("\n")
        start, marks = len(pieces), _MARKS.get(tag, ())
        pieces.extend(marks[:1])
        between_lines.append(tag in _TABLE_PARTS or (tag != "pre" and between_lines[-1]))
        yield
        between_lines.pop()
        pieces.extend(marks[1:])
        is_line = (tag in BLOCK_TAGS and tag != "td") or _LINE_CLASS.search(attributes.get("class") or "")
        if is_line and not (len(pieces) > start and pieces[-1].endswith("\n")):
            following = node.next
            is_fed = following is not None and (
                following.tag == "br"
                or (not between_lines[-1] and (following.text_content or "").startswith(("\n", "\r")))
            )
            if not is_fed and (
                len(pieces) > start or tag == "tr" or "line" in (attributes.get("class") or "")
            ):
                pieces.append("\n")

    walk(root, enter, add)
    return "".join(pieces).translate(_AS_SHOWN).lstrip("\n").rstrip()


def is_line_numbers(text: str) -> bool:
    """Whether it only counts up, as the column beside a listing does."""
    numbers = text.split()
    if not numbers or not all(number.isdecimal() and len(number) < 9 for number in numbers):
        return False
    return all(int(number) == int(numbers[0]) + n for n, number in enumerate(numbers))


def language(pre: LexborNode) -> str:
    name = next(filter(_NAME.fullmatch, _language_names(pre)), "").lower()
    return "" if name in _NO_LANGUAGE else name


def _language_names(pre: LexborNode) -> Iterator[str]:
    """Nearest first. On a wrapper `lang` may mean a human language, so fewer spellings count there."""
    for node in (*children(pre, "code"), pre):
        yield from _OWN_CLASS.findall(node.attrs.get("class") or "")
        yield node.attrs.get("data-language") or node.attrs.get("data-lang") or ""
    wrapper = pre.parent
    for _ in range(WRAPPERS):
        if wrapper is None or wrapper.tag in {"body", "main", "article", "section"}:
            return
        yield from _WRAPPER_CLASS.findall(wrapper.attrs.get("class") or "")
        wrapper = wrapper.parent


def _has_lines(code: LexborNode, attributes: Attributes) -> bool:
    """A `<code>` with no `<pre>` round it is a listing if a highlighter or a style has made it one."""
    is_styled = _BLOCK_CODE.search(f"{attributes.get('class')} {attributes.get('style')}")
    return bool(is_styled) and "\n" in code.text(deep=False).strip(" ")


def _is_no_code(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    if tag in UNSEEN or tag == "button":
        return True
    if tag == "td" and node.next is not None and is_line_numbers(node.text(deep=False)):
        return True
    return bool(attributes) and (is_hidden(attributes) or _is_beside_code(attributes.get("class") or ""))


@lru_cache(maxsize=1024)
def _is_beside_code(classes: str) -> bool:
    return is_never_text(classes) or not _BESIDE_CODE.isdisjoint(classes.split())
