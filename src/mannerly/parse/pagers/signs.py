"""Signs that a page is not the last of its listing, for when it has no link to follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page
from mannerly.parse.pagers.controls import MORE_NAME, WIDGET_NAME, Control, is_hidden, names_of, text_of
from mannerly.parse.pagers.moves import OFFSET_PARAMETER, PAGE_PARAMETER
from mannerly.parse.pagers.words import ITEMS, PAGE, Says, meaning
from mannerly.regexes import lazy_regex

_LONGEST_LINE = 120
_MOST_BUTTONS = 1000  # the last ones, since a pager follows its items
_N = r"(?<![\d.,])(\d{1,3}(?:[,. ']\d{3}){1,3}|\d{1,9})(?![.,]?\d)"
_OF = r"(?:of|out of|von|sur|de|di|van|z|av|af|из|з|من|/)"
_SHOWING = (
    r"(?:(?:now |you're |you are )?(?:showing|displaying|viewing)|you['’]ve viewed|zeige|affichage de"
    r"|mostrando|visualizzazione di|показано|отображение)"
)
_RANGE = lazy_regex(
    rf"(?P<lead>{_SHOWING}:? )?(?:(?:all )?(?P<before>{ITEMS}):? )?"
    rf"{_N} ?(?:[-–—]|to|bis|à|a|al) ?{_N} "
    rf"(?:(?P<within>{ITEMS}) )?\(?{_OF} (?:about |over )?{_N}"
    r"(?: (?:total|in total))?(?: (?P<after>[^\W\d]+))?"
)
_SHOWN = lazy_regex(rf"{_SHOWING} {_N} (?:(?:{ITEMS}) )?{_OF} {_N}(?: (?:{ITEMS}))?\.?")
_PAGES = lazy_regex(rf"(?:^|[•|·(] ?|showing )(?:{PAGE}):? {_N} ?{_OF} ?{_N}(?: pages)?(?:$| ?[•|·).,])")
_CJK_PAGES = lazy_regex(r"第 ?(\d{1,6}) ?[页頁]?[ ,，/]*共? ?(\d{1,6}) ?[页頁]")
_TOTAL = lazy_regex(
    rf"(?:found |showing all |total:? |найдено:? )?{_N} (?:{ITEMS})(?: found| (?:for|where|sorted by) .*)?\.?"
    r"|(?:共|全|총) ?(\d[\d,]{0,10}) ?[条條件건](?:记录|结果)?"
)
_ITEMS = lazy_regex(ITEMS)
_ASIDE_NAME = lazy_regex(
    r"\b(?:(?:mini)?cart|basket|reviews?|comments?|related|recommend\w*|widget|modal|facets?)\b"
)
_UNREAD = frozenset(
    ("script", "style", "template", "noscript", "svg", "aside", "select", "label", "pre", "code")
)
_CONTROLS = frozenset(("a", "button"))
_INLINE = frozenset(("span", "b", "strong", "i", "em", "small", "bdi", "font"))
_NO_URL = '[href^="#"], [href=""], [href^="javascript:" i]'
_BUTTONS = (
    f"button, input[type=submit], input[type=button], a:is({_NO_URL}),"
    " :is(a[onclick], [role=button]):not([href])"
)
_HINT = lazy_regex(rf"\d\s*+(?:\(?{_OF}\s*+(?:\d++(?!/)|about|over)|{ITEMS}|[页頁条條件건])")
_DIGIT = lazy_regex(r"\d")


@dataclass(frozen=True, slots=True)
class Sign:
    kind: Literal["button", "range", "pages", "total"]
    text: str
    """The page's own words, and so not yet safe to print."""


@dataclass(frozen=True, slots=True)
class _Statement:
    sign: Sign
    reached: int | None
    total: int


def signs_of_more(page: Page, seen: int | None = None) -> list[Sign]:
    """`seen` counts the listing's items up to and with this page. A bare total is no sign without it."""
    statements = _statements(page)
    signs = []
    for statement in statements:
        counted = seen if statement.sign.kind != "pages" else None
        reached = max(statement.reached or 0, counted or 0)
        if reached >= statement.total and statement.reached is not None:
            return []  # the page says that it is the last, whatever buttons its theme draws
        if 0 < reached < statement.total:
            signs.append(statement.sign)
    if seen and not signs and any(statement.total == seen for statement in statements):
        return []
    button = next(_buttons(page), None)
    return [*signs, Sign("button", next(iter(button.labels), "")[:80])] if button else signs


