"""The runs of one block as text, plain or as Markdown. Either way it must say what the page says."""

from collections.abc import Callable, Iterator
from itertools import groupby

from mannerly.parse.maintext import escaping
from mannerly.parse.maintext.blocks import BREAK, CODE, IMAGE, MATH, Look, Run
from mannerly.regexes import lazy_regex
from mannerly.text import fence

Resolve = Callable[[str], str | None]
"""Makes a link's target absolute."""

_WIDE = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
_WRAPPED = lazy_regex(rf"(?<=[{_WIDE}])[\0 \t\r\n]++(?=[{_WIDE}])")
_INVISIBLE = lazy_regex("[\x01-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_NUMBER = lazy_regex(r"[-−+]?\d+(?:\.\d+)?")
_NO_SCRIPT = lazy_regex(r"\W*|st|nd|rd|th|TM|SM|er|re|ère|ème|[ºª]|\[.*\]|\(\d+\)")
"""Raised text that cannot be taken for a part of what it follows."""


def plain(runs: list[Run]) -> str:
    if all(_is_bare(look) for _, look in runs):
        return _tidy(_mended("".join([text for text, _ in runs])))
    shown = _prepared([run for run in runs if run[1].style != IMAGE])
    return _tidy(_struck(shown, lambda part: "".join(_formula(*run) for run in part)))


def marked(runs: list[Run], resolve: Resolve | None) -> str:
    """Markdown, with a backslash wherever the page's own text would be read as markup."""
    return _tidy(_struck(_prepared(runs), lambda part: _linked(part, resolve)))


def _prepared(runs: list[Run]) -> list[Run]:
    joined = "\0".join([text for text, _ in runs])  # the parser leaves a NUL in no text
    if (mended := _mended(joined)) != joined:
        runs = [(text, look) for text, (_, look) in zip(mended.split("\0"), runs, strict=True)]
    return list(_scripted(_with_fractions(runs), 0)) if any(look.script for _, look in runs) else runs


def _mended(text: str) -> str:
    if text.isprintable():
        return text
    text = _INVISIBLE.sub("", text)
    if "\n" not in text or text.isascii():
        return text
    # CSS Text 3, 4.1.3: a line feed between two wide characters is no space.
    return _WRAPPED.sub(lambda gap: "\0" * gap[0].count("\0") if "\n" in gap[0] else gap[0], text)


def _is_bare(look: Look) -> bool:
    return not (look.script or look.struck or look.style in (MATH, IMAGE))


def _with_fractions(runs: list[Run]) -> list[Run]:
    """A raised number, a slash and a lowered one are a fraction, apart from the number before them."""
    done: list[Run] = []
    for run in runs:
        done.append(run)
        match done[-3:]:
            case [(top, Look(script="^")), ("/" | "⁄", look), (bottom, Look(script="_"))]:
                if top.isdecimal() and bottom.isdecimal():
                    done[-3:] = [(f" {top}/{bottom}", look)]
    return done


def _scripted(runs: list[Run], depth: int) -> Iterator[Run]:
    """With `^` and `_` written out, or 2 to the 31st would read 231."""
    groups = [
        (mark, list(group)) for mark, group in groupby(runs, lambda run: run[1].script[depth : depth + 1])
    ]
    for n, (mark, group) in enumerate(groups):
        if not mark:
            yield from group
            continue
        inner = list(_scripted(group, depth + 1))
        text, look = "".join(text for text, _ in inner), inner[0][1]
        after = groups[n + 1][1][0][0][:1] if n + 1 < len(groups) else ""
        is_note = mark == "^" and any("#" in look.href for _, look in inner)
        opening, closing = _brackets(mark, text.strip(), after, is_note) if n or is_note else _leading(text)
        yield from [(opening, look), *inner, (closing, inner[-1][1])]


def _brackets(mark: str, text: str, after: str, is_note: bool) -> tuple[str, str]:
    if is_note and text.isalnum():
        return "[", "]"
    if _NO_SCRIPT.fullmatch(text) and text not in ("+", "-", "−") and (is_note or not text.startswith("(")):
        return "", ""
    is_bare = (_NUMBER.fullmatch(text) and not after.isdigit()) or (len(text) == 1 and not after.isalnum())
    return (mark, "") if is_bare else (mark + "(", ")")


def _leading(text: str) -> tuple[str, str]:
    """Raised text that opens a block is the label of a note or a verse."""
    return ("[", "] ") if text.strip().isalnum() else ("", "")


def _struck(runs: list[Run], write: Callable[[list[Run]], str]) -> str:
    pieces = []
    for is_struck, group in groupby(runs, lambda run: run[1].struck):
        text = write(list(group))
        pieces.append(
            BREAK.join(_around(line, "~~", "~~") for line in text.split(BREAK)) if is_struck else text
        )
    return "".join(pieces)


def _linked(runs: list[Run], resolve: Resolve | None) -> str:
    if not resolve:
        return _styled(runs, None, in_link=False)
    pieces = [""]
    for href, group in groupby(runs, lambda run: run[1].href):
        target = _target(href, resolve) if href else None
        text = _styled(list(group), resolve, in_link=True)
        if target and pieces[-1].endswith("!"):  # or the link would be an image
            pieces[-1] = pieces[-1][:-1] + "\\!"
        pieces.append(_around(text.replace(BREAK, " "), "[", f"]({target})") if target else text)
    return "".join(pieces)


def _styled(runs: list[Run], resolve: Resolve | None, in_link: bool) -> str:
    merged = [
        ("".join([text for text, _ in group]), style, src)
        for (style, src), group in groupby(runs, lambda run: (run[1].style, run[1].src))
    ]
    texts = [" ", *(text for text, _, _ in merged), " "]
    pieces = []
    for n, (text, style, src) in enumerate(merged):
        if style == IMAGE:
            target = _target(src, resolve) if resolve else None
            alt = escaping.text(" ".join(text.split()), brackets=True)
            pieces.append(f"![{alt}]({target})" if target else "")
        else:
            pieces.append(_mark(text, style, texts[n][-1:], texts[n + 2][:1], in_link))
    return "".join(pieces)


def _mark(text: str, style: str, before: str, after: str, in_link: bool) -> str:
    if not (core := text.strip()):
        return text
    if style == MATH:
        return f"${escaping.tex(core)}$"
    lead, _, trail = text.partition(core)
    if style == CODE:
        ticks, pad = fence(core, 1), " " * ("`" in core)
        lines = (_around(line, ticks + pad, pad + ticks) for line in core.split(BREAK))
        return lead + BREAK.join(lines) + trail
    # CommonMark 6.2: stars between a letter and punctuation are not emphasis.
    if ((lead or before).isalnum() and not core[0].isalnum()) or (
        (trail or after).isalnum() and not core[-1].isalnum()
    ):
        style = ""
    return lead + style + escaping.text(core, brackets=in_link) + style + trail


def _formula(text: str, look: Look) -> str:
    return f"${text}$" if look.style == MATH else text


def _target(href: str, resolve: Resolve) -> str | None:
    """None for what no reader can follow, such as `javascript:`."""
    address, mark, fragment = href.strip().partition("#")
    url = address if address.lower().startswith("mailto:") else resolve(address)
    return escaping.url(url + (mark + fragment if fragment else "")) if url and href != "#" else None


def _around(text: str, opening: str, closing: str) -> str:
    """Marks go inside the white space at the edges."""
    if not (core := text.strip()):
        return text
    lead, _, trail = text.partition(core)
    return lead + opening + core + closing + trail


def _tidy(text: str) -> str:
    if text.isprintable() and "  " not in text:  # so it has no white space but single spaces
        return text.strip()
    return "\n".join(filter(None, [" ".join(line.split()) for line in text.split(BREAK)]))
