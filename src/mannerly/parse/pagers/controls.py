"""A link or a button as a reader meets it: its label, its names, and what stands around it."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page
from mannerly.parse.pagers.words import Says, meaning, number_in
from mannerly.regexes import lazy_regex

NEXT_NAME = lazy_regex(r"\b(?:next(?:page|link|postslink|btn)?|(?:page|btn)next|older|nxt|forward)\b")
MORE_NAME = lazy_regex(r"\b(?:load ?more|more ?link)\b")
BACK_NAME = lazy_regex(r"\b(?:prev(?:ious)?|newer)\b")
PAGER_NAME = lazy_regex(r"\b(?:pagina[tcz]\w*|pager|paging|pagy|page ?(?:nav\w*|numbers|links?)|pages)\b")
WIDGET_NAME = lazy_regex(
    r"\b(?:carousel|slides?|slider|slideshow|swiper|slick|splide|owl|flickity|glide|lightbox|datepicker"
    r"|calendar|wizard)\b"
)
_NEIGHBOUR_NAME = lazy_regex(
    r"\b(?:(?:post|product|article) navigation"
    r"|(?:next|prev|previous) (?:post|product|article|chapter|month))\b"
)
_END_NAME = lazy_regex(r"\b(?:last|first|end|double)\b")
_RIGHT, _LEFT = (lazy_regex(rf"(?:arrow|chevron|angle|caret|icon) ?{side}\b") for side in ("right", "left"))
_CURRENT = lazy_regex(r"\b(?:current\w*|active|selected|cur|on)\b")
_DISABLED = lazy_regex(r"\b(?:disabled?|inactive|unavailable)\b")
_HIDDEN = lazy_regex(r"display:\s*none|visibility:\s*hidden")
_NAMING = ("class", "id", "rel", "aria-label", "data-testid")
_LABELLING = ("aria-label", "title", "alt")
_WORD_BREAK = lazy_regex(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NEAR = 5  # elements


class Control:
    def __init__(self, node: LexborNode, page: Page) -> None:
        self.node, self._page = node, page
        self.text = text_of(node)
        self.names = names_of(node)

    @cached_property
    def inner(self) -> list[LexborNode]:
        return [node for node in islice(self.node.traverse(), 1, _NEAR) if node.is_element_node]

    @cached_property
    def ancestors(self) -> list[LexborNode]:
        return list(islice(_ancestors(self.node), _NEAR))

    @cached_property
    def wrapper(self) -> LexborNode | None:
        """The parent, if it holds this control alone, as a list item does."""
        parent = next(iter(self.ancestors), None)
        return parent if parent and len(list(islice(parent.iter(), 2))) == 1 else None

    @cached_property
    def labels(self) -> list[str]:
        """The text, then what stands in for it."""
        given = (node.attrs.get(name) for node in (self.node, *self.inner) for name in _LABELLING)
        return [label for label in (self.text, *given) if label]

    @cached_property
    def says(self) -> Says:
        """Words count before a number or an arrow, and a title does not overrule a text of its own."""
        if meaning(self.text) is Says.OTHER:
            return Says.OTHER
        said = [meaning(label) for label in self.labels]
        for says in (
            Says.END,
            Says.NEXT_PAGE,
            Says.NEXT,
            Says.PREVIOUS,
            Says.LOAD_MORE,
            Says.MORE,
            Says.NUMBER,
        ):
            if says in said:
                return says
        if Says.OTHER in said:
            return Says.OTHER
        # Unlike < and «, these are not mirrored in right-to-left text.
        if "←" in self.text or "→" in self.text:
            return self._arrow(points_right="→" in self.text)
        if self.text and said[0] is not Says.NOTHING:
            return said[0]
        if _RIGHT.search(self.all_names) or _LEFT.search(self.all_names):
            return self._arrow(points_right=not _LEFT.search(self.all_names))
        return Says.NOTHING

    @cached_property
    def number(self) -> int | None:
        return next((number for number in map(number_in, self.labels) if number is not None), None)

    @cached_property
    def all_names(self) -> str:
        """Its own, its wrapper's and its icon's."""
        return " ".join([self._outer_names, *map(names_of, self.inner)])

    @cached_property
    def pager(self) -> LexborNode | None:
        """The nearest element around it that is named as a pager."""
        around = (node for node in self.ancestors if node is not self.wrapper or node.tag != "li")
        return next((node for node in around if PAGER_NAME.search(names_of(node))), None)

    @property
    def is_in_pager(self) -> bool:
        return self.pager is not None or bool(PAGER_NAME.search(self._outer_names))

    @property
    def is_named_next(self) -> bool:
        return bool(NEXT_NAME.search(self.all_names)) and not BACK_NAME.search(self.names)

    @property
    def leads_back(self) -> bool:
        if self.says in (Says.NEXT, Says.NEXT_PAGE) or self.is_named_next:
            return self.says is Says.PREVIOUS
        return self.says in (Says.PREVIOUS, Says.BACK_ARROW) or bool(BACK_NAME.search(self.all_names))

    @property
    def leads_to_an_end(self) -> bool:
        is_next = self.says in (Says.NEXT, Says.NEXT_PAGE) or self.is_named_next
        return self.says is Says.END or (not is_next and bool(_END_NAME.search(self.all_names)))

    @property
    def is_disabled(self) -> bool:
        attributes = self.node.attrs
        is_marked = "disabled" in attributes or attributes.get("aria-disabled") == "true"
        return is_marked or bool(_DISABLED.search(self._outer_names))

    @property
    def is_hidden(self) -> bool:
        return any(map(is_hidden, (self.node, *self.ancestors)))

    @property
    def is_of_something_else(self) -> bool:
        """Whether it turns a carousel or a calendar, or leads to the post beside this one."""
        names = " , ".join(map(names_of, (self.node, *self.ancestors)))
        return bool(WIDGET_NAME.search(names) or _NEIGHBOUR_NAME.search(names))

    @cached_property
    def current(self) -> LexborNode | None:
        """The mark of the current page, if this is the number that follows it in a row."""
        if self.says is not Says.NUMBER or not self.number:
            return None
        before = next(filter(None, map(_labelled_before, (self.node, *self.ancestors[:2]))), None)
        if before is None:
            return None
        text = text_of(before)
        digits = re.findall(r"\d{1,7}", text[-40:])
        if not digits or int(digits[-1]) != self.number - 1:
            return None
        link = before.css_first("a[href], button") if before.is_element_node else None
        if link is None or is_marked_current(before) or is_marked_current(link):
            return before
        return before if self._page.resolve(link.attrs.get("href") or "?") == self._page.url else None

    @cached_property
    def _outer_names(self) -> str:
        return f"{self.names} , {names_of(self.wrapper)}" if self.wrapper else self.names

    def _arrow(self, *, points_right: bool) -> Says:
        directions = (node.attrs.get("dir") for node in _ancestors(self.node, until="-document"))
        is_right_to_left = next(filter(None, directions), "").lower() == "rtl"
        return Says.FORWARD_ARROW if points_right != is_right_to_left else Says.BACK_ARROW


def text_of(node: LexborNode) -> str:
    if node.is_text_node:
        return (node.text_content or "").strip()
    text = node.attrs.get("value") if node.tag == "input" else node.text(separator=" ")
    return " ".join((text or "").split())


def names_of(node: LexborNode) -> str:
    """The lower-case words of an element's class, id and the like."""
    attributes = node.attributes
    return _words(" ".join([attributes[name] or "" for name in _NAMING if name in attributes])[:400])


def is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = (attributes.get("class") or "").split()
    is_styled_so = _HIDDEN.search(attributes.get("style") or "")
    return bool(
        "hidden" in attributes or is_styled_so or {"hidden", "hide", "d-none", "is-hidden"} & {*classes}
    )


def is_marked_current(node: LexborNode) -> bool:
    return node.attrs.get("aria-current") not in (None, "false") or bool(_CURRENT.search(names_of(node)))


@lru_cache(maxsize=4096)
def _words(names: str) -> str:
    """A utility class like "disabled:opacity-50" names a state that the element may not be in."""
    return " , ".join(_WORD_BREAK.sub(" ", name).lower() for name in names.split() if ":" not in name)


def _ancestors(node: LexborNode, until: str = "body") -> Iterator[LexborNode]:
    parent = node.parent
    while parent is not None and parent.is_element_node and parent.tag != until:
        yield parent
        parent = parent.parent


def _labelled_before(node: LexborNode) -> LexborNode | None:
    """The nearest earlier sibling that is more than a separator."""
    sibling = node.prev
    for _ in range(_NEAR):
        if sibling is None or (not sibling.is_comment_node and any(map(str.isalnum, text_of(sibling)))):
            return sibling
        sibling = sibling.prev
    return None
