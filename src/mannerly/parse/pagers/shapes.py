"""A short fingerprint of a page, to tell a listing's later page from an error, a login or maintenance.

A shape is five hexadecimal numbers: marks of trouble, then the sets of the title's words, the heading's
words, the outer elements and the content's elements, each hashed into bits.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborNode

from mannerly.parse.html import Page

_ELEMENTS, _CHILDREN, _WORDS = 32, 12, 16
_TROUBLES = tuple(
    re.compile(pattern)
    for pattern in (
        r"\b(?:error|exception|went wrong|oops|fehler|erreur|errore|erro|fout|błąd|ошибка)\b"
        r"|错误|エラー|오류",
        r"maintenance|unavailable|(?:right|be) back|back soon|try again"
        r"|wartung|mantenimiento|manuten|维护|メンテナンス",
        r"\b(?:(?:log|sign) ?in|session (?:has )?expired|anmeld\w+|connexion|iniciar sesión|вход)\b"
        r"|登录|ログイン|로그인",
        r"access denied|forbidden|too many requests|just a moment|captcha|are you (?:a )?(?:human|robot)",
        r"page not found|\b404 not found|nicht gefunden|introuvable|no encontrada|не найдена",
    )
)
_WORD = re.compile(r"[^\W\d_]+")
_LEFT_OUT = frozenset(("script", "style", "link", "meta", "noscript", "template", "svg", "br"))


class _Shape(NamedTuple):
    troubles: int
    title: int
    heading: int
    frame: int
    content: int


def shape_of(page: Page) -> str:
    """At most 104 characters, and the same in every process."""
    tree, title = page.tree, (page.title or "")[:200].lower()
    main = tree.css_first("main, [role=main], #content, #main") or tree.body
    first = main and (main.css_first("h1") or main.css_first("[role=alert], .error"))
    heading = first.text()[:200].lower() if first else ""
    marks = [bool(trouble.search(f"{title}\n{heading}")) for trouble in _TROUBLES]
    marks.append(bool(main and main.css_first("input[type=password]")))
    frame = _bits(_outline(tree.body), 128)
    shape = _Shape(
        sum(mark << place for place, mark in enumerate(marks)),
        _bits(_WORD.findall(title)[:_WORDS], 64),
        _bits(_WORD.findall(heading)[:_WORDS], 64),
        frame,
        frame if main is None or main.tag == "body" else _bits(_outline(main), 128),
    )
    return ".".join(f"{part:x}" for part in shape)


def are_alike(earlier: str, later: str) -> bool:
    """Whether the page of shape `later` may be of the same listing as that of shape `earlier`."""
    old, new = (_Shape(*(int(part, 16) for part in shape.split("."))) for shape in (earlier, later))
    if new.troubles & ~old.troubles:
        return False
    # A later page adds words to a title, and an empty one drops elements.
    if (old.title and not old.title & ~new.title) or (old.heading and not old.heading & ~new.heading):
        return _share(old.frame & new.frame, new.frame) >= 0.5
    return _share(old.content & new.content, old.content | new.content) >= 0.6


def _outline(root: LexborNode | None) -> Iterator[str]:
    """The tag and first class of the elements nearest to `root`."""
    nodes = [root] if root else []
    for node in nodes:
        for child in islice(node.iter(), _CHILDREN):
            if child.is_element_node and child.tag not in _LEFT_OUT:
                name = _WORD.search(child.attrs.get("class") or "")
                yield f"{child.tag}.{name[0] if name else ''}"
                nodes.append(child)
        if len(nodes) > _ELEMENTS:
            return


def _bits(names: Iterable[str], size: int) -> int:
    return sum({1 << crc32(name.encode()) % size for name in names})


def _share(part: int, whole: int) -> float:
    return part.bit_count() / whole.bit_count() if whole else 1.0
