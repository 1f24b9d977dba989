"""Keeping a page's own text from being read as Markdown, with as few backslashes as will do."""

import re
from urllib.parse import quote

from mannerly.regexes import lazy_regex

_MARKUP = lazy_regex(
    r"(?=[`\\<\]&*_~])(?:`|\\(?=[!-/:-@\[-`{-~]|\s*$|\s*\u2028)|<(?=[A-Za-z/!?]|[^\s<>]{1,64}@)|\](?=\()|&(?=#?\w{1,32};)"
    r"|(?<! )\*|\*(?! )|~~+"
    r"|(?<![^\W_])(?<!_)_++)"  # after a letter, an underscore can only close what nothing has opened
)
_BRACKET = lazy_regex(r"\\.|[\[\]]")
_BLOCK_MARKUP = lazy_regex(
    r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+*](?: |$)|[-= ]+$|~~~|\[.*\]:|[-:| ]*\|[-:| ]*$))",
    re.MULTILINE,
)
_TEX = lazy_regex(
    r"\$\$(?P<display>[^$`]+)\$\$|\$(?P<inline>[^\s$`](?:[^$`]*[^\s$`])?)\$(?!\d)"
    r"|(?<![/^'\"|])\\\((?P<round>(?:[^\\`]|\\[^()`])++)\\\)|\\\[(?P<square>(?:[^\\`]|\\[^\[\]`]|(?<=\\)\\\[)++)\\\]"
)
_IS_TEX = lazy_regex(r"\\[A-Za-z]{2}|[\w})][_^](?![a-z]{3})[\w{\\]|\w ?[=+] ?\w|^ ?[A-Za-z] ?$")
_LIVE_IN_TEX = lazy_regex(r"<(?=[A-Za-z/!?])|\](?=\()")


def text(words: str, *, brackets: bool = False) -> str:
    """TeX that the page leaves for a script to draw stays TeX. `brackets` is for text in or beside links."""
    pieces, at = [], 0
    for found in _TEX.finditer(words) if "$" in words or "\\" in words else ():
        if _IS_TEX.search(formula := "".join(found.groups(""))):
            mark = "$$" if found.lastgroup in ("display", "square") else "$"
            pieces += [_escaped(words[at : found.start()], brackets), mark, tex(formula.strip()), mark]
            at = found.end()
    return "".join([*pieces, _escaped(words[at:], brackets)])


def tex(formula: str) -> str:
    """A space means nothing to TeX, and keeps a tag or a link from being read into it."""
    return _LIVE_IN_TEX.sub(r"\g<0> ", formula).replace("`", "'")


def line_starts(markdown: str) -> str:
    """For a paragraph, whose lines must not open a list, a heading or a quote."""
    return _BLOCK_MARKUP.sub(r"\g<0>\\", markdown)


def heading(markdown: str) -> str:
    """Marks at the end of a heading would be taken for its closing sequence."""
    rest, space, last = markdown.rpartition(" ")
    return f"{rest}{space}\\{last}" if last and not last.strip("#") else markdown


def url(address: str) -> str:
    return quote(address, safe="%/:=&?~#+!$,;'@*[]", errors="replace")


def _escaped(words: str, brackets: bool) -> str:
    words = _MARKUP.sub(lambda found: "\\" + "\\".join(found[0]), words)
    return _BRACKET.sub(lambda found: found[0].rjust(2, "\\"), words) if brackets else words
