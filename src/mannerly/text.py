"""Words for people: counted, shortened, safe to show or quote, and kept from becoming Markdown."""

import re

_MARKDOWN = re.compile(r"[\\`*_\[\]<>&|~$#{}]")

MAX_QUOTE = 500


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def visible(text: str) -> str:
    """On one line, without characters that are invisible, reorder their neighbours or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)


def escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def fence(code: str, at_least: int) -> str:
    """More backticks than any run of them in the code."""
    return "`" * max([at_least, *(len(ticks) + 1 for ticks in re.findall("`+", code))])


def quotable(text: str) -> str:
    """One short line that any terminal can show and any database can hold."""
    return visible(shortened(text, MAX_QUOTE))
