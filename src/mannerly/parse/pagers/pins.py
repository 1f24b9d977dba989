"""A CSS selector for a pager's link, made only of what stays the same from page to page."""

import re
from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page
from mannerly.parse.pagers.controls import Control
from mannerly.parse.pagers.words import Says, meaning

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z_-]{0,60}")  # digits are often a page's or a build's
_QUOTABLE = re.compile(r"""[^\d"'\\\x00-\x1f\x7f-\x9f]+""")
_DIRECTION = re.compile(
    "next|nxt|older|more|forward|prev|(?:arrow|chevron|angle|caret)-?(?:right|left)", re.IGNORECASE
)
_CURRENT = re.compile("current|this-?page|active|selected|^cur$|^on$", re.IGNORECASE)
_PAGER = re.compile("pag", re.IGNORECASE)
_UNFIT = (Says.OTHER, Says.NOTHING, Says.NUMBER, Says.END)


def selector_for(page: Page, controls: Sequence[Control], url: str) -> str | None:
    """The first selector of one of `controls` that matches links to `url` and no others."""
    for control in controls:
        scopes = [f"{name} " for name in _named(control.pager, _PAGER)][:1]
        is_number = control.says is Says.NUMBER
        for selector in _after_current(control) if is_number else _by_direction(control):
            is_loose = is_number or "contains" in selector  # on a later page it might match a title
            for scope in [*scopes, ""] if is_loose else ["", *scopes]:
                if {page.resolve(href) for href in page.select_hrefs(scope + selector)} == {url}:
                    return scope + selector
    return None


def _by_direction(control: Control) -> Iterator[str]:
    node = control.node
    if "next" in (node.attrs.get("rel") or "").split():
        yield 'a[rel~="next"]'
    yield from (f"a{name}" for name in _named(node, _DIRECTION))
    yield from (f"{name} > a" for name in _named(control.wrapper, _DIRECTION))
    yield from (f"a{label}" for label in _labelled(node))
    for inner in control.inner:
        yield from (f"a:has({part})" for part in (*_labelled(inner), *_named(inner, _DIRECTION)))
    for holder in (node, *control.inner):
        text = holder.text(deep=False).strip()
        if meaning(text) not in _UNFIT and (words := _QUOTABLE.search(text)):
            contains = f':lexbor-contains("{words[0].strip()}")'
            yield f"a{contains}" if holder is node else f"a:has({contains})"


def _after_current(control: Control) -> Iterator[str]:
    current = control.current
    if current is None or not current.is_element_node:
        return
    parents = {parent.mem_id for parent in (current.parent, control.node.parent) if parent}
    link = "a" if len(parents) == 1 else "* a"
    yield from (f"{mark} + {link}" for mark in _marks(current))
    for inner in (node for node in current.iter() if node.is_element_node):
        yield from (f":has(> {mark}) + {link}" for mark in _marks(inner))


def _marks(node: LexborNode) -> Iterator[str]:
    yield from _named(node, _CURRENT)
    if node.attrs.get("aria-current") in ("page", "true"):
        yield f'[aria-current="{node.attrs["aria-current"]}"]'
    if node.tag in ("b", "strong", "em"):
        yield node.tag


def _named(node: LexborNode | None, pattern: re.Pattern[str]) -> Iterator[str]:
    for attribute, sign in (("class", "."), ("id", "#")) if node else ():
        names = ((node and node.attrs.get(attribute)) or "").split()[:20]
        yield from (sign + name for name in names if pattern.search(name) and _IDENTIFIER.fullmatch(name))


def _labelled(node: LexborNode) -> Iterator[str]:
    for attribute in ("aria-label", "title", "alt"):
        label = node.attrs.get(attribute) or ""
        if meaning(label) not in _UNFIT and _QUOTABLE.fullmatch(label):
            yield f'[{attribute}="{label}"]'
