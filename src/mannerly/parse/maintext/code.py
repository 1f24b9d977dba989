"""Code listings: their exact text, and the language that highlighters leave in class names."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import BLOCK_TAGS, children, walk

WRAPPERS = 6
"""How far above a `<pre>` its language may be named."""

_WRAPPER_CLASS = re.compile(r"(?:^|\s)(?:language-|highlight-(?:source-)?|mw-highlight-lang-)(\S+)")
_OWN_CLASS = re.compile(r"(?:^|\s)(?:language-|lang-|brush: ?|sourceCode )([^\s;]+)")
_NAME = re.compile(r"[\w+#-]{1,30}")
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext"}


def listing(pre: LexborNode, clutter: set[int]) -> str:
    """The text as shown, whether its lines end in line feeds, in `<br>` or with an element each."""
    pieces: list[str] = []

    def add(text: str) -> None:
        if text:
            pieces.append(text)

    def enter(node: LexborNode) -> Iterator[None]:
        if node.mem_id in clutter:
            return
        if node.tag == "br":
            add("\n")
        yield
        following = node.next
        fed = following is not None and (following.text_content or "").startswith("\n")
        if node.tag in BLOCK_TAGS and pieces and not pieces[-1].endswith("\n") and not fed:
            add("\n")

    walk(pre, enter, add)
    return "".join(pieces).replace("\xa0", " ").lstrip("\n").rstrip()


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
