"""Pages that stand in for what was asked for: a notice with status 200, a shell for a script."""

import re

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page

LONGEST_NOT_FOUND = 600
"""Characters outside links, menus and forms."""
LONGEST_SHELL = 60
MOST_SHELL_LINKS = 5

_THING = r"(?:page|file|product|item|article|post|content|document|resource|listing)"
_NOT_FOUND = re.compile(
    r"(?:(?:oops|whoops|sorry|error|http|404)\W+)*"
    rf"(?:(?:(?:the|this|that) )?(?:requested )?(?:{_THING} )?"
    r"(?:you (?:requested|(?:are|were) looking for) )?"
    r"(?:(?:was |is )?not found|(?:could ?n.?t|can ?n?.?t|could not) be found)"
    rf"|(?:(?:the|this|that) )?{_THING} (?:does ?n.?t|does not|no longer) exists?"
    rf"|we (?:could ?n.?t|can ?n?.?t) find (?:the|this|that) {_THING}|no such {_THING}"
    r"|(?:error|fehler|erreur) 404|404 error"
    r"|(?:seite )?nicht gefunden|page (?:introuvable|non trouvée)|página (?:no|não) encontrada"
    r"|pagina (?:non trovata|niet gevonden)|nie znaleziono strony|страница не найдена|sayfa bulunamadı"
    r"|页面(?:不存在|未找到)|找不到(?:页面|網頁)|ページが見つかりません(?:でした)?|페이지를 찾을 수 없습니다)"
    r"(?:\W+(?:error )?404)?\W*"
)
_OUTAGE = re.compile(
    r"(?:(?:oops|sorry|error|50[023])\W+)*"
    r"(?:(?:(?:the |this |our )?(?:web)?(?:site|shop|store|service) (?:is )?)?"
    r"(?:currently |temporarily |briefly )?"
    r"(?:(?:down for |under |undergoing |unavailable for )?(?:scheduled )?maintenance(?: mode)?|unavailable)"
    r"|(?:we.ll |we will )?(?:be )?(?:right back|back (?:soon|shortly))|internal server error|bad gateway"
    r"|error establishing a database connection|database error|wartungsarbeiten|wartungsmodus"
    r"|(?:site )?en maintenance|(?:sitio )?en mantenimiento"
    r"|系统维护中?|メンテナンス中|(?:서비스 )?점검 ?중)\W*"
)
_WAITING = re.compile(
    r"\W*(?:(?:loading|please wait|wird geladen|chargement|cargando|加载中|로딩)\b.*)?",
    re.IGNORECASE | re.DOTALL,
)
_BETWEEN_PARTS = re.compile(r" [-–—·»] |\s*\|\s*| :: ")
_NOT_CONTENT = frozenset(
    ("a", "aside", "footer", "form", "header", "nav", "noscript", "script", "style", "svg", "template")
)
_CODE = frozenset(("script", "style", "template"))
_UNSHOWN = _CODE | {"noscript"}
_MOUNT = (
    ":is(#app, #root, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #swagger-ui, #app-root, app-root,"
    " [ng-view], [ui-view], [data-reactroot])"
)
_MEDIA = "img, video, audio, canvas, iframe, frame, embed, object, input, table"


def is_not_found(page: Page) -> bool:
    return _only_says(page, _NOT_FOUND)


def is_outage_notice(page: Page) -> bool:
    return _only_says(page, _OUTAGE)


def _only_says(page: Page, notice: re.Pattern[str]) -> bool:
    """Whether its heading, or a part of its title, is this notice, and it has little else to say."""
    heading = page.tree.css_first("h1")
    names = _BETWEEN_PARTS.split((page.title or "")[:200]) + ([heading.text()[:200]] if heading else [])
    if not any(notice.fullmatch(" ".join(name.lower().split())) for name in names):
        return False
    main = page.tree.css_first("main, [role=main]") or page.tree.body
    return not _has_text(main, LONGEST_NOT_FOUND, _NOT_CONTENT)


def is_shell(page: Page) -> bool:
    """Whether it shows next to nothing until a script has run."""
    tree = page.tree
    if page.link_count > MOST_SHELL_LINKS or not tree.css_first("script:not([type*=json i])"):
        return False
    if _has_text(tree.body, LONGEST_SHELL, _UNSHOWN) or tree.css_first("h1"):
        return False
    if tree.css_first(_MOUNT) or any("javascript" in node.text().lower() for node in tree.css("noscript")):
        return True
    return not (_has_text(tree.body, 0, _UNSHOWN) or tree.css_first(_MEDIA) or page.linked_data().items)


def is_hollow(page: Page) -> bool:
    """Whether it has its menus, and an empty place that a script is to fill."""
    tree = page.tree
    place = tree.css_first("main, [role=main]") or tree.css_first(_MOUNT)
    if not place or place.css_first(f"a[href], {_MEDIA}") or not tree.css_first("script[src]"):
        return False
    if _has_text(tree.body, LONGEST_SHELL, _NOT_CONTENT):
        return False
    return not _has_text(place, 0, _UNSHOWN | {"button"}) or bool(_WAITING.fullmatch(place.text(strip=True)))


def is_blank(page: Page) -> bool:
    """Whether it is a shell that shows nothing, or only that it is loading, though its scripts have run."""
    return is_shell(page) and not page.link_count and bool(_WAITING.fullmatch(page.text()))


def asks_for_scripts(page: Page) -> bool:
    """Whether all that it says is in a `<noscript>`, and is too short to be its content."""
    body = page.tree.body
    return is_shell(page) and not (_has_text(body, 0, _UNSHOWN) or _has_text(body, LONGEST_NOT_FOUND, _CODE))


def _has_text(root: LexborNode | None, most: int, left_out: frozenset[str]) -> bool:
    """Whether there are more than `most` characters. It stops as soon as it knows."""
    pending = [root] if root else []
    while pending and most >= 0:
        node = pending.pop()
        if node.is_text_node:
            most -= len(" ".join((node.text_content or "").split()))
        elif node.is_element_node and node.tag not in left_out:
            pending += node.iter(include_text=True)
    return most < 0