def stated_total(page: Page) -> int | None:
    """How many items the whole listing has, if the page says so plainly."""
    return next((each.total for each in _statements(page) if each.sign.kind != "pages"), None)


def _statements(page: Page) -> list[_Statement]:
    """At most one of each kind. Where a page states different totals, they are those of its items."""
    body = page.tree.body
    if body is None or not _HINT.search(body.text(separator=" ").lower()):  # spares most pages the walk
        return []
    found = list(filter(None, map(_statement, _lines(body))))
    kinds = [[each for each in found if each.sign.kind == kind] for kind in ("range", "pages", "total")]
    return [same[0] for same in kinds if len({each.total for each in same}) == 1]


def _statement(line: str) -> _Statement | None:
    text = line.lower()
    if match := _RANGE.match(text):
        first, last, total = (_number(match[group]) for group in (3, 4, 6))
        noun = match["after"] or ""
        is_named = match["lead"] or match["before"] or match["within"] or _ITEMS.fullmatch(noun)
        is_of_items = (is_named or match.end(6) == len(text)) and not _ASIDE_NAME.fullmatch(noun)
        return _Statement(Sign("range", line), last, total) if is_of_items and first <= last else None
    if match := _SHOWN.fullmatch(text):  # this may count the one page, so only the rows can say how far it is
        return _Statement(Sign("total", line), None, _number(match[2]))
    if match := _PAGES.search(text) or _CJK_PAGES.search(text):
        return _Statement(Sign("pages", line), _number(match[1]), _number(match[2]))
    if (match := _TOTAL.fullmatch(text)) and (total := _number(match[1] or match[2])):
        return _Statement(Sign("total", line), total if text.startswith("showing all") else None, total)
    return None


def _number(text: str) -> int:
    return int("".join(_DIGIT.findall(text)))


def _lines(body: LexborNode) -> Iterator[str]:
    """The short lines with a digit, outside links and whatever is beside the listing."""
    parts: list[str] = []
    pending: list[LexborNode | None] = [*reversed(list(body.iter(include_text=True)))]
    while pending:
        node = pending.pop()
        if node is not None and node.is_text_node:
            parts.append(node.text_content or "")
        elif node is None or node.tag in _CONTROLS:
            parts.append("\0")
        elif node.is_element_node and not _is_beside(node):
            children = reversed(list(node.iter(include_text=True)))
            pending += children if node.tag in _INLINE else [None, *children, None]
    for part in filter(_DIGIT.search, " ".join(parts).split("\0")):
        if len(line := " ".join(part.split())) <= _LONGEST_LINE:
            yield line


def _is_beside(node: LexborNode) -> bool:
    if node.tag in _UNREAD:
        return True
    names = names_of(node)
    return bool(WIDGET_NAME.search(names) or _ASIDE_NAME.search(names)) or is_hidden(node)


def _buttons(page: Page) -> Iterator[Control]:
    """Those that turn the page by a script or a form."""
    for node in page.tree.css(_BUTTONS)[-_MOST_BUTTONS:]:
        if meaning(text_of(node)) is Says.OTHER and not MORE_NAME.search(names_of(node)):
            continue
        control = Control(node, page)
        if _turns_the_page(control) and not (
            control.is_disabled
            or control.is_of_something_else
            or any(map(_is_beside, (node, *control.ancestors)))
        ):
            yield control


def _turns_the_page(control: Control) -> bool:
    says = control.says
    if says is Says.LOAD_MORE or (says is Says.MORE and MORE_NAME.search(control.all_names)):
        return True
    is_next = says in (Says.NEXT, Says.NEXT_PAGE, Says.FORWARD_ARROW) or control.is_named_next
    if not (is_next or control.current is not None):
        return False
    if control.pager is not None:  # beside real links, one without a URL is how a last page says "no next"
        return control.pager.css_first(f"a[href]:not({_NO_URL})") is None
    is_postback = "Page$" in (control.node.attrs.get("href") or "")  # ASP.NET
    return is_postback or meaning(control.text) is Says.NEXT_PAGE or (is_next and _sends_a_page(control))


def _sends_a_page(control: Control) -> bool:
    form = next((node for node in control.ancestors[:2] if node.tag == "form"), None)
    names = [field.attrs.get("name") or "" for field in (form.css("[name]") if form else [control.node])]
    return any(PAGE_PARAMETER.fullmatch(name) or OFFSET_PARAMETER.fullmatch(name) for name in names)
