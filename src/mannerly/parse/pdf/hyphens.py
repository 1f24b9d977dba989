"""A hyphen at a line's end may break a word or belong to it. The rest of the file tells which."""

import re
from collections.abc import Sequence

BREAK = "\ufffe"
"""PDFium joins the two lines, and leaves this mark in place of the hyphen."""

_WORD = re.compile(rf"[\w{BREAK}/@-]+(?:\.\w[\w{BREAK}/@-]*)*")
_IN_A_NAME = re.compile(r"^-|[/@._]")


def resolved(pages: Sequence[str]) -> list[str]:
    """A word that stands nowhere else is taken to be as most of the broken words that do."""
    if not any(BREAK in page for page in pages):
        return list(pages)
    words = {word.lower() for page in pages for word in _WORD.findall(page)}
    known = {word: _keeps_hyphen(word, words) for word in words if BREAK in word}
    evidence = list(known.values())
    by_default = evidence.count(True) > evidence.count(False)

    def mended(found: re.Match[str]) -> str:
        if BREAK not in (word := found[0]):
            return word
        keeps, (before, _, after) = known[word.lower()], word.partition(BREAK)
        if keeps is None:  # as in "Rhine-Main" and "UTF-8"
            keeps = by_default or not (after[:1].islower() or (before[-1:] + after[:1]).isupper())
            keeps |= not after[:1].isalpha()
        return word.replace(BREAK, "-" * keeps)

    return [_WORD.sub(mended, page) for page in pages]


def _keeps_hyphen(word: str, words: set[str]) -> bool | None:
    if word.replace(BREAK, "") in words:
        return False
    return True if word.replace(BREAK, "-") in words or _IN_A_NAME.search(word) else None
